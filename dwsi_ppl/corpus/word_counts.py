"""How often each word of whole documents occurs at each time, and the size of each genre."""

import numpy as np
import polars as pl

from dwsi_ppl.features.time_units import Unit
from dwsi_ppl.features.tokens import Tokeniser

_MERGE_AT = 2_000_000  # rows


class WordCounts:
    def __init__(self) -> None:
        self._parts: list[pl.DataFrame] = []
        self._genres: list[pl.DataFrame] = []

    def add(self, counts: pl.DataFrame) -> None:
        self._parts.append(counts)
        if sum(map(len, self._parts[1:])) > max(_MERGE_AT, len(self._parts[0])):
            self._parts = [self._merged()]

    def add_genres(self, genres: pl.Series, times: pl.Series, tokens: np.ndarray) -> None:
        sizes = pl.DataFrame({"genre": genres, "time": times, "tokens": tokens})
        self._genres.append(sizes.drop_nulls().group_by("genre", "time").sum())

    @property
    def genre_sizes(self) -> pl.DataFrame | None:
        """The `tokens` of each `genre` and `time`, if there are several genres."""
        if not self._genres:
            return None
        sizes = pl.concat(self._genres).group_by("genre", "time").sum().sort("genre", "time")
        return sizes if sizes["genre"].n_unique() > 1 else None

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
