"""`Settings`: all that a target's result depends on, beside its uses and the package's version.

One such object is passed through a fit, hashed into the names of stored targets, and saved in
run.json. It is checked when it is made, so a bad value fails before any work.
"""

import hashlib
import json
from dataclasses import asdict, dataclass, field, fields
from numbers import Integral, Real
from typing import Any

from dwsi_ppl.errors import InputError
from dwsi_ppl.features.time_units import Unit
from dwsi_ppl.rules import Rules

MOST_SENSES = 100
_RANGES = {
    "window": (1, 200),
    "seed": (0, 2**63),
    "restarts": (1, 1000),
    "draws": (10, 100_000),
    "max_senses": (2, MOST_SENSES),
    "max_steps": (1, 10**9),
}


@dataclass(frozen=True)
class Settings:
    # The user's choices. The docstring of `dwsi_ppl.fit` explains each.
    model: str = "onset"
    senses: int | str = "auto"
    window: int = 5  # `fit` takes its default from the model's `OPTIONS`.
    period: int | str | None = None
    seed: int = 0
    restarts: int = 4
    draws: int = 100
    max_senses: int = 16
    max_steps: int = 5000
    granularity: float = 1.0
    inference: str = "auto"
    group: str | None = None
    keep_reprints: bool = False
    encode: int | str = 4096

    # These are digests, and no paths, of the code, files and models that those choices name.
    model_fingerprint: str = ""
    groups_fingerprint: str | None = None
    stop_words: str = ""
    vectors: str | None = None
    encoder: str | None = None
    lm: str | None = None
    dictionary: str | None = None

    # What the user does not choose.
    corpus_model: str | None = None  # The digest of a language model learnt from the documents.
    # The columns that the model reads, each with its values in order if they are no numbers.
    covariates: dict[str, list[str]] = field(default_factory=dict)
    views: bool = False  # Whether the model is given `Data.encodings`.
    rules: Rules = field(default_factory=Rules)

    def __post_init__(self) -> None:
        checked: dict[str, Any] = {
            name: whole_number(name, getattr(self, name), *limits)
            for name, limits in _RANGES.items()
        }
        checked["period"] = checked_period(self.period)
        if self.senses not in ("auto", "gold"):
            number = int(self.senses) if str(self.senses).isdecimal() else self.senses
            checked["senses"] = whole_number("senses", number, 1, MOST_SENSES, "auto, gold or ")
        if self.encode != "all":
            number = int(self.encode) if str(self.encode).isdecimal() else self.encode
            checked["encode"] = whole_number("encode", number, 10, 10**9, "all or ")
        if not (isinstance(self.granularity, Real) and 0 < self.granularity < 1000):
            raise InputError(
                f"--granularity is a number above 0 and below 1000, not {self.granularity!r}"
            )
        if self.inference not in ("auto", "collapsed", "gibbs", "gradient", "nuts"):
            raise InputError(
                f"--inference is auto, collapsed, gibbs, gradient or nuts, not {self.inference!r}"
            )
        if self.group is not None and not (isinstance(self.group, str) and self.group.strip()):
            raise InputError(f"--group is the name of a column, not {self.group!r}")
        self.__dict__.update(checked, granularity=float(self.granularity))

    @property
    def unit(self) -> Unit:
        return Unit.of_period(self.period)

    def uses_to_encode(self, uses: int) -> int:
        return uses if self.encode == "all" else min(uses, int(self.encode))

    @property
    def choices(self) -> dict[str, Any]:
        """The settings that the user chose. A run is resumed or extended only under the same."""
        not_chosen = ("corpus_model", "covariates", "views", "rules")
        return {f.name: getattr(self, f.name) for f in fields(self) if f.name not in not_chosen}

    @property
    def digest(self) -> bytes:
        return hashlib.sha256(json.dumps(asdict(self)).encode()).digest()


def checked_period(period: Any) -> int | str | None:
    """A number of years, the name of a finer unit, or None to let each target choose."""
    if period is None:
        return None
    if period == "year":
        return 1
    if isinstance(period, str) and period in set(Unit):
        return str(period)
    years = int(period) if str(period).isdecimal() else period
    return whole_number("period", years, 1, 10**6, "quarter, month, week or ")


def whole_number(name: str, value: Any, low: int, high: int, others: str = "") -> int:
    """`value` as an int, or an error that names its flag and any `others` that it may take."""
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        limits = f"from {low} to {high}" if high <= 1000 else f"of {low} or more"
        raise InputError(
            f"--{name.replace('_', '-')} is {others}a whole number {limits}, not {value!r}"
        )
    return int(value)
