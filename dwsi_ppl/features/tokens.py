"""From running text to the words around a use."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import polars as pl

from dwsi_ppl.features.normal_form import BREAK, composed, fold, folded
from dwsi_ppl.features.stop_words import ENGLISH

LETTER = r"[\p{L}\p{N}]"
# A letter or digit of any alphabet, then also marks, joiners and underscores.
WORD = rf"{LETTER}\w*"
# The same in text as it was typed, where a line may end within it, and `_italics_` stand around it.
TYPED_WORD = rf"[{LETTER}--ʼ][\w--[_ʼ]]*(?:_+[\w--[_ʼ]]+|(?:{BREAK})[\w--[_ʼ]]*)*"


@dataclass(frozen=True)
class Tokeniser:
    """How text becomes words. A run saves these fields, so that `predict` reads alike."""

    stop_words: frozenset[str] = ENGLISH
    tokenised: bool = False  # only spaces part words, so "IL-2" stays whole
    normal_form: bool = True  # or else only case and composition are ignored, as in format 1

    def words(self, text: pl.Expr) -> pl.Expr:
        """Each text's lower-cased words, without stop words and punctuation."""
        words = self._folded(text).str.extract_all(rf"\S*{LETTER}\S*" if self.tokenised else WORD)
        return words.list.filter(~self.is_stop_word(pl.element()))

    def running(self, text: pl.Expr) -> pl.Expr:
        """Each text's lower-cased words and marks, all of them."""
        return self._folded(text).str.extract_all(r"\S+" if self.tokenised else rf"{WORD}|\S")

    def is_stop_word(self, word: pl.Expr) -> pl.Expr:
        return word.is_in(self._stop_words)

    @cached_property
    def _stop_words(self) -> list[str]:
        return fold(*sorted(self.stop_words)) if self.normal_form else sorted(self.stop_words)

    def _folded(self, text: pl.Expr) -> pl.Expr:
        return folded(text) if self.normal_form else composed(text.str.to_lowercase())

    def contexts(self, uses: pl.DataFrame, window: int) -> pl.DataFrame:
        """Columns `left` and `right`: the nearest `window` words of each side, nearest first."""
        return uses.select(
            self.words(pl.col("left")).list.tail(window).list.reverse(),
            self.words(pl.col("right")).list.head(window),
        )

    def to_json(self) -> dict[str, Any]:
        return self.choices() | {"normal_form": self.normal_form}

    def choices(self) -> dict[str, Any]:
        """The user's."""
        return {"stop_words": sorted(self.stop_words), "tokenised": self.tokenised}

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Self:
        return cls(frozenset(saved["stop_words"]), saved["tokenised"], "normal_form" in saved)
