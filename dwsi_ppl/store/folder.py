"""Opening a run folder. docs/reference/run-folder.md describes its files."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import polars as pl

from dwsi_ppl import backups
from dwsi_ppl.errors import InputError
from dwsi_ppl.files import PARTIAL, is_litter, is_vacant
from dwsi_ppl.findings import groups
from dwsi_ppl.store import manifest, migration, record, switch
from dwsi_ppl.store.history import History
from dwsi_ppl.store.lock import locked
from dwsi_ppl.store.manifest import Manifest
from dwsi_ppl.store.run import Run, Tables
from dwsi_ppl.store.targets import FolderStore

WORDS, REPORT = "words.tsv", "report.html"  # `discover` writes the first.
TABLE_FILES = [
    f"{name}.{suffix}"
    for name in (
        "assignments",
        "prevalence",
        "senses",
        "targets",
        "entries",
        "bad_rows",
        *groups.TABLES,
    )
    for suffix in ("tsv", "parquet")
]


def open_run(folder: Path) -> Run:
    if switch.is_unfinished(folder):
        # If the writer is still at work, or the folder is read-only, run.json is sound as it is.
        with suppress(InputError, OSError), locked(folder):
            switch.settle(folder, manifest.FILE)
    check_is_run(folder)
    listed, store = manifest.read(folder), FolderStore(folder)
    corpus, findings, history = (
        stored_tables(folder, files) for files in (listed.corpus, listed.findings, listed.history)
    )
    run = Run(listed.about, listed.targets, store.read, corpus, listed.judgements, findings)
    run = replace(run, history=History(**history))
    store.hold(run.stems_in_use)
    for name in run.judgements:
        run.target(name)  # This raises if they were edited, and no longer suit the fit.
    return run if findings else migration.with_findings(run, folder)


def run_without_tables(folder: Path, listed: Manifest) -> Run:
    """It serves to read targets and judgements, even if the run's tables are damaged."""
    run = Run(listed.about, listed.targets, FolderStore(folder).read, {}, listed.judgements)
    with suppress(InputError):
        run = replace(run, history=History(**stored_tables(folder, listed.history)))
    return run


def stored_tables(folder: Path, files: dict[str, str]) -> Tables:
    tables = {}
    for name, file in files.items():
        with manifest.reading(path := folder / "store" / file):
            tables[name] = pl.read_parquet(path.read_bytes())
    return tables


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


def check_not_of_a_run(path: Path) -> None:
    """Raises if a file of the user's choice would take the place of one that a run keeps."""
    place = path.resolve()
    names = {*TABLE_FILES, WORDS, manifest.FILE, record.FILE}
    is_inside = place.parent.name in ("store", "posterior", backups.FOLDER)
    run = place.parents[1] if is_inside else place.parent
    if (is_inside or place.name.lower() in names) and _is_ours(run):
        raise InputError(f"{path} belongs to the run in {run}. Choose another name")


def is_stored(path: Path) -> bool:
    return bool(manifest.STORED_FILE.fullmatch(path.name)) or path.name.endswith(PARTIAL)


def _is_ours(folder: Path) -> bool:
    store = folder / "store"
    stored = [is_stored(path) for path in store.glob("[!.]*") if not is_litter(path)]
    return store.is_dir() and (all(stored) or (any(stored) and (folder / manifest.FILE).exists()))
