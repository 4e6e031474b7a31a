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


def read_gold(gold: FilePath | pd.DataFrame) -> pl.DataFrame:
    """Columns `id`, `sense` and, if the table has it, `target`."""
    try:
        table = _read(gold, ("id", "sense", "target"))
    except InputError:
        table = _read(gold, ("id", "sense"))
    table = table.filter(pl.col("sense") != "")
    keys = [key for key in ("id", "target") if key in table]
    if len(repeats := table.filter(~pl.struct(keys).is_first_distinct())):
        name = FRAME if isinstance(gold, pd.DataFrame) else gold
        raise InputError(
            f"{name}, line {repeats['line'][0]}: the id '{repeats['id'][0]}' has a label already"
        )
    return table.drop("line")


def _read(gold: FilePath | pd.DataFrame, names: tuple[str, ...]) -> pl.DataFrame:
    columns = SideColumns({}, {name: NAMES[name] for name in names})
    if isinstance(gold, pd.DataFrame):
        return pl.concat(read_frame(gold, columns)).select(*names, "line")
    return read_side_table(File.named(gold), columns)
