"""How often each word of whole documents occurs at each time."""

import numpy as np
import polars as pl

from dwsi_ppl.features.time_units import Unit
from dwsi_ppl.features.tokens import Tokeniser

_MERGE_AT = 2_000_000  # rows


class WordCounts:
    def __init__(self) -> None:
        self._parts: list[pl.DataFrame] = []

    def add(self, counts: pl.DataFrame) -> None:
        self._parts.append(counts)
        if sum(map(len, self._parts[1:])) > max(_MERGE_AT, len(self._parts[0])):
            self._parts = [self._merged()]

    def _merged(self) -> pl.DataFrame:
        return pl.concat(self._parts).group_by("time", "word").sum()

    def tables(
        self, tokeniser: Tokeniser, unit: Unit, without_years: list[int]
    ) -> tuple[pl.DataFrame, pl.DataFrame] | tuple[None, None]:
        """The counts of all but stop words, and the number of running `words` at each time."""
        if not self._parts:
            return None, None
        counts = self._merged()
        counts = counts.remove(
            np.isin(unit.years(counts["time"].fill_null(0).to_numpy()), without_years)
        )
        return (
            counts.remove(tokeniser.is_stop_word(pl.col("word"))).sort("time", "word"),
            counts.group_by("time").agg(words=pl.col("count").sum()).sort("time"),
        )
