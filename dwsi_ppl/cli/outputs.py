"""Writing the files that a user names: check first, and keep what was there."""

from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from dwsi_ppl.errors import InputError, log

if TYPE_CHECKING:
    import polars as pl

TABLE = ".tsv", ".parquet"


def check(
    outputs: Sequence[Path | None], inputs: Sequence[Path | None], suffixes: Sequence[str] = ()
) -> None:
    """Refuse before the work what would fail after it, or would destroy an input or a run."""
    from dwsi_ppl.store.folder import check_not_of_a_run

    taken = {path.resolve() for path in inputs if path}
    for path in filter(None, outputs):
        if suffixes and (path.suffix not in suffixes or path.is_dir()):
            raise InputError(f"--out takes a {' or '.join(suffixes)} file, not {path}")
        if path.is_dir():
            raise InputError(f"{path}: a folder, where a file is to be written")
        if path.resolve() in taken:
            raise InputError(f"{path}: this command already uses that file. Write to another")
        check_not_of_a_run(path)
        taken.add(path.resolve())


def write_table(path: Path, parts: Iterable["pl.DataFrame"], run: Path | None = None) -> None:
    """An earlier file goes to the backups of the `run`, or else to a folder beside it."""
    from dwsi_ppl import backups, files

    files.write_table(path, parts, partial(backups.replacing_output, folder=run))


def write_bad_rows(out: Path, rows: "pl.DataFrame") -> None:
    from dwsi_ppl import backups

    listing = out.with_name(f"{out.stem}.bad_rows.tsv")
    if len(rows):
        write_table(listing, [rows])
        print(f"Bad rows left out: {len(rows):,}, listed in {listing}.")
    elif listing.exists():  # It would speak of other input.
        log.info(f"The earlier {listing} is kept as {backups.keep(listing, out.parent)}.")
        listing.unlink()
