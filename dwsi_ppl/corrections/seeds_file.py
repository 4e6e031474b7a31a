"""Reading the uses, glosses and examples that a user has given to senses."""

import warnings
from collections.abc import Collection
from typing import NamedTuple

import pandas as pd
import polars as pl

from dwsi_ppl.corpus.columns import NAMES, SideColumns, plain
from dwsi_ppl.corpus.formats.tables import read_side_table
from dwsi_ppl.corpus.formats.typed import read_frame
from dwsi_ppl.corpus.options import FilePath
from dwsi_ppl.corpus.schema import FRAME
from dwsi_ppl.corpus.streams import File
from dwsi_ppl.errors import DwsiWarning, InputError
from dwsi_ppl.features.normal_form import on_one_line
from dwsi_ppl.files import unguarded
from dwsi_ppl.store import anchors
from dwsi_ppl.store.history import STAMP, STAMP_FORM

_COLUMNS = {name: NAMES[name] for name in ("id", "target", "left", "right")} | {
    "sense": "sense senselabel label meaning name",
    "gloss": "gloss definition",
    "word": "word",
    "example": "example sentence text",
    "stamp": plain(STAMP),
    "candidate_for": "candidatefor",
    # A table that a run wrote has one of these three, even if it has no stamps.
    "confirmed": "confirmed",
    "probability": "probability",
    "was": "was",
}
_YES, _NO = ["x", "yes", "y", "true", "1", "ok", "✓", "✔"], ["", "no", "n", "false", "0"]
_MARK = pl.col("confirmed").str.to_lowercase().str.replace(r"[.,]0$", "")


