"""From the input's other columns to `Data.covariates`.

A column of numbers stays so, and whole numbers become integers, which can index an array. Any other
column is numbered from 0 in the order of its sorted values, which are its *levels*.
"""

from collections.abc import Iterable

import numpy as np
import polars as pl

from dwsi_ppl.corpus import carried
from dwsi_ppl.corpus.columns import CARRIED
from dwsi_ppl.errors import InputError

_MOST_SHOWN = 20


def levels(batches: Iterable[pl.DataFrame], name: str) -> list[str]:
    """Those of the column in all the uses, or none if it has numbers."""
    cells = pl.concat(_cells(uses, name).unique() for uses in batches if len(uses)).unique().sort()
    is_number = _numbers(cells).is_finite().fill_null(False)
    if is_number.any() and not is_number.all():
        number, text = (cells.filter(kind)[0] for kind in (is_number, ~is_number))
        raise InputError(
            f"the covariate '{name}' has both numbers and text, such as {number!r} and {text!r}. "
            "Make all its cells one or the other"
        )
    return [] if is_number.all() else cells.to_list()


def values(uses: pl.DataFrame, name: str, known: list[str]) -> np.ndarray:
    """[uses], given the column's `known` levels."""
    cells = _cells(uses, name)
    numbers = cells.cast(pl.Enum(known), strict=False).to_physical() if known else _numbers(cells)
    array = numbers.cast(pl.Float64).to_numpy()
    if not (is_valid := np.isfinite(array)).all():
        wanted = f"one of {', '.join(map(repr, known[:_MOST_SHOWN]))}" if known else "a number"
        cell = cells[int(is_valid.argmin())]
        raise InputError(f"the covariate '{name}' is {cell!r} in some use, and must be {wanted}")
    is_whole = (array == array.round()).all() and np.abs(array).max(initial=0) < 2**31
    return array.astype(np.int32 if is_whole else np.float32)


def columns(uses: pl.DataFrame, names: Iterable[str]) -> list[pl.Series]:
    found = (carried.column(uses, name) for name in names)
    return [*{column.name: column for column in found if column is not None}.values()]


def usable(uses: pl.DataFrame) -> dict[str, list[str]]:
    """The levels of every column that could be a covariate."""
    found = {}
    for name in carried.names(uses):
        try:
            found[name.removeprefix(CARRIED)] = levels([uses], name)
        except InputError:
            continue
    return found


def _cells(uses: pl.DataFrame, name: str) -> pl.Series:
    if (column := carried.column(uses, name)) is None:
        others = [repr(other.removeprefix(CARRIED)) for other in carried.names(uses)[:_MOST_SHOWN]]
        raise InputError(
            f"the model reads the covariate '{name}', but the input has no such column. "
            f"Its other columns are: {', '.join(others) or 'none'}"
        )
    cells = column.cast(pl.String).str.strip_chars().fill_null("")
    if len(empty := uses.filter(cells == "")):
        place = " of ".join(filter(None, empty.select("id", "source").row(0)))
        raise InputError(f"the covariate '{name}' is empty in the use {place}")
    return cells


def _numbers(cells: pl.Series) -> pl.Series:
    return cells.cast(pl.Float64, strict=False)
