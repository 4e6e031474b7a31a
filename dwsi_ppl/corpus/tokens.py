"""From running text to the words around a use."""

from dataclasses import dataclass

import polars as pl

from dwsi_ppl.corpus.stop_words import ENGLISH

# A letter or digit of any alphabet, then also marks, joiners and underscores.
WORD = r"[\p{L}\p{N}]\w*"


@dataclass(frozen=True)
class Tokeniser:
    """How text becomes words. A run saves these fields, so that `predict` reads alike."""

    stop_words: frozenset[str] = ENGLISH

    def words(self, text: pl.Expr) -> pl.Expr:
        """Each text's lower-cased words, without stop words and punctuation."""
        words = text.str.to_lowercase().str.normalize("NFC").str.extract_all(WORD)
        return words.list.filter(~pl.element().is_in(sorted(self.stop_words)))

    def contexts(self, uses: pl.DataFrame, window: int) -> pl.DataFrame:
        """Columns `left` and `right`: the nearest `window` words of each side, nearest first."""
        return uses.select(
            self.words(pl.col("left")).list.tail(window).list.reverse(),
            self.words(pl.col("right")).list.head(window),
        )
