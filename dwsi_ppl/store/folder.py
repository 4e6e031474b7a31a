"""The run folder. docs/run-folder.md describes its files.

A stored file's name changes with its content, and run.json, which lists them, is replaced last.
So a crash at any moment leaves the earlier run whole, and what was finished is found again.
"""

import hashlib
import io
import json
import re
import zipfile
import zlib
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from importlib.metadata import version
from math import inf
from pathlib import Path
from typing import Any

import polars as pl
from filelock import FileLock, Timeout

from dwsi_ppl.errors import InputError
from dwsi_ppl.files import PARTIAL, replacing, write_table
from dwsi_ppl.findings import groups
from dwsi_ppl.findings.rules import Rules
from dwsi_ppl.findings.target import Target
from dwsi_ppl.store import arviz_file, format1, target_file
from dwsi_ppl.store.run import Run

FORMAT_VERSION = 2
WORDS = "words.tsv"  # of `discover`
_LOCK = ".lock"
_PARQUET_FROM = 1_000_000  # rows, from which a table is also written as Parquet
_IN_MEMORY = 256 << 20  # bytes
_KEPT_USES = 2_000_000
_STORED = re.compile(r"[a-z0-9_]+(-[0-9a-f]{6,})+\.(zip|parquet|nc)")


def check_usable(folder: Path) -> None:
    if folder.is_file():
        raise InputError(f"{folder} is a file, and a run is a folder")
    if folder.is_dir() and any(folder.iterdir()) and not _is_ours(folder):
        raise InputError(f"{folder} holds files but no run. Choose a new or empty folder")


@contextmanager
def writing(folder: Path) -> Iterator[None]:
    """Make the folder, and keep other writers out of it."""
    check_usable(folder)
    (folder / "store").mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder.resolve() / _LOCK, is_singleton=True).acquire(timeout=0)
    except Timeout:
        raise InputError(f"another process is writing to {folder}. Wait for it to end") from None
    with lock:
        (folder / "posterior").mkdir(exist_ok=True)
        yield


def _is_ours(folder: Path) -> bool:
    store = folder / "store"
    return store.is_dir() and all(map(_is_stored, store.glob("[!.]*")))


def _is_stored(path: Path) -> bool:
    return bool(_STORED.fullmatch(path.name)) or path.name.endswith(PARTIAL)


def to_be_replaced(folder: Path, overwrite: bool) -> dict[str, Any]:
    """The manifest of the run that is there, if there is one that counts."""
    return {} if overwrite or not (folder / "run.json").exists() else manifest(folder)


def check_settings(folder: Path, old: dict[str, Any], settings: dict[str, Any]) -> None:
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


def comparable(about: dict[str, Any]) -> bool:
    """Whether a run's `model_fingerprint` was made as it would be now."""
    versions = about.get("versions", {})
    return all(versions.get(name) == version(name) for name in ("dwsi_ppl", "jax", "numpyro"))


class Store:
    """The folder's targets, each in a file of its own.

    If a fit is to bring few enough `uses`, what it writes also stays in memory until `hold`.
    """

    def __init__(self, folder: Path, uses: float = inf) -> None:
        self._keeps = uses <= _KEPT_USES
        self._written: dict[str, Target] = {}
        self._folder = folder.resolve() / "store"
        self._held: dict[str, bytes] = {}

    def has(self, stem: str) -> bool:
        """Whether the target was stored whole. A failed one is worth another try."""
        try:
            return self.read(stem).status != "failed"
        except InputError:
            return False

    def write(self, stem: str, target: Target) -> None:
        with replacing(self._path(stem)) as scratch:
            scratch.write_bytes(target_file.to_bytes(target))
        if self._keeps:
            self._written[stem] = target

    def read(self, stem: str, text: bool = True) -> Target:
        if stem in self._written:
            return self._written[stem]
        held, path = self._held.get(stem), self._path(stem)
        with _reading(path):
            return target_file.read(io.BytesIO(held) if held else path, text)

    def hold(self, stems: Collection[str]) -> None:
        """Keep a small run in memory, so that it outlives its folder."""
        self._written = {}
        with _reading(self._folder.parent):
            if sum(self._path(stem).stat().st_size for stem in stems) < _IN_MEMORY:
                self._held = {stem: self._path(stem).read_bytes() for stem in stems}

    def _path(self, stem: str) -> Path:
        return self._folder / f"{stem}.zip"


class MemoryStore:
    """Stands in for `Store` when there is no folder."""

    def __init__(self) -> None:
        self._targets: dict[str, Target] = {}
        self.has, self.write = self._targets.__contains__, self._targets.__setitem__

    def read(self, stem: str, text: bool = True) -> Target:
        return self._targets[stem]

    def hold(self, stems: Collection[str]) -> None:
        """They are in memory already."""


def save(folder: Path, run: Run, overwrite: bool) -> None:
    with writing(folder):
        if old := to_be_replaced(folder, overwrite):
            check_settings(folder, old, run.about["settings"])
            if old["targets"] != run.stems:
                raise InputError(f"{folder} holds a run of other uses. Use overwrite to replace it")
        store = Store(folder)
        for stem in run.stems.values():
            if not store.has(stem):
                store.write(stem, run.read(stem))
        commit(folder, run)


