"""Opening and saving a run folder. docs/reference/run-folder.md describes its files.

A stored file's name changes with its content. The files that a user sees, and run.json, which lists
the stored ones, then change at one stroke. So a crash at any moment leaves the earlier run whole,
and what was finished is found again.
"""

import hashlib
import io
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import polars as pl
from filelock import FileLock, Timeout

from dwsi_ppl.errors import InputError
from dwsi_ppl.files import PARTIAL, is_litter, is_vacant, replacing, write_table
from dwsi_ppl.findings import groups
from dwsi_ppl.store import arviz_file, backups, manifest, migration, record, switch
from dwsi_ppl.store.manifest import Manifest
from dwsi_ppl.store.record import Entry
from dwsi_ppl.store.run import Run
from dwsi_ppl.store.targets import FolderStore

ReportWriter = Callable[[Run, Path], None]

WORDS, REPORT = "words.tsv", "report.html"  # `discover` writes the first.
_LOCK = ".lock"
_PARQUET_FROM = 1_000_000  # A table with this many rows is also written as Parquet.
_TABLES = ("assignments", "prevalence", "senses", "targets", "bad_rows", *groups.TABLES)


def open_run(folder: Path) -> Run:
    check_is_run(folder)
    listed, store = manifest.read(folder), FolderStore(folder)
    corpus, findings = (
        {name: stored_table(folder, file) for name, file in files.items()}
        for files in (listed.corpus, listed.findings)
    )
    run = Run(listed.about, listed.targets, store.read, corpus, listed.judgements, findings)
    store.hold(run.stems_in_use)
    for name in run.judgements:
        run.target(name)  # This raises if they were edited, and no longer suit the fit.
    return run if findings else migration.with_findings(run, folder)


def run_without_tables(folder: Path, listed: Manifest) -> Run:
    """It serves to read targets and judgements, even if the run's tables are damaged."""
    return Run(listed.about, listed.targets, FolderStore(folder).read, {}, listed.judgements)


def stored_table(folder: Path, file: str) -> pl.DataFrame:
    with manifest.reading(path := folder / "store" / file):
        return pl.read_parquet(path.read_bytes())


def check_is_run(folder: Path) -> None:
    if not (folder / manifest.FILE).is_file():
        hint = " Its fit did not finish: the same command resumes it." if _is_ours(folder) else ""
        if (folder / WORDS).exists():
            hint = " To fit the words that were found, add --fit N to `dwsi discover`."
        raise InputError(f"{folder} is not a run: it has no run.json.{hint}")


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


def save(folder: Path, run: Run, overwrite: bool, write_report: ReportWriter) -> None:
    with writing(folder):
        if not overwrite and (old := manifest.read_if_any(folder, ignore_damage=False)):
            old.check_settings(folder, run.about.settings)
            if old.targets != run.stems:
                raise InputError(f"{folder} holds a run of other uses. Use overwrite to replace it")
        store = FolderStore(folder)
        for stem in run.stems_in_use - run.unsaved.keys():
            if not store.reuse(stem):
                store.write(stem, run.read(stem))
        commit(folder, run, write_report)


def commit(folder: Path, run: Run, write_report: ReportWriter) -> None:
    """Make this the folder's run. Its targets must be stored, but for those that are `unsaved`."""
    listed = _store_the_rest(folder, run)
    entries = {name: record.entry(run, name) for name in run.judgements}
    if record.loses(earlier := judgements_in(folder), entries):
        back_up(folder, earlier)

    replaced = [*(path.name for path in tables_in(folder)), record.FILE]
    with switch.switching(folder, replaced, last=manifest.FILE) as new:
        _write_shown_tables(new, run)
        if (folder / REPORT).exists() and _outdates_report(folder, listed):
            write_report(run, new / REPORT)
        if entries:
            _write(new / record.FILE, record.to_json(entries))
        _write(new / manifest.FILE, listed.to_json())
    _delete_unused(folder, run, listed)


def tables_in(folder: Path) -> list[Path]:
    """The files of all the tables that a run may show."""
    return [folder / f"{name}.{suffix}" for name in _TABLES for suffix in ("tsv", "parquet")]


