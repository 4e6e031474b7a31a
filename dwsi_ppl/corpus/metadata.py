"""What is known of documents from outside: a metadata table, or the name of a file or folder."""

import re
import unicodedata
from collections.abc import Mapping
from pathlib import PurePosixPath

import polars as pl

from dwsi_ppl.corpus.columns import CARRIED, NAMES, SideColumns
from dwsi_ppl.corpus.formats.records import Row
from dwsi_ppl.corpus.formats.tables import read_side_table
from dwsi_ppl.corpus.options import FilePath
from dwsi_ppl.corpus.streams import File
from dwsi_ppl.errors import InputError

_COLUMNS = {
    "document": f"file filename path {NAMES['document']} fileid textid id name",
    "year": NAMES["year"],
    "date": NAMES["date"],
}
_YEAR = r"1\d{3}|20\d\d"
# A year may go on into a date, or into a span such as 1990-1999, which counts as its first year.
_IN_NAME = re.compile(rf"(?i)(?<!\d)(?:(\d+) ?BC|({_YEAR})(?:[01]\d[0-3]\d|-(?:{_YEAR}))?(?!\d))")


class Metadata:
    def __init__(self, table: FilePath | None, mapping: Mapping[str, str]) -> None:
        self._listed: dict[str, Row] = {}
        self.columns = ["year"]
        if table is None:
            return
        file, optional = File.named(table), ("year", "date")
        rows = read_side_table(file, SideColumns(mapping, _COLUMNS, True, optional))
        self.columns = list(dict.fromkeys(["year", *rows.drop("document", "line").columns]))
        for row in rows.iter_rows(named=True):
            name, line = row.pop("document"), row.pop("line")
            first = self._listed.setdefault(name.replace("\\", "/").removeprefix("./"), row)
            if other := next((column for column in row if first[column] != row[column]), None):
                what = "date" if other in optional else repr(other.removeprefix(CARRIED))
                raise InputError(f"{file.at(line)}: a second {what} for {name}")

    def of(self, file: File) -> Row:
        """The `columns` of a whole file."""
        row = self._row(file) if self._listed else {}
        return row if "year" in row else {**row, "year": _from_names(file)}

    def _row(self, file: File) -> Row:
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
        """Give the rows what they lack: by their `document`, or else by their file."""
        try:
            whole, cause = self.of(file), None
        except InputError as error:
            whole, cause = {}, f"no date: {error}"
        documents = batch["document"].unique()

        def filled(name: str) -> pl.Expr:
            listed = [self._listed.get(own, whole).get(name, whole.get(name)) for own in documents]
            cells = batch["document"].replace_strict(documents, pl.Series(listed, dtype=pl.String))
            return pl.coalesce(*[name] * (name in batch), pl.lit(cells)).alias(name)

        lacking = pl.when(pl.col("year").is_null()).then(pl.lit(cause, pl.String))
        return batch.with_columns(map(filled, self.columns)).with_columns(
            cause=pl.coalesce("cause", lacking)
        )


def _from_names(file: File) -> str | None:
    """The date in the file's name, or else in that of the nearest folder that has one."""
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
    month = r"(0[1-9]|1[0-2])"
    pattern = rf"(?<!\d){years[0]}(?:[-_./]{month}(?:[-_./]([0-3]\d))?|{month}([0-3]\d))(?!\d)"
    rest = re.search(pattern, "/".join(names))
    return "-".join([str(years[0]), *filter(None, rest.groups() if rest else ())])


def _years(name: str) -> list[int]:
    return list(dict.fromkeys(int(year or f"-{bc}") for bc, year in _IN_NAME.findall(name)))
