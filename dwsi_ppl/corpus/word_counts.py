"""How often each word of whole documents occurs in each year."""

import polars as pl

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
        return pl.concat(self._parts).group_by("year", "word").sum()

    def tables(
        self, tokeniser: Tokeniser, without_years: list[int]
    ) -> tuple[pl.DataFrame, pl.DataFrame] | tuple[None, None]:
        """The counts of all but stop words, and the number of running `words` in each year."""
        if not self._parts:
            return None, None
        counts = self._merged().remove(pl.col("year").is_in(without_years))
        return (
            counts.remove(tokeniser.is_stop_word(pl.col("word"))).sort("year", "word"),
            counts.group_by("year").agg(words=pl.col("count").sum()).sort("year"),
        )
