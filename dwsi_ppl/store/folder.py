"""The run folder. docs/run-folder.md describes its files.

A stored file's name changes with its content. The files that a user sees, and run.json, which lists
the stored ones, then change at one stroke. So a crash at any moment leaves the earlier run whole,
and what was finished is found again.
"""

import hashlib
import io
import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl
from filelock import FileLock, Timeout

from dwsi_ppl.errors import InputError
from dwsi_ppl.files import PARTIAL, is_litter, is_vacant, replacing, write_table
from dwsi_ppl.findings import groups
from dwsi_ppl.store import arviz_file, backups, format1, manifest, record, switch
from dwsi_ppl.store.record import Entry
from dwsi_ppl.store.run import Run
from dwsi_ppl.store.targets import Store

Reporting = Callable[[Run, Path], None]

WORDS, REPORT = "words.tsv", "report.html"  # the first is of `discover`
_LOCK = ".lock"
_PARQUET_FROM = 1_000_000  # rows, from which a table is also written as Parquet
_TABLES = ("assignments", "prevalence", "senses", "targets", "bad_rows", *groups.TABLES)


def check_usable(folder: Path) -> None:
    if folder.is_file():
        raise InputError(f"{folder} is a file, and a run is a folder")
    if not (is_vacant(folder) or _is_ours(folder)):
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
        switch.settle(folder)
        yield


def _is_ours(folder: Path) -> bool:
    store = folder / "store"
    own = [_is_stored(path) for path in store.glob("[!.]*") if not is_litter(path)]
    return store.is_dir() and (all(own) or (any(own) and (folder / manifest.FILE).exists()))


def _is_stored(path: Path) -> bool:
    return bool(manifest.STORED.fullmatch(path.name)) or path.name.endswith(PARTIAL)


def save(folder: Path, run: Run, overwrite: bool, report: Reporting) -> None:
    with writing(folder):
        if not overwrite and (old := manifest.of_earlier_run(folder, overwrite)):
            manifest.check_settings(folder, old, run.about["settings"])
            if old["targets"] != run.stems:
                raise InputError(f"{folder} holds a run of other uses. Use overwrite to replace it")
        store = Store(folder)
        for stem in run.needed:
            if stem not in run.unsaved and not store.has(stem):
                store.write(stem, run.read(stem))
        commit(folder, run, report)


def commit(folder: Path, run: Run, report: Reporting) -> None:
    """Write all but the targets that are stored already, and clear what is outdated.

    A report is written anew if there is one.
    """
    for stem in run.needed & run.unsaved.keys():
        Store(folder).write(stem, run.unsaved[stem])
    fitted = run.tables["targets"].filter(status="ok")
    for name, file in fitted.select("target", "posterior").rows():
        if not arviz_file.is_whole(folder / file):
            arviz_file.write(folder / file, run.target(name), run.about["settings"])
    listing: dict[str, dict[str, Any]] = {
        "targets": run.stems,
        "corpus": {name: _store_table(folder, name, rows) for name, rows in run.corpus.items()},
        "findings": {name: _store_table(folder, name, rows) for name, rows in run.findings.items()},
        "judgements": run.judgements,
    }
    entries = {name: record.entry(run, name) for name in run.judgements}
    if record.loses(earlier := judgements_in(folder), entries):
        back_up(folder, earlier)

    gone = [*(path.name for path in tables_in(folder)), record.FILE]
    with switch.switching(folder, gone, last=manifest.FILE) as new:
        _write_tables(new, run)
        if (folder / REPORT).exists() and _changed(folder, run.about | listing):
            report(run, new / REPORT)
        if entries:
            _write(new / record.FILE, record.to_bytes(entries))
        about = {"format_version": manifest.FORMAT_VERSION, **run.about, **listing}
        _write(new / manifest.FILE, f"{json.dumps(about, indent=1)}\n".encode())

    current = {*listing["corpus"].values(), *listing["findings"].values()}
    current |= {f"{stem}.zip" for stem in run.needed} | {Path(f).name for f in fitted["posterior"]}
    for path in [
        *folder.glob("store/*"),
        *folder.glob("posterior/*"),
        *folder.glob(f".*{PARTIAL}"),
    ]:
        if _is_stored(path) and path.name not in current:
            path.unlink(missing_ok=True)