def commit(folder: Path, run: Run) -> None:
    """Write everything but the targets, which are stored already, and clear what is outdated."""
    fitted = run.tables["targets"].filter(status="ok")
    for name, file in fitted.select("target", "posterior").rows():
        if not (folder / file).exists():
            arviz_file.write(folder / file, run.target(name), run.about["settings"])
    corpus = {name: _store_table(folder, name, table) for name, table in run.corpus.items()}
    findings = {name: _store_table(folder, name, rows) for name, rows in run.findings.items()}

    outdated = [folder / "report.html"] if _changed(folder, run) else []
    _write_shown(folder / "assignments", run.assignments(), len(run.corpus["order"]))
    for name, table in (run.tables | {"bad_rows": run.corpus["bad_rows"]}).items():
        _write_shown(folder / name, [table], len(table))
    outdated += [folder / f"{name}.tsv" for name in groups.TABLES if name not in run.tables]
    if run.corpus["bad_rows"].is_empty():
        outdated.append(folder / "bad_rows.tsv")

    listing = {
        "targets": run.stems,
        "corpus": corpus,
        "findings": findings,
        "judgements": run.judgements,
    }
    with replacing(folder / "run.json") as scratch:
        text = json.dumps({"format_version": FORMAT_VERSION, **run.about, **listing}, indent=1)
        scratch.write_text(text + "\n", encoding="utf-8")

    current = {
        *corpus.values(),
        *findings.values(),
        *(f"{stem}.zip" for stem in run.stems.values()),
    }
    current |= {Path(file).name for file in fitted["posterior"]}
    stored = [*folder.glob("store/*"), *folder.glob("posterior/*"), *folder.glob(f".*{PARTIAL}")]
    for path in outdated + [p for p in stored if _is_stored(p) and p.name not in current]:
        path.unlink(missing_ok=True)


def _write_shown(stem: Path, parts: Iterable[pl.DataFrame], rows: int) -> None:
    """As text, and if it is large also as Parquet."""
    parquet = stem.with_suffix(".parquet")
    if rows < _PARQUET_FROM:
        parquet.unlink(missing_ok=True)
    else:
        write_table(parquet, parts)
        parts = pl.scan_parquet(parquet, glob=False).collect_batches()
    write_table(stem.with_suffix(".tsv"), parts)


def _changed(folder: Path, run: Run) -> bool:
    try:
        old = manifest(folder)
    except InputError:
        return True
    return (old["targets"], old["judgements"]) != (run.stems, run.judgements)


def _store_table(folder: Path, name: str, table: pl.DataFrame) -> str:
    content = io.BytesIO()
    table.write_parquet(content)
    file = f"{name}-{hashlib.sha256(content.getvalue()).hexdigest()[:12]}.parquet"
    with replacing(folder / "store" / file) as scratch:
        scratch.write_bytes(content.getvalue())
    return file


def stored_table(folder: Path, file: str) -> pl.DataFrame:
    with _reading(path := folder / "store" / file):
        return pl.read_parquet(path.read_bytes())


def manifest(folder: Path) -> dict[str, Any]:
    path = folder / "run.json"
    if not path.is_file():
        hint = " Its fit did not finish: the same command resumes it." * _is_ours(folder)
        if (folder / WORDS).exists():
            hint = " To fit the words that were found, add --fit N to `dwsi discover`."
        raise InputError(f"{folder} is not a run: it has no run.json.{hint}")
    with _reading(path):
        found = json.loads(path.read_bytes())
        if (written := found["format_version"]) not in (1, FORMAT_VERSION):
            raise InputError(
                f"{path} has format version {written}, and this dwsi_ppl reads up to version "
                f"{FORMAT_VERSION}. Upgrade dwsi_ppl"
            )
        if written == 1:
            found |= {"rules": format1.RULES, "findings": {}}
        names = [*found["corpus"].values(), *found["findings"].values()]
        names += [f"{stem}.zip" for stem in found["targets"].values()]
        if not all(map(_STORED.fullmatch, names)):
            raise ValueError("it names a file that no run stores")
        if missing := {"settings", "judgements", "tokeniser", "checks_drift"} - found.keys():
            raise KeyError(min(missing))
        Rules.from_json(found["rules"])
    return found


def open_run(folder: Path) -> Run:
    about = manifest(folder)
    written, stems, judgements = map(about.pop, ("format_version", "targets", "judgements"))
    corpus, found = (
        {name: stored_table(folder, file) for name, file in about.pop(part).items()}
        for part in ("corpus", "findings")
    )
    store = Store(folder)
    store.hold(stems.values())
    run = Run(about, stems, store.read, corpus, judgements, found)
    return format1.with_saved_tables(run, folder) if written == 1 else run


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    damage = (ValueError, KeyError, TypeError, AttributeError, EOFError, OSError, zlib.error)
    try:
        yield
    except InputError:
        raise
    except (*damage, zipfile.BadZipFile, pl.exceptions.PolarsError) as error:
        raise InputError(
            f"{path} is damaged ({type(error).__name__}: {error}). Fit again to mend it"
        ) from error
