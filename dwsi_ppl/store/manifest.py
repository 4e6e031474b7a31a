"""run.json: how a run was made, and which stored files it consists of."""

import json
import re
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

import polars as pl

from dwsi_ppl.errors import InputError
from dwsi_ppl.findings.rules import Rules
from dwsi_ppl.store import format1, judgements

FILE, FORMAT_VERSION = "run.json", 2
STORED = re.compile(r"[a-z0-9_]+(-[0-9a-f]{6,})+\.(zip|parquet|nc)")
_ADVICE = "Fit again with --overwrite to mend it. Your judgements are carried over"


def read(folder: Path) -> dict[str, Any]:
    with reading(path := folder / FILE, _ADVICE):
        found = json.loads(path.read_bytes())
        if (written := found["format_version"]) not in (1, FORMAT_VERSION):
            raise InputError(
                f"{path} has format version {written}, and this dwsi_ppl reads up to version "
                f"{FORMAT_VERSION}. Upgrade dwsi_ppl"
            )
        if written == 1:
            found |= {"rules": format1.RULES, "findings": {}}
        if missing := {"settings", "judgements", "tokeniser", "checks_drift"} - found.keys():
            raise KeyError(min(missing))
        for name, judgement in found["judgements"].items():
            if name not in found["targets"]:
                raise ValueError(f"it has judgements of '{name}', which is no target")
            judgements.check_form(judgement)
        stems = [own["fit"] for own in found["judgements"].values() if "fit" in own]
        names = [*found["corpus"].values(), *found["findings"].values()]
        names += [f"{stem}.zip" for stem in [*found["targets"].values(), *stems]]
        if not all(map(STORED.fullmatch, names)):
            raise ValueError("it names a file that no run stores")
        Rules.from_json(found["rules"])
    return found


def of_earlier_run(folder: Path, overwrite: bool) -> dict[str, Any]:
    """Empty if there is none, or if it cannot be read and is to be replaced anyway."""
    try:
        return read(folder) if (folder / FILE).exists() else {}
    except InputError:
        if overwrite:
            return {}
        raise


def check_settings(folder: Path, old: Mapping[str, Any], settings: dict[str, Any]) -> None:
    """Raises if a run with these settings may not take the place of the `old` one."""
    changed = [name for name, value in settings.items() if old["settings"].get(name) != value]
    if not comparable(old):
        changed = [name for name in changed if not name.endswith("_fingerprint")]
    if changed:
        differences = "; ".join(
            f"{n} was {old['settings'].get(n)}, now {settings[n]}" for n in changed
        )
        raise InputError(
            f"{folder} holds a run with other settings ({differences}). "
            "Add --overwrite to replace it, or choose another folder"
        )


def comparable(about: Mapping[str, Any]) -> bool:
    """Whether a run's `model_fingerprint` was made as it would be now."""
    versions = about.get("versions", {})
    return all(versions.get(name) == version(name) for name in ("dwsi_ppl", "jax", "numpyro"))


@contextmanager
def reading(path: Path, advice: str = "Fit again to mend it") -> Iterator[None]:
    damage = (ValueError, KeyError, TypeError, AttributeError, EOFError, OSError, zlib.error)
    try:
        yield
    except InputError:
        raise
    except (*damage, zipfile.BadZipFile, pl.exceptions.PolarsError) as error:
        raise InputError(
            f"{path} is damaged ({type(error).__name__}: {error}). {advice}"
        ) from error