def judgements_in(folder: Path) -> dict[str, Entry]:
    """Those of the run, and where that is damaged those of its record.

    A file that cannot be understood may still hold some, and so is backed up.
    """
    entries: dict[str, Entry] = {}
    with _backed_up_if_damaged(folder, record.FILE):
        entries |= record.read(folder / record.FILE) if (folder / record.FILE).exists() else {}
    with _backed_up_if_damaged(folder, manifest.FILE):
        if listed := manifest.read_if_any(folder, ignore_damage=False):
            for name in listed.judgements:
                with _backed_up_if_damaged(folder, manifest.FILE):
                    entries[name] = record.entry(run_without_tables(folder, listed), name)
    return entries


def back_up(folder: Path, entries: Mapping[str, Entry]) -> Path:
    return backups.keep(folder, record.FILE, record.to_json(entries))


@contextmanager
def _backed_up_if_damaged(folder: Path, name: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        backups.keep(folder, name, (folder / name).read_bytes())


def _store_the_rest(folder: Path, run: Run) -> Manifest:
    for stem in run.stems_in_use & run.unsaved.keys():
        FolderStore(folder).write(stem, run.unsaved[stem])
    for name, file in run.tables["targets"].filter(status="ok")["target", "posterior"].rows():
        if not arviz_file.is_whole(folder / file):
            arviz_file.write(folder / file, run.target(name), run.about.settings)
    corpus, findings = (
        {name: _store_table(folder, name, rows) for name, rows in tables.items()}
        for tables in (run.corpus, run.findings)
    )
    return Manifest(run.about, run.stems, corpus, findings, run.judgements)


def _store_table(folder: Path, name: str, table: pl.DataFrame) -> str:
    table.write_parquet(content := io.BytesIO())
    file = f"{name}-{hashlib.sha256(content.getvalue()).hexdigest()[:12]}.parquet"
    _write(folder / "store" / file, content.getvalue())
    return file


def _write_shown_tables(place: Path, run: Run) -> None:
    _write_shown(place / "assignments", run.assignments(), len(run.corpus["order"]))
    for name, table in run.tables.items():
        _write_shown(place / name, [table], len(table))
    if len(bad := run.corpus["bad_rows"]):
        _write_shown(place / "bad_rows", [bad], len(bad))


def _write_shown(stem: Path, parts: Iterable[pl.DataFrame], rows: int) -> None:
    if rows >= _PARQUET_FROM:
        write_table(parquet := stem.with_suffix(".parquet"), parts)
        parts = pl.scan_parquet(parquet, glob=False).collect_batches()
    write_table(stem.with_suffix(".tsv"), parts)


def _outdates_report(folder: Path, new: Manifest) -> bool:
    def reported(listed: Manifest) -> tuple:
        return listed.targets, listed.judgements, listed.about.inputs, listed.about.title

    old = manifest.read_if_any(folder, ignore_damage=True)
    return old is None or reported(old) != reported(new)


def _delete_unused(folder: Path, run: Run, listed: Manifest) -> None:
    used = {*listed.corpus.values(), *listed.findings.values()}
    used |= {f"{stem}.zip" for stem in run.stems_in_use}
    used |= {Path(file).name for file in run.tables["targets"]["posterior"].drop_nulls()}
    for pattern in ("store/*", "posterior/*", f".*{PARTIAL}"):
        for path in list(folder.glob(pattern)):
            if _is_stored(path) and path.name not in used:
                path.unlink(missing_ok=True)


def _is_ours(folder: Path) -> bool:
    store = folder / "store"
    stored = [_is_stored(path) for path in store.glob("[!.]*") if not is_litter(path)]
    return store.is_dir() and (all(stored) or (any(stored) and (folder / manifest.FILE).exists()))


def _is_stored(path: Path) -> bool:
    return bool(manifest.STORED_FILE.fullmatch(path.name)) or path.name.endswith(PARTIAL)


def _write(path: Path, content: bytes) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(content)
