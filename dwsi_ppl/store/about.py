"""`About`: what run.json says of how a run was made."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, field
from importlib.metadata import version

from dwsi_ppl.features.tokens import Tokeniser
from dwsi_ppl.findings.novelty import Calibration
from dwsi_ppl.settings import Settings


def first_identity(stems: Iterable[str]) -> str:
    return hashlib.sha256(str(sorted(stems)).encode()).hexdigest()[:12]


@dataclass(frozen=True)
class About:
    settings: Settings
    inference: str  # How the word sites were fitted: collapsed, gradient or nuts.
    inference_reason: str  # Why they could not be collapsed, if they could not.
    judges_late_starts: bool  # Whether late starts are set against the drift of the language.

    # What it takes to read new input as the run's own was read.
    tokeniser: Tokeniser
    forms: dict[str, list[str]]
    case_sensitive: bool | None
    vectors: str | None  # These three are names or paths. The settings have their digests.
    encoder: str | None
    lm: str | None = None
    language: str | None = None  # Its ISO 639 code, as it was given or detected.
    all_forms: bool = False  # Whether the inflections of the `forms` count too.
    plain_pooling: bool = False  # See `Encoder`.
    precision: str = "float32"  # The language model multiplied in this.

    calibration: Calibration = field(default_factory=Calibration)
    identity: str = ""  # It stays through every refit. A browser keeps the reader's marks by it.
    title: str | None = None
    texts: list[str] = field(default_factory=list)  # The names that the user gave as input.
    inputs: dict[str, str] = field(default_factory=dict)  # The SHA-256 of each file.
    read: list[str] = field(default_factory=list)  # Lines that say what was read.
    versions: dict[str, str] = field(default_factory=dict)
    device: str = ""
    seconds: dict[str, float] = field(default_factory=dict)
    device_work: dict[str, int] = field(default_factory=dict)

    @property
    def has_todays_versions(self) -> bool:
        """Only then were the settings' fingerprints made as they would be now."""
        return all(
            self.versions.get(name) == version(name) for name in ("dwsi_ppl", "jax", "numpyro")
        )
