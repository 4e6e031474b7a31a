"""What is known of documents from outside: a metadata table, or the name of a file or folder."""

import unicodedata
from collections.abc import Sequence
from pathlib import PurePosixPath

import polars as pl

from dwsi_ppl.corpus.account import Account
from dwsi_ppl.corpus.columns import CARRIED, NAMES, SideColumns
from dwsi_ppl.corpus.formats.records import Row
from dwsi_ppl.corpus.formats.tables import read_side_table
from dwsi_ppl.corpus.name_dates import NameDates
from dwsi_ppl.corpus.options import ReadOptions
from dwsi_ppl.corpus.streams import File
from dwsi_ppl.errors import InputError

_COLUMNS = {
    "document": f"file filename path {NAMES['document']} fileid textid id name",
    "year": NAMES["year"],
    "date": NAMES["date"],
}


class Metadata:
    def __init__(self, files: Sequence[File], options: ReadOptions, account: Account) -> None:
        self._names, self._account = NameDates(files), account
        self._undated = options.rule.undated
        self._listed: dict[str, Row] = {}
        self.columns, self._has_dates = ["year"], False
        if options.metadata is None:
            return
        file, optional = File.named(options.metadata, options.encoding), ("year", "date")
        rows = read_side_table(
            file, SideColumns(options.mapping, _COLUMNS, True, optional=optional)
        )
        self.columns = list(dict.fromkeys(["year", *rows.drop("document", "line").columns]))
        self._has_dates = "year" in rows
        if self._has_dates:
            account.dates["--metadata"] = None
        for row in rows.iter_rows(named=True):
            name, line = row.pop("document"), row.pop("line")
            first = self._listed.setdefault(name.replace("\\", "/").removeprefix("./"), row)
            if other := next((column for column in row if first[column] != row[column]), None):
                what = "date" if other in optional else repr(other.removeprefix(CARRIED))
                raise InputError(f"{file.at(line)}: a second {what} for {name}")

    def of(self, file: File, book_number: str | None = None) -> Row:
        """The `columns` of a whole file."""
        row = self._row(file) if self._listed else {}
        if "year" in row or self._undated:
            return row
        if year := self._names.of(file, book_number):
            self._account.dates["the names of files and folders"] = None
        return {**row, "year": year}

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

    def fill(self, batch: pl.DataFrame, file: File, source: str, yields: bool) -> pl.DataFrame:
        """Give the rows what they lack: by their `document`, or else by their file.

        Their own dates come from the `source`. If that `yields`, those of the table come first.
        """
        own = pl.col("year")
        if yields and self._has_dates:
            batch = batch.with_columns(year=pl.lit(None, pl.String))
        if batch["year"].count():
            self._account.dates[source] = None
        whole: Row = {}
        cause = None
        try:
            whole = self.of(file) if self._listed or batch["year"].has_nulls() else {}
        except InputError as error:
            cause = f"no date: {error}"
        documents = batch["document"].unique()

        def filled(name: str) -> pl.Expr:
            listed = [self._listed.get(own, whole).get(name, whole.get(name)) for own in documents]
            cells = batch["document"].replace_strict(documents, pl.Series(listed, dtype=pl.String))
            return pl.coalesce(*[name] * (name in batch), pl.lit(cells)).alias(name)

        lacking = pl.when(own.is_null() & (not self._undated)).then(pl.lit(cause, pl.String))
        return batch.with_columns(map(filled, self.columns)).with_columns(
            cause=pl.coalesce("cause", lacking)
        )
