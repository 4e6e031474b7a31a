"""From running text to the words around a use."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
import pyarrow as pa

from dwsi_ppl.arrays import EMPTY
from dwsi_ppl.features.normal_form import BREAK, composed, fold, folded
from dwsi_ppl.features.segmentation import with_spaces
from dwsi_ppl.features.stop_words import ENGLISH
from dwsi_ppl.features.vocabulary import Tokens, distinct

LETTER = r"[\p{L}\p{N}]"
# A letter or digit of any alphabet, then also marks, joiners and underscores.
WORD = rf"{LETTER}\w*"
# The same in text as it was typed, where a line may end within it, and `_italics_` stand around it.
TYPED_WORD = rf"[{LETTER}--ʼ][\w--[_ʼ]]*(?:_+[\w--[_ʼ]]+|(?:{BREAK})[\w--[_ʼ]]*)*"
_AT_ONCE = 100_000  # uses


@dataclass(frozen=True)
class Tokeniser:
    """How text becomes words. A run saves these fields, so that `predict` reads alike."""

    stop_words: frozenset[str] = ENGLISH
    tokenised: bool = False  # If so, only spaces part words, and "IL-2" stays whole.
    normal_form: bool = True  # Without it, only case and composition are ignored.
    scripts: bool = True  # Without it, nothing is segmented, and keyboards' variants differ.

    def words(self, text: pl.Expr) -> pl.Expr:
        """Each text's lower-cased words, without stop words and punctuation."""
        return self._words(self._folded(text))

    def _words(self, folded: pl.Expr) -> pl.Expr:
        words = folded.str.extract_all(rf"\S*{LETTER}\S*" if self.tokenised else WORD)
        return words.list.filter(~self.is_stop_word(pl.element()))

    def running(self, text: pl.Expr) -> pl.Expr:
        """Each text's lower-cased words and marks, all of them."""
        return self._folded(text).str.extract_all(r"\S+" if self.tokenised else rf"{WORD}|\S")

    def is_stop_word(self, word: pl.Expr) -> pl.Expr:
        return word.is_in(self._stop_words)

    @cached_property
    def _stop_words(self) -> list[str]:
        listed = sorted(self.stop_words)
        return fold(*listed, keyboards=self.scripts) if self.normal_form else listed

    def _folded(self, text: pl.Expr) -> pl.Expr:
        if not self.normal_form:
            return composed(text.str.to_lowercase())
        text = folded(text, keyboards=self.scripts)
        return with_spaces(text) if self.scripts and not self.tokenised else text

    def contexts(self, uses: pl.DataFrame, window: int) -> Tokens:
        """The nearest `window` words of each side."""
        firsts = range(0, max(len(uses), 1), _AT_ONCE)
        return Tokens.joined([self._contexts(uses.slice(n, _AT_ONCE), window) for n in firsts])

    def _contexts(self, uses: pl.DataFrame, window: int) -> Tokens:
        """Split at spaces first: most pieces recur, and each is searched for words only once."""
        sides = pl.concat([uses["left"], uses["right"]]).to_frame("text")
        split = sides.select(self._folded(pl.col("text").fill_null("")).str.split(" ")).to_series()
        pieces, piece = distinct(split.explode(empty_as_null=False))
        held = pl.select(self._words(pl.lit(pieces))).to_series()
        words, word = distinct(held.explode(empty_as_null=False))
        numbered = held.list.len().cum_sum().cast(pl.Int64).to_numpy()
        running = pl.Series(pa.LargeListArray.from_arrays(np.append(0, numbered), word))[piece]
        ends = np.append(
            0, running.list.len().cast(pl.Int64).cum_sum()[split.list.len().cum_sum() - 1]
        )
        codes = np.append(running.explode(empty_as_null=False), np.int32(EMPTY))
        return Tokens(words, _nearest(codes, ends, window))


def _nearest(codes: np.ndarray, edges: np.ndarray, window: int) -> np.ndarray:
    """The nearest words [uses, slots]. `edges` cut `codes` into all left sides, then all right."""
    (left, right), (before, after) = np.split(edges[:-1], 2), np.split(edges[1:], 2)
    slots = np.empty((len(left), 2 * window), np.int32)
    for n in range(window):
        slots[:, n] = codes[np.where(before - n > left, before - n - 1, -1)]
        slots[:, window + n] = codes[np.where(right + n < after, right + n, -1)]
    return slots
