"""Writing to a run folder. Every command that changes one does so through `commit`.

A stored file's name changes with its content, so storing it disturbs nothing. The files that a
user sees, and run.json, which lists the stored ones, then change together. So a refusal or a crash
at any moment leaves the earlier run whole, and the targets that were finished are found again.
"""

import hashlib
import io
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import polars as pl

from dwsi_ppl import backups
from dwsi_ppl.errors import DwsiWarning, InputError, log
from dwsi_ppl.files import PARTIAL, digest, replacing, write_table
from dwsi_ppl.store import arviz_file, manifest, record, switch
from dwsi_ppl.store.folder import (
    REPORT,
    TABLE_FILES,
    WORDS,
    check_usable,
    is_stored,
    run_without_tables,
)
from dwsi_ppl.store.lock import locked
from dwsi_ppl.store.manifest import Manifest
from dwsi_ppl.store.record import TargetRecord
from dwsi_ppl.store.run import Run, Tables
from dwsi_ppl.store.saved_work import SavedWork
from dwsi_ppl.store.targets import FolderStore

ReportWriter = Callable[[Run, Path], None]

_PARQUET_FROM = 1_000_000  # A table with this many rows is also written as Parquet.


@contextmanager
def writing(folder: Path) -> Iterator[None]:
    """Make the folder, and keep other writers out of it."""
    check_usable(folder)
    (folder / "store").mkdir(parents=True, exist_ok=True)
    with locked(folder):
        (folder / "posterior").mkdir(exist_ok=True)
        switch.settle(folder, manifest.FILE)
        yield


def save(folder: Path, run: Run, overwrite: bool, write_report: ReportWriter) -> None:
    """Without `overwrite`, the run must have come from the very state that the folder is in."""
    with writing(folder):
        is_newer = False
        if old := manifest.read_if_any(folder, ignore_damage=overwrite):
            earlier = run_without_tables(folder, old)
            is_newer = earlier.state not in {run.state, *run.ancestors}
            if not overwrite:
                old.check_settings(folder, run.about.settings)
            if is_newer and not overwrite:
                raise InputError(
                    f"{folder} holds other uses, or judgements that this fit has not seen. Load it "
                    "again and correct that, or use overwrite to replace it"
                )
            run = run.following(earlier) if is_newer else run.with_past_of(earlier)
        store = FolderStore(folder)
        for stem in run.stems_in_use - run.unsaved.keys():
            if not store.reuse(stem):
                store.write(stem, run.read(stem))
        backup = commit(folder, run, write_report)
    if backup and is_newer:
        message = f"the judgements that {folder} had are replaced, and are kept in {backup}"
        warnings.warn(message, DwsiWarning, stacklevel=3)


def commit(
    folder: Path, run: Run, write_report: ReportWriter, words: pl.DataFrame | None = None
) -> Path | None:
    """Make this the folder's run, and return any backup of the earlier judgements.

    Its targets must be stored, but for those that are `unsaved`. The `words` that `discover` ranked
    come with a report. Without them, a report is only brought up to date.
    """
    work = SavedWork.at(folder)
    work.check_record(run.ancestors)
    with _all_or_nothing(folder) as new:
        listed = _stored(folder, run)
        _write_shown_tables(new, run, words)
        shown = {path.name: digest(path) for path in sorted(new.iterdir())}
        if work.listed and WORDS in work.listed.shown:
            shown.setdefault(WORDS, work.listed.shown[WORDS])
        listed = replace(listed, shown=shown)
        if words is not None or _outdates_report(work, listed):
            write_report(run, new / REPORT)
        if records := {name: record.of_target(run, name) for name in run.judgements}:
            _write(new / record.FILE, record.to_json(records))
        _write(new / manifest.FILE, listed.to_json())

        kept = _keep_files(work, new)
        backup = _keep_judgements(work, records, listed, new.parent)
        switch.switch(folder, [*TABLE_FILES, record.FILE], manifest.FILE)
    _tell_of(work, kept)
    if backup:
        log.info(f"Your earlier judgements are kept in {backup}.")
    _delete_unused(folder, run, listed)
    return backup


def commit_tables(folder: Path, tables: Tables) -> None:
    """Show these tables in a folder that has no run yet."""
    work = SavedWork.at(folder)
    with _all_or_nothing(folder) as new:
        for file, table in tables.items():
            write_table(new / file, [table])
        kept = _keep_files(work, new)
        switch.switch(folder, TABLE_FILES, manifest.FILE)
    _tell_of(work, kept)