def tables_in(folder: Path) -> list[Path]:
    """Those that a run may show."""
    return [folder / f"{name}.{suffix}" for name in _TABLES for suffix in ("tsv", "parquet")]


def _write_tables(place: Path, run: Run) -> None:
    _write_shown(place / "assignments", run.assignments(), len(run.corpus["order"]))
    for name, table in run.tables.items():
        _write_shown(place / name, [table], len(table))
    if len(bad := run.corpus["bad_rows"]):
        _write_shown(place / "bad_rows", [bad], len(bad))


def _write_shown(stem: Path, parts: Iterable[pl.DataFrame], rows: int) -> None:
    """As text, and if it is large also as Parquet."""
    if rows >= _PARQUET_FROM:
        write_table(parquet := stem.with_suffix(".parquet"), parts)
        parts = pl.scan_parquet(parquet, glob=False).collect_batches()
    write_table(stem.with_suffix(".tsv"), parts)


def _changed(folder: Path, new: Mapping[str, Any]) -> bool:
    old = manifest.of_earlier_run(folder, overwrite=True)
    return any(
        old.get(part) != new.get(part) for part in ("targets", "judgements", "inputs", "title")
    )


def _store_table(folder: Path, name: str, table: pl.DataFrame) -> str:
    content = io.BytesIO()
    table.write_parquet(content)
    file = f"{name}-{hashlib.sha256(content.getvalue()).hexdigest()[:12]}.parquet"
    _write(folder / "store" / file, content.getvalue())
    return file


def _write(path: Path, content: bytes) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(content)


def judgements_in(folder: Path) -> dict[str, Entry]:
    """Those of the run, and where that is damaged those of its record.

    A file that cannot be understood may still hold some, and so is backed up.
    """
    entries: dict[str, Entry] = {}
    with _kept_if_damaged(folder, record.FILE):
        entries |= record.read(folder / record.FILE) if (folder / record.FILE).exists() else {}
    with _kept_if_damaged(folder, manifest.FILE):
        about = manifest.of_earlier_run(folder, overwrite=False)
        for name in about.get("judgements", {}):
            with _kept_if_damaged(folder, manifest.FILE):
                entries[name] = record.entry(bare_run(folder, about), name)
    return entries


@contextmanager
def _kept_if_damaged(folder: Path, name: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        backups.keep(folder, name, (folder / name).read_bytes())


def back_up(folder: Path, entries: Mapping[str, Entry]) -> Path:
    return backups.keep(folder, record.FILE, record.to_bytes(entries))


def stored_table(folder: Path, file: str) -> pl.DataFrame:
    with manifest.reading(path := folder / "store" / file):
        return pl.read_parquet(path.read_bytes())


def check_is_run(folder: Path) -> None:
    if not (folder / manifest.FILE).is_file():
        hint = " Its fit did not finish: the same command resumes it." * _is_ours(folder)
        if (folder / WORDS).exists():
            hint = " To fit the words that were found, add --fit N to `dwsi discover`."
        raise InputError(f"{folder} is not a run: it has no run.json.{hint}")


def bare_run(folder: Path, listed: Mapping[str, Any]) -> Run:
    """The run of this manifest, with its targets but none of its tables."""
    parts = ("format_version", "targets", "judgements", "corpus", "findings")
    about = {key: value for key, value in listed.items() if key not in parts}
    return Run(about, listed["targets"], Store(folder).read, {}, listed["judgements"])


def open_run(folder: Path) -> Run:
    check_is_run(folder)
    listed, store = manifest.read(folder), Store(folder)
    corpus, found = (
        {name: stored_table(folder, file) for name, file in listed[part].items()}
        for part in ("corpus", "findings")
    )
    run = replace(bare_run(folder, listed), read=store.read, corpus=corpus, found=found)
    store.hold(run.needed)
    for name in run.judgements:
        run.whole(name, text=False)  # raises if they were edited, and no longer suit the fit
    return format1.with_saved_tables(run, folder) if listed["format_version"] == 1 else run
