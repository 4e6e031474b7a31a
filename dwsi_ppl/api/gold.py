"""Gold labels that come apart from the run."""

import pandas as pd
import polars as pl

from dwsi_ppl.api import audit
from dwsi_ppl.corpus.columns import NAMES, SideColumns, plain
from dwsi_ppl.corpus.formats.tables import read_side_table
from dwsi_ppl.corpus.formats.typed import read_frame
from dwsi_ppl.corpus.options import FilePath
from dwsi_ppl.corpus.schema import FRAME
from dwsi_ppl.corpus.streams import File
from dwsi_ppl.errors import InputError
from dwsi_ppl.files import unguarded
from dwsi_ppl.store.judgement import name_key

_NAMES = NAMES | {
    "graded": "graded changegraded gradedchange change",
    "key": plain(audit.KEY),
    "period": "periodlabel",
    "word": "word",
    "sentence": "sentenceid",
}


def read_gold(gold: FilePath | pd.DataFrame) -> pl.DataFrame:
    """Columns `id` and `sense`, and any `target`, `key` of an audit, or `period` of SemEval."""
    table = _read(gold, ("id", "sense"), optional=("target", "key", "period", "word", "sentence"))
    table = table.with_columns(unguarded(pl.exclude("line"))).filter(pl.col("sense") != "")
    if table.is_empty():
        raise InputError(f"{_name(gold)}: no row has a sense")
    if "key" in table:  # She has typed these labels.
        typed = pl.col("sense").map_elements(name_key, pl.String).str.strip_chars(".,;?- ")
        table = table.with_columns(typed).remove(sense="")
    if "target" not in table and {"word", "sentence"} <= {*table.columns}:  # As in SemEval.
        table = table.rename({"word": "target"})
    keys = [name for name in ("key" if "key" in table else "id", "target") if name in table]
    repeats = table.filter(~pl.struct(keys).is_first_distinct())
    _refuse(gold, repeats, "the id '{id}' has a label already")
    return table.drop("line")


def read_graded(graded: FilePath | pd.DataFrame) -> dict[str, float]:
    """Each target's graded change. An empty cell leaves its target out."""
    table = _read(graded, ("target", "graded")).filter(pl.col("graded") != "")
    number = pl.col("graded").str.strip_chars().str.replace(",", ".").cast(pl.Float64, strict=False)
    _refuse(graded, table.remove(number.is_finite()), "'{graded}' is not a number")
    _refuse(graded, table.remove(pl.col("target").is_first_distinct()), "'{target}' comes twice")
    return dict(table.select("target", number).rows())


def _refuse(source: FilePath | pd.DataFrame, rows: pl.DataFrame, cause: str) -> None:
    if len(rows):
        row = rows.row(0, named=True)
        raise InputError(f"{_name(source)}, line {row['line']}: {cause.format(**row)}")


def _name(source: FilePath | pd.DataFrame) -> str:
    return FRAME if isinstance(source, pd.DataFrame) else str(source)


def _read(
    gold: FilePath | pd.DataFrame, names: tuple[str, ...], optional: tuple[str, ...] = ()
) -> pl.DataFrame:
    columns = SideColumns({}, {name: _NAMES[name] for name in names + optional}, optional=optional)
    if isinstance(gold, pd.DataFrame):
        return (
            pl.concat(read_frame(gold, columns))
            .drop("file")
            .with_columns(pl.exclude("line").fill_null(""))
        )
    return read_side_table(File.named(gold), columns)
