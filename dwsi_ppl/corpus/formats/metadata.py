"""What is known of documents from outside: a metadata table, or the name of a file or folder."""

import unicodedata
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

import polars as pl

from dwsi_ppl.corpus.account import Account
from dwsi_ppl.corpus.columns import CARRIED, NAMES, SideColumns
from dwsi_ppl.corpus.dates.file_names import FileNameDates
from dwsi_ppl.corpus.formats import parlamint
from dwsi_ppl.corpus.formats.records import Row
from dwsi_ppl.corpus.formats.tables import read_side_table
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
        self._names, self._account = FileNameDates(files), account
        self._undated = options.date_rule.undated
        self._listed: dict[str, Row] = {}
        self.columns, self._has_dates = ["year"], False
        if options.metadata is None or parlamint.is_table(Path(options.metadata)):
            return
        file, optional = File.named(options.metadata, options.encoding), ("year", "date")
        columns = SideColumns(options.mapping, _COLUMNS, carries=True, optional=optional)
        rows = read_side_table(file, columns)
        self.columns = list(dict.fromkeys(["year", *rows.drop("document", "line").columns]))
        self._has_dates = "year" in rows
        if self._has_dates:
            account.date_sources.append("--metadata")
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
            self._account.date_sources.append("the names of files and folders")
        return {**row, "year": year}

    def _row(self, file: File) -> Row:
        """The table may name a file by any tail of its path, with or without its endings."""
        parts = unicodedata.normalize("NFC", file.path.absolute().as_posix()).split("/")
        for first in range(len(parts)):
            path = PurePosixPath("/".join(parts[first:]))
            stem = path.with_suffix("")
            for name in map(str, (path, stem, stem.with_suffix(""))):
                if name in self._listed:
                    return self._listed[name]
        raise InputError(f"{file.name}: not listed in the metadata table")

    def fill(self, batch: pl.DataFrame, file: File, source: str, overrule: bool) -> pl.DataFrame:
        """Give the rows what they lack: by their `document`, or else by their file.

        `source` says where the batch's dates came from. With `overrule`, the table's replace them.
        """
        if overrule and self._has_dates:
            batch = batch.with_columns(year=pl.lit(None, pl.String))
        if source and batch["year"].count():
            self._account.date_sources.append(source)
        of_file: Row = {}
        cause = None
        try:
            of_file = self.of(file) if self._listed or batch["year"].has_nulls() else {}
        except InputError as error:
            cause = f"no date: {error}"
        documents = batch["document"].unique()

        def filled(name: str) -> pl.Expr:
            rows = (self._listed.get(document, of_file) for document in documents)
            listed = [row.get(name, of_file.get(name)) for row in rows]
            cells = batch["document"].replace_strict(documents, pl.Series(listed, dtype=pl.String))
            return pl.coalesce(*[name] * (name in batch), pl.lit(cells)).alias(name)

        lacks_date = pl.col("year").is_null() & (not self._undated)
        lacking = pl.when(lacks_date).then(pl.lit(cause, pl.String))
        return batch.with_columns(map(filled, self.columns)).with_columns(
            cause=pl.coalesce("cause", lacking)
        )
