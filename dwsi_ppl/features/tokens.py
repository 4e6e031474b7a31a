"""From running text to the words around a use."""

from dataclasses import dataclass
from typing import Any, Self

import polars as pl

from dwsi_ppl.features.stop_words import ENGLISH

LETTER = r"[\p{L}\p{N}]"
# A letter or digit of any alphabet, then also marks, joiners and underscores.
WORD = rf"{LETTER}\w*"


@dataclass(frozen=True)
class Tokeniser:
    """How text becomes words. A run saves these fields, so that `predict` reads alike."""

    stop_words: frozenset[str] = ENGLISH
    tokenised: bool = False  # only spaces part words, so "IL-2" stays whole

    def words(self, text: pl.Expr) -> pl.Expr:
        """Each text's lower-cased words, without stop words and punctuation."""
        words = folded(text).str.extract_all(rf"\S*{LETTER}\S*" if self.tokenised else WORD)
        return words.list.filter(~self.is_stop_word(pl.element()))

    def running(self, text: pl.Expr) -> pl.Expr:
        """Each text's lower-cased words and marks, all of them."""
        return folded(text).str.extract_all(r"\S+" if self.tokenised else rf"{WORD}|\S")

    def is_stop_word(self, word: pl.Expr) -> pl.Expr:
        return word.is_in(sorted(self.stop_words))

    def contexts(self, uses: pl.DataFrame, window: int) -> pl.DataFrame:
        """Columns `left` and `right`: the nearest `window` words of each side, nearest first."""
        return uses.select(
            self.words(pl.col("left")).list.tail(window).list.reverse(),
            self.words(pl.col("right")).list.head(window),
        )

    def to_json(self) -> dict[str, Any]:
        return {"stop_words": sorted(self.stop_words), "tokenised": self.tokenised}

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Self:
        return cls(frozenset(saved["stop_words"]), saved["tokenised"])


def folded(text: pl.Expr) -> pl.Expr:
    return composed(text.str.to_lowercase())


def composed(text: pl.Expr) -> pl.Expr:
    """Text with its accents composed (NFC)."""
    return text.map_batches(_compose, pl.String, is_elementwise=True)


def _compose(texts: pl.Series) -> pl.Series:
    # Normalising is slow, and changes no composed Latin letter, dash or quotation mark.
    rows = texts.str.contains(r"[^\x00-\u02ff\u2010-\u2125]").arg_true()
    return texts.clone().scatter(rows, texts[rows].str.normalize("NFC")) if len(rows) else texts
