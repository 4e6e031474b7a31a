"""A bounded sample of the documents, from which the corpus model is learnt."""

import polars as pl

MOST_CHARACTERS = 64_000_000


class TextSample:
    """Keeps the documents with the smallest hashes, so the order of the input plays no part."""

    def __init__(self, most: int = MOST_CHARACTERS) -> None:
        self._most, self._held = most, 0
        self._parts = [pl.Series(dtype=pl.String)]

    def add(self, texts: pl.Series) -> None:
        self._parts.append(texts.str.head(self._most))
        self._held += int(texts.str.len_chars().sum())
        if self._held > 2 * self._most:
            self._parts, self._held = [self.take()], self._most

    def take(self) -> pl.Series:
        """Return the chosen documents, and empty the sample."""
        texts = pl.concat(self._parts).unique()
        self._parts, self._held = [texts.clear()], 0
        texts = texts[texts.hash().arg_sort()]
        before = texts.str.len_chars().cast(pl.Int64).cum_sum().shift(fill_value=0)
        # Adding "" copies the texts, so that the batches that they came from can be freed.
        return texts.filter(before < self._most) + ""