@contextmanager
def _all_or_nothing(folder: Path) -> Iterator[Path]:
    """Yield the place for the new visible files. A refusal also takes back what was stored."""

    def contents() -> set[Path]:
        parts = "store", "posterior", backups.FOLDER
        return {path for part in parts for path in (folder / part).glob("*")}

    before = contents()
    try:
        with switch.staging(folder, manifest.FILE) as new:
            yield new
    except InputError:
        for path in contents() - before:
            path.unlink()
        raise


def _keep_files(work: SavedWork, new: Path) -> dict[str, tuple[Path, bool]]:
    """Back up each file that may hold her work. Give its copy, and whether it surely does."""
    kept = {name: (backups.keep(work.folder / name, work.folder), True) for name in work.damaged}
    for name in [*TABLE_FILES, *([WORDS] if (new / WORDS).exists() else [])]:
        old = work.folder / name
        if not old.exists() or (is_edited := work.was_edited(name)) is False:
            continue
        if not (new / name).exists() or digest(new / name) != digest(old):
            kept[name] = backups.keep(old, work.folder), bool(is_edited)
    return kept


def _tell_of(work: SavedWork, kept: Mapping[str, tuple[Path, bool]]) -> None:
    for name, (copy, is_changed) in kept.items():
        if is_changed:
            message = f"{work.folder / name} was edited or damaged. It is kept as {copy}"
            warnings.warn(message, DwsiWarning, stacklevel=4)
        else:
            log.info(f"The earlier {work.folder / name} is kept as {copy}.")


def _keep_judgements(
    work: SavedWork, records: Mapping[str, TargetRecord], listed: Manifest, scratch: Path
) -> Path | None:
    """They are backed up if any is about to go, or if the fits that they judge are."""
    if work.is_record_edited:
        backups.keep(work.folder / record.FILE, work.folder)
    judged = work.listed.targets if work.listed else {}
    same_fits = all(judged.get(name) == listed.targets.get(name) for name in work.records)
    if same_fits and record.statements(work.records) <= record.statements(records):
        return None
    (file := scratch / record.FILE).write_bytes(record.to_json(work.records))
    return backups.keep(file, work.folder)


def _stored(folder: Path, run: Run) -> Manifest:
    for stem in run.stems_in_use & run.unsaved.keys():
        FolderStore(folder).write(stem, run.unsaved[stem])
    for name, file in run.tables["targets"].filter(status="ok")["target", "posterior"].rows():
        if not arviz_file.is_whole(folder / file):
            arviz_file.write(folder / file, run.target(name), run.about.settings)
    history = {name: table for name, table in run.history._asdict().items() if len(table)}
    corpus, findings, past = (
        {name: _store_table(folder, name, rows) for name, rows in tables.items()}
        for tables in (run.corpus, run.findings, history)
    )
    return Manifest(run.about, run.stems, corpus, findings, run.judgements, past)


def _store_table(folder: Path, name: str, table: pl.DataFrame) -> str:
    table.write_parquet(content := io.BytesIO())
    file = f"{name}-{hashlib.sha256(content.getvalue()).hexdigest()[:12]}.parquet"
    _write(folder / "store" / file, content.getvalue())
    return file


def _write_shown_tables(place: Path, run: Run, words: pl.DataFrame | None) -> None:
    _write_shown(place / "assignments", run.assignments(), len(run.corpus["order"]))
    for name, table in run.tables.items():
        _write_shown(place / name, [table], len(table))
    if len(bad := run.corpus["bad_rows"]):
        _write_shown(place / "bad_rows", [bad], len(bad))
    if words is not None:
        write_table(place / WORDS, [words])


def _write_shown(stem: Path, parts: Iterable[pl.DataFrame], rows: int) -> None:
    if rows >= _PARQUET_FROM:
        write_table(parquet := stem.with_suffix(".parquet"), parts)
        parts = pl.scan_parquet(parquet, glob=False).collect_batches()
    write_table(stem.with_suffix(".tsv"), parts)


def _outdates_report(work: SavedWork, new: Manifest) -> bool:
    def reported(listed: Manifest) -> tuple:
        return listed.targets, listed.judgements, listed.about.inputs, listed.about.title

    is_same = work.listed is not None and reported(work.listed) == reported(new)
    return (work.folder / REPORT).exists() and not is_same


def _delete_unused(folder: Path, run: Run, listed: Manifest) -> None:
    used = {*listed.corpus.values(), *listed.findings.values(), *listed.history.values()}
    used |= {f"{stem}.zip" for stem in run.stems_in_use}
    used |= {Path(file).name for file in run.tables["targets"]["posterior"].drop_nulls()}
    for pattern in ("store/*", "posterior/*", f".*{PARTIAL}"):
        for path in list(folder.glob(pattern)):
            if is_stored(path) and path.name not in used:
                with suppress(PermissionError):  # If it is open elsewhere, it goes next time.
                    path.unlink(missing_ok=True)


def _write(path: Path, content: bytes) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(content)
