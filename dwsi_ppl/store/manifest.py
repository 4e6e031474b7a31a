"""run.json: how a run was made, and which stored files it consists of."""

import json
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import msgspec
import polars as pl

from dwsi_ppl import archive
from dwsi_ppl.errors import InputError
from dwsi_ppl.settings import Settings
from dwsi_ppl.store import migration
from dwsi_ppl.store.about import About
from dwsi_ppl.store.history import History
from dwsi_ppl.store.judgement import Judgement

FILE, FORMAT_VERSION = "run.json", 3
STORED_FILE = re.compile(r"[a-z0-9_]+(-[0-9a-f]{6,})+\.(zip|parquet|nc)")
_ADVICE = "Fit again with --overwrite to mend it. Your judgements are carried over"


@dataclass(frozen=True)
class Manifest:
    about: About
    targets: dict[str, str]  # The stem of each.
    corpus: dict[str, str]  # The file in store/ that holds each of these tables.
    findings: dict[str, str]
    judgements: dict[str, Judgement]
    history: dict[str, str] = field(default_factory=dict)
    shown: dict[str, str] = field(default_factory=dict)  # The digest of each table as written.

    def __post_init__(self) -> None:
        if unknown := self.judgements.keys() - self.targets.keys():
            raise ValueError(f"it has judgements of '{min(unknown)}', which is no target")
        stems = [*self.targets.values(), *(j.fit for j in self.judgements.values() if j.fit)]
        files = [*self.corpus.values(), *self.findings.values(), *self.history.values()]
        files += [f"{stem}.zip" for stem in stems]
        if self.history.keys() - History._fields:
            raise ValueError("its history has an unknown table")
        if not all(map(STORED_FILE.fullmatch, files)):
            raise ValueError("it names a file that no run stores")

    def to_json(self) -> bytes:
        """The fields of `about` stand at the top, and the calibration stands among the `rules`."""
        plain = msgspec.to_builtins(self, str_keys=True)
        about = plain.pop("about")
        about["rules"] = about["settings"].pop("rules") | {"calibration": about.pop("calibration")}
        about["tokeniser"]["stop_words"].sort()
        return (
            f"{json.dumps({'format_version': FORMAT_VERSION} | about | plain, indent=1)}\n".encode()
        )

    def check_settings(self, folder: Path, settings: Settings) -> None:
        """Raises if a run with these settings may not take this one's place in the `folder`."""
        old, new = self.about.settings.choices, settings.choices
        changed = [name for name in new if old[name] != new[name]]
        if not self.about.has_todays_versions:
            changed = [name for name in changed if not name.endswith("_fingerprint")]
        if changed:
            differences = "; ".join(
                "the stop_words or --tokenised changed"
                if name == "stop_words"
                else f"{name} was {old[name]}, now {new[name]}"
                for name in changed
            )
            raise InputError(
                f"{folder} holds a run with other settings ({differences}). "
                "Add --overwrite to replace it, or choose another folder"
            )


def read(folder: Path) -> Manifest:
    with reading(path := folder / FILE, _ADVICE):
        plain = json.loads(path.read_bytes())
        check_version(path, plain["format_version"])
        if plain["format_version"] < FORMAT_VERSION:
            plain = migration.manifest(plain)
        plain["calibration"] = plain["rules"]["calibration"]
        plain["settings"]["rules"] = plain["rules"]
        return archive.typed(plain | {"about": plain}, Manifest)


def read_if_any(folder: Path, ignore_damage: bool) -> Manifest | None:
    try:
        return read(folder) if (folder / FILE).exists() else None
    except InputError:
        if ignore_damage:
            return None
        raise


def check_version(path: Path, version: int) -> None:
    if version not in range(1, FORMAT_VERSION + 1):
        raise InputError(
            f"{path} has format version {version}, and this dwsi_ppl reads up to version "
            f"{FORMAT_VERSION}. Upgrade dwsi_ppl"
        )


@contextmanager
def reading(path: Path, advice: str = "Fit again to mend it") -> Iterator[None]:
    """Turn any fault in reading a stored file into an error that names it."""
    damage = (ValueError, KeyError, TypeError, AttributeError, EOFError, OSError, zlib.error)
    try:
        yield
    except InputError:
        raise
    except (*damage, zipfile.BadZipFile, pl.exceptions.PolarsError) as error:
        cause = f"{type(error).__name__}: {error}"
        raise InputError(f"{path} is damaged ({cause}). {advice}") from error
