"""Reading the uses, glosses and examples that a user has given to senses."""

import warnings
from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import pandas as pd
import polars as pl

from dwsi_ppl.corpus.columns import NAMES, SideColumns
from dwsi_ppl.corpus.formats.tables import read_side_table
from dwsi_ppl.corpus.formats.typed import read_frame
from dwsi_ppl.corpus.options import FilePath
from dwsi_ppl.corpus.schema import FRAME
from dwsi_ppl.corpus.streams import File
from dwsi_ppl.errors import DwsiWarning, InputError
from dwsi_ppl.features.normal_form import on_one_line
from dwsi_ppl.files import unguarded
from dwsi_ppl.store import record

_COLUMNS = {name: NAMES[name] for name in ("id", "target", "left", "right")} | {
    "sense": "sense senselabel label meaning name",
    "gloss": "gloss definition",
    "example": "example sentence text",
    "probability": "probability",  # A file that has this column is a concordance.
    "was": "was",  # A file that has this column comes from the report.
}


class Seeds(NamedTuple):
    """One target's."""

    rows: np.ndarray  # The rows of the labelled uses.
    labels: np.ndarray  # [rows], as text
    texts: list[tuple[str, str, str]]  # Each has a label, `gloss` or `example`, and that text.
    from_run: bool  # If so, a label that is a number is the id of a sense.
    from_concordance: bool


class SeedsFile(NamedTuple):
    name: str
    table: pl.DataFrame
    columns: list[str]  # Those that the file has.

    @classmethod
    def read(cls, seeds: FilePath | pd.DataFrame) -> "SeedsFile":
        columns = SideColumns({}, _COLUMNS, optional=tuple(_COLUMNS.keys() - {"sense"}))
        if isinstance(seeds, pd.DataFrame):
            name, table = FRAME, pl.concat(read_frame(seeds, columns)).drop("file")
        else:
            name, table = str(seeds), read_side_table(File.named(seeds), columns)
        if not {"id", "gloss", "example"} & {*table.columns}:
            raise InputError(f"{name}: seeds need a column 'id', 'gloss' or 'example'")
        cells = (pl.col(c).fill_null("") if c in table else pl.lit("") for c in _COLUMNS)
        rows = table.select("line", **dict(zip(_COLUMNS, cells, strict=True)))
        rows = rows.with_columns(unguarded(pl.exclude("line")).str.strip_chars())
        rows = rows.with_columns(on_one_line(pl.col("sense")))
        rows = rows.with_columns(pl.col("sense").str.replace(r"^(\d+)[.,]0$", "${1}"))
        read = cls(name, rows.filter(pl.col("sense") != ""), table.columns)
        if read.table.is_empty():
            raise InputError(f"{name}: no row has a sense")
        blank = pl.all_horizontal(pl.col("id", "gloss", "example") == "")
        read._refuse(read.table.filter(blank), "'{sense}' has no id, gloss or example")
        return read

    @property
    def has_texts(self) -> bool:
        return bool((self.table["id"] == "").any())

    def among(self, targets: Collection[str], selected: bool = False) -> "SeedsFile":
        """With every row's target known. If they were `selected`, others' rows are left out."""
        table = self.table
        if len(targets) == 1:
            table = table.with_columns(pl.col("target").replace("", *targets))
        self._refuse(table.filter(target=""), "the row names no target, and the run has several")
        known = pl.col("target").is_in(list(targets))
        if not (selected and table.select(known.any()).item()):
            self._refuse(table.remove(known), "the run has no target '{target}'")
        elif others := table.remove(known)["target"].unique(maintain_order=True).to_list():
            message = f"{self.name}: the seeds of {', '.join(others[:10])} are not among --targets"
            warnings.warn(message, DwsiWarning, stacklevel=3)
        return self._replace(table=table.filter(known))

    @property
    def targets(self) -> list[str]:
        return self.table["target"].unique(maintain_order=True).to_list()

    def of(self, target: str, uses: pl.DataFrame) -> Seeds:
        spelling = pl.col("sense").first().over(pl.col("sense").str.to_lowercase())
        rows = self.table.filter(target=target).with_columns(spelling)
        found = self._located(rows.filter(pl.col("id") != ""), uses)
        clash = pl.col("sense") != pl.col("sense").first().over("row")
        self._refuse(found.filter(clash), "the use '{id}' has another sense on an earlier line")
        found = found.unique("row").sort("row")
        texts = [
            (row["sense"], kind, row[kind])
            for row in rows.filter(id="").rows(named=True)
            for kind in ("gloss", "example")
            if row[kind]
        ]
        marks = [name in self.columns for name in ("probability", "was")]
        return Seeds(
            found["row"].to_numpy(), found["sense"].to_numpy(), texts, any(marks), marks[0]
        )

    def _located(self, seeds: pl.DataFrame, uses: pl.DataFrame) -> pl.DataFrame:
        """Text outranks an id, which a spreadsheet may have changed or new input given away."""
        if not {"left", "right"} <= {*self.columns}:
            rows = uses.select("id").with_row_index("row")
            found = seeds.join(rows, "id", "left", maintain_order="left")
        else:
            rows = uses.select("id", *record.sides()).with_row_index("row")
            found = seeds.with_columns(record.sides())
            keys = ("id", "left", "right"), ("left", "right"), ("id", "left"), ("id", "right")
            for number, key in enumerate(keys):
                firsts = rows.unique(key, keep="first").select(
                    *key, pl.col("row").alias(str(number))
                )
                found = found.join(firsts, key, "left", maintain_order="left")
            by_id = rows.select("id", bare="row").with_columns(left=pl.lit(""), right=pl.lit(""))
            found = found.join(by_id, keys[0], "left", maintain_order="left")
            found = found.with_columns(row=pl.coalesce("bare", *map(str, range(len(keys)))))
        missing = found.filter(pl.col("row").is_null())
        other_text = missing.filter(pl.col("id").is_in(uses["id"].implode()))
        self._refuse(other_text, "the use '{id}' of '{target}' has another text in this input")
        self._refuse(missing, "'{target}' has no use with the id '{id}'")
        return found

    def _refuse(self, rows: pl.DataFrame, cause: str) -> None:
        if len(rows):
            row, more = rows.row(0, named=True), f" (and {len(rows) - 1:,} more)" * (len(rows) > 1)
            raise InputError(f"{self.name}, line {row['line']}: {cause.format(**row)}{more}")
