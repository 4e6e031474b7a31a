"""Gold labels that come apart from the run."""

import pandas as pd
import polars as pl

from dwsi_ppl.corpus.columns import NAMES, SideColumns
from dwsi_ppl.corpus.formats.tables import read_side_table
from dwsi_ppl.corpus.formats.typed import read_frame
from dwsi_ppl.corpus.options import FilePath
from dwsi_ppl.corpus.schema import FRAME
from dwsi_ppl.corpus.streams import File
from dwsi_ppl.errors import InputError

_NAMES = NAMES | {"graded": "graded changegraded gradedchange change"}


def read_gold(gold: FilePath | pd.DataFrame) -> pl.DataFrame:
    """Columns `id`, `sense` and, if the table has it, `target`."""
    try:
        table = _read(gold, ("id", "sense", "target"))
    except InputError:
        table = _read(gold, ("id", "sense"))
    table = table.filter(pl.col("sense") != "")
    keys = [key for key in ("id", "target") if key in table]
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
        name, row = FRAME if isinstance(source, pd.DataFrame) else source, rows.row(0, named=True)
        raise InputError(f"{name}, line {row['line']}: {cause.format(**row)}")


def _read(gold: FilePath | pd.DataFrame, names: tuple[str, ...]) -> pl.DataFrame:
    columns = SideColumns({}, {name: _NAMES[name] for name in names})
    if isinstance(gold, pd.DataFrame):
        return pl.concat(read_frame(gold, columns)).select(*names, "line")
    return read_side_table(File.named(gold), columns)
