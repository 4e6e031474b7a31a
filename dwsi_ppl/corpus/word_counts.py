"""How often each word of whole documents occurs in each year."""

import polars as pl

from dwsi_ppl.corpus.tokens import Tokeniser

_MERGE_AT = 2_000_000  # rows


class WordCounts:
    def __init__(self) -> None:
        self._parts: list[pl.DataFrame] = []

    def add(self, words: pl.DataFrame) -> None:
        """Count a frame with the `year` of each running `word`."""
        self._parts.append(words.group_by("year", "word").agg(count=pl.len().cast(pl.Int64)))
        if sum(map(len, self._parts[1:])) > max(_MERGE_AT, len(self._parts[0])):
            self._parts = [self._merged()]

    def _merged(self) -> pl.DataFrame:
        counts = pl.concat(self._parts).group_by("year", "word").sum()
        return pl.DataFrame(counts.to_arrow(compat_level=pl.CompatLevel.oldest()))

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
