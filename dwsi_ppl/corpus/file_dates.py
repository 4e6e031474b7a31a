"""Dates for documents that hold none: from a metadata table, or the name of a file or folder."""

import re
import unicodedata
from collections.abc import Mapping
from pathlib import PurePosixPath

import polars as pl

from dwsi_ppl.corpus.columns import NAMES, SideColumns
from dwsi_ppl.corpus.formats.tables import read_side_table
from dwsi_ppl.corpus.options import FilePath
from dwsi_ppl.corpus.streams import File
from dwsi_ppl.errors import InputError

_COLUMNS = {
    "document": f"file filename path {NAMES['document']} fileid textid id name",
    "year": NAMES["year"],
}
_YEAR = r"1\d{3}|20\d\d"
# A year may go on into a date, or into a span such as 1990-1999, which counts as its first year.
_IN_NAME = re.compile(rf"(?i)(?<!\d)(?:(\d+) ?BC|({_YEAR})(?:[01]\d[0-3]\d|-(?:{_YEAR}))?(?!\d))")


class FileDates:
    def __init__(self, metadata: FilePath | None, mapping: Mapping[str, str]) -> None:
        self._listed: dict[str, str] = {}
        if metadata is None:
            return
        table = File.named(metadata)
        for name, date, line in read_side_table(table, SideColumns(mapping, _COLUMNS)).rows():
            if self._listed.setdefault(name.replace("\\", "/").removeprefix("./"), date) != date:
                raise InputError(f"{table.at(line)}: a second date for {name}")

    def of(self, file: File) -> str | None:
        """The date of a whole file."""
        if not self._listed:
            return _from_names(file)
        parts = unicodedata.normalize("NFC", file.path.absolute().as_posix()).split("/")
        for first in range(len(parts)):
            path = PurePosixPath("/".join(parts[first:]))
            for name in map(
                str, (path, path.with_suffix(""), path.with_suffix("").with_suffix(""))
            ):
                if name in self._listed:
                    return self._listed[name]
        raise InputError(f"{file.name}: not listed in the metadata table")

    def fill(self, batch: pl.DataFrame, file: File) -> pl.DataFrame:
        """Date the rows without a year by their `document`, or else by their file."""
        listed = pl.col("document").replace_strict(
            self._listed, default=None, return_dtype=pl.String
        )
        batch = batch.with_columns(pl.col("year").fill_null(listed))
        undated = batch.filter(pl.col("year").is_null(), pl.col("cause").is_null())
        if undated.is_empty():
            return batch
        try:
            return batch.with_columns(pl.col("year").fill_null(pl.lit(self.of(file), pl.String)))
        except InputError as error:
            cause = pl.lit(f"no date: {error}")
            return batch.with_columns(
                cause=pl.coalesce("cause", pl.when(pl.col("year").is_null()).then(cause))
            )


def _from_names(file: File) -> str | None:
    """The year in the file's name, or else in that of the nearest folder that has one."""
    names = file.path.absolute().parts[-max(2, file.name.count("/") + 1) :]
    found = [years for name in reversed(names) if (years := _years(name))]
    if not found:
        return None
    years, folder = found[0], names[-2]
    if re.fullmatch(_YEAR, folder):  # the name may refine a decade, but not contradict it
        agreeing = [year for year in years if 0 <= year - int(folder) < 10]
        years = agreeing or [*years, int(folder)]
    if len(years) > 1:
        raise InputError(
            f"{file.name}: its year could be {' or '.join(map(str, years))}. "
            "Give the dates with --metadata"
        )
    return str(years[0])


def _years(name: str) -> list[int]:
    return list(dict.fromkeys(int(year or f"-{bc}") for bc, year in _IN_NAME.findall(name)))