class SeedsFile(NamedTuple):
    name: str
    # Beside the file's columns, it has the `key`, `snapshot` and `had` sense of any stamp. A row
    # `is_label` unless it has a stamp, and neither was changed nor `is_confirmed`.
    table: pl.DataFrame
    columns: list[str]  # Those that the file has.

    @classmethod
    def read(cls, seeds: FilePath | pd.DataFrame) -> "SeedsFile":
        columns = SideColumns({}, _COLUMNS, optional=tuple(_COLUMNS))
        if isinstance(seeds, pd.DataFrame):
            name, table = FRAME, pl.concat(read_frame(seeds, columns)).drop("file")
        else:
            name, table = str(seeds), read_side_table(File.named(seeds), columns)
        if {*table.columns} - {"target", "word"} == {"line", "gloss"}:  # As in SemEval-2027.
            table = table.with_columns(sense="gloss")
        if "target" not in table and "word" in table and not {"id", "stamp"} & {*table.columns}:
            table = table.rename({"word": "target"})
        if "sense" not in table:
            raise InputError(f"{name}: no 'sense' column")
        if not {"id", "stamp", "gloss", "example"} & {*table.columns}:
            raise InputError(f"{name}: seeds need a column 'id', 'gloss' or 'example'")
        cells = (pl.col(c).fill_null("") if c in table else pl.lit("") for c in _COLUMNS)
        rows = table.select("line", **dict(zip(_COLUMNS, cells, strict=True)))
        rows = rows.with_columns(unguarded(pl.exclude("line")).str.strip_chars())
        rows = rows.with_columns(on_one_line(pl.col("sense")))
        rows = rows.with_columns(
            pl.col("sense", "candidate_for").str.replace(r"^(\d+)[.,]0+$", "${1}")
        )
        rows = _with_candidates_taken(_with_senses_from_above(_with_stamps_read(rows)))
        read = cls(name, rows.filter(pl.col("sense") != ""), table.columns)
        if read.table.is_empty():
            raise InputError(f"{name}: no row has a sense")
        blank = pl.all_horizontal(pl.col("id", "stamp", "gloss", "example") == "")
        read.refuse(read.table.filter(blank), "'{sense}' has no id, gloss or example")
        return read._with_labels_marked()

    def _with_labels_marked(self) -> "SeedsFile":
        rows, is_stamped = self.table, pl.col("stamp") != ""
        self.refuse(rows.filter(is_stamped, pl.col("key").is_null()), "'{stamp}' is no whole stamp")
        unclear = rows.filter(is_stamped, ~_MARK.is_in(_YES + _NO))
        self.refuse(unclear, "'confirmed' has '{confirmed}'. Put an x there, or nothing")
        is_label = ~is_stamped | pl.col("is_confirmed") | (pl.col("sense") != pl.col("had"))
        return self._replace(table=rows.with_columns(is_label=is_label))

    @property
    def texts(self) -> pl.DataFrame:
        """The rows that have a gloss or an example in place of a use."""
        return self.table.filter(id="", stamp="")

    @property
    def targets(self) -> list[str]:
        return self.table.filter("is_label")["target"].unique(maintain_order=True).to_list()

    def among(self, targets: Collection[str], selected: bool = False) -> "SeedsFile":
        """With every row's target known. If they were `selected`, others' rows are left out."""
        table = self.table
        if len(targets) == 1:
            table = table.with_columns(pl.col("target").replace("", *targets))
        labels, known = table.filter("is_label"), pl.col("target").is_in(list(targets))
        self.refuse(labels.filter(target=""), "the row names no target, and the run has several")
        if not (selected and table.select(known.any()).item()):
            self.refuse(labels.remove(known), "the run has no target '{target}'")
        elif others := labels.remove(known)["target"].unique(maintain_order=True).to_list():
            message = f"{self.name}: the seeds of {', '.join(others[:10])} are not among --targets"
            warnings.warn(message, DwsiWarning, stacklevel=3)
        return self._replace(table=table.filter(known))

    def located(self, target: str, uses: pl.DataFrame, reused_ids: pl.Series) -> pl.DataFrame:
        """The target's rows that speak of a use, each with that `row` of the `uses`.

        A stamp outranks text, and text an id, which a spreadsheet or new input may have changed.
        """
        seeds = self.table.filter(target=target).remove(id="", stamp="")
        seeds = seeds.with_columns(anchors.sides())
        known = uses.select("id", *anchors.sides()).with_row_index("row")

        def row_by(*columns: str) -> pl.Series:
            firsts = known.unique(columns, keep="first")
            return seeds.join(firsts, columns, "left", maintain_order="left")["row"]

        by_stamp = by_text = pl.repeat(None, len(seeds), dtype=pl.UInt32, eager=True)
        if seeds["key"].count():
            known = known.with_columns(anchors.keys(anchors.of(uses)))
            by_stamp = row_by("key")
        has_text = pl.lit(False)
        if {"left", "right"} <= {*self.columns}:
            has_text = (pl.col("left") != "") | (pl.col("right") != "")
            keys = ("id", "left", "right"), ("left", "right"), ("id", "left"), ("id", "right")
            by_text = pl.select(pl.coalesce(row_by(*key) for key in keys)).to_series()
            self._check_rows_are_whole(seeds.with_columns(by_stamp=by_stamp), known, has_text)
        is_bare = ~has_text & (pl.col("stamp") == "")
        by_id = pl.when(is_bare).then(row_by("id"))
        found = seeds.with_columns(
            row=pl.coalesce(by_stamp, pl.when(has_text).then(by_text), by_id)
        )

        self.refuse(
            found.filter(is_bare, pl.col("id").is_in(reused_ids.implode())),
            "the id '{id}' has stood for two different uses of '{target}' since the input changed. "
            "The labels that the run has need no file. Give new ones in a concordance from "
            "`dwsi uses`, or with their 'left' and 'right'",
        )
        missing = found.filter("is_label", pl.col("row").is_null())
        other_text = missing.filter(pl.col("id").is_in(uses["id"].implode()))
        self.refuse(other_text, "the use '{id}' of '{target}' has another text in this input")
        self.refuse(missing, "'{target}' has no use with the id '{id}'")
        self.check_agreement(found.filter("is_label"))
        return found.drop_nulls("row")

    def check_agreement(self, labels: pl.DataFrame) -> None:
        sense = pl.col("sense").str.to_lowercase()
        self.refuse(
            labels.filter(sense != sense.first().over("row")),
            "the use '{id}' has another sense on an earlier line, or its reprint has",
        )

    def _check_rows_are_whole(
        self, seeds: pl.DataFrame, known: pl.DataFrame, has_text: pl.Expr
    ) -> None:
        """Sorting only some columns of a sheet gives each row another row's stamp."""
        with_its_text = seeds.join(known, ["left", "right"], "semi").filter(has_text)
        stamped = with_its_text.join(known, left_on="by_stamp", right_on="row", suffix="_stamped")
        torn = (pl.col(side) != pl.col(f"{side}_stamped") for side in ("left", "right"))
        self.refuse(
            stamped.filter(pl.any_horizontal(torn)).sort("line"),
            "its stamp is that of another use. Were only some columns sorted?",
        )

    def refuse(self, rows: pl.DataFrame, cause: str) -> None:
        if len(rows):
            raise self.error(rows, cause)

    def error(self, rows: pl.DataFrame, cause: str) -> InputError:
        """The `cause` may name the cells of the first of these `rows`."""
        row, more = rows.row(0, named=True), f" (and {len(rows) - 1:,} more)" * (len(rows) > 1)
        return InputError(f"{self.name}, line {row['line']}: {cause.format(**row)}{more}")


def _with_stamps_read(rows: pl.DataFrame) -> pl.DataFrame:
    parts = pl.col("stamp").str.to_lowercase().str.extract_groups(STAMP_FORM).struct.unnest()
    return rows.with_columns(parts, is_confirmed=_MARK.is_in(_YES))


def _with_senses_from_above(rows: pl.DataFrame) -> pl.DataFrame:
    """A further example or gloss has the target and sense of the row above it."""
    is_text = (
        (pl.col("id") == "") & (pl.col("stamp") == "") & (pl.col("example") + pl.col("gloss") != "")
    )
    target, sense = (
        pl.col(name).replace("", None).forward_fill().fill_null("") for name in ("target", "sense")
    )
    rows = rows.with_columns(target=pl.when(is_text).then(target).otherwise("target"))
    return rows.with_columns(sense=pl.when(is_text).then(sense.over("target")).otherwise("sense"))


def _with_candidates_taken(rows: pl.DataFrame) -> pl.DataFrame:
    """An x gives a candidate first use to that sense, unless she has written another."""
    is_unchanged = (pl.col("sense") == "") | (pl.col("sense") == pl.col("had")).fill_null(True)
    is_taken = pl.col("is_confirmed") & is_unchanged & (pl.col("candidate_for") != "")
    return rows.with_columns(sense=pl.when(is_taken).then("candidate_for").otherwise("sense"))
