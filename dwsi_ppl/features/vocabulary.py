"""From the words around uses to arrays of ids."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from dwsi_ppl.arrays import EMPTY, word_counts


class Tokens(NamedTuple):
    """The words around some uses, as `codes` into a list of distinct `words`."""

    words: pl.Series
    codes: np.ndarray  # [uses, slots]: the left words then the right, nearest first, or EMPTY

    @classmethod
    def of(cls, rows: pl.DataFrame, uses: int, slots: int) -> Self:
        """From a row for each token: its `use`, its `slot` and the `word`."""
        words, numbers = distinct(rows["word"])
        codes = np.full((uses, slots), EMPTY, np.int32)
        codes[rows["use"].to_numpy(), rows["slot"].to_numpy()] = numbers
        return cls(words, codes)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """Concatenate the uses of several parts."""
        if len(parts) == 1:
            return parts[0]
        words, places = distinct(pl.concat([part.words for part in parts]))
        each = np.split(places, np.cumsum([len(part.words) for part in parts[:-1]]))
        codes = [_recoded(part.codes, new) for part, new in zip(parts, each, strict=True)]
        return cls(words, np.vstack(codes))

    @property
    def seen(self) -> set[str]:
        return set(self.words.filter(word_counts(self.codes, len(self.words)) > 0))

    def within(self, window: int) -> Self:
        """Keep only the nearest `window` words on each side."""
        sides = self.codes.reshape(len(self.codes), 2, self.codes.shape[1] // 2)
        return self._replace(codes=sides[..., :window].reshape(len(sides), 2 * window))

    def vocabulary(self, most: int) -> list[str]:
        """The words that occur in at least two uses, the most frequent first."""
        counts, slots = word_counts(self.codes, len(self.words)), self.codes.shape[1]
        # Only a word with no more tokens than a use has slots could be confined to one use.
        use, slot = np.nonzero(np.append(counts <= slots, False)[self.codes])
        code, one_use = self.codes[use, slot], np.zeros(len(counts), int)
        one_use[code] = use
        shared = (counts > slots) | (np.bincount(code[use != one_use[code]], None, len(counts)) > 0)
        table = pl.DataFrame({"word": self.words, "count": counts}).filter(shared)
        return table.sort("count", "word", descending=[True, False])["word"].head(most).to_list()

    def ids(self, known: Sequence[str]) -> np.ndarray:
        """[uses, slots]: each word's place among the `known`, or EMPTY."""
        ids = self.words.cast(pl.Enum(known), strict=False).to_physical().cast(pl.Int32)
        return _recoded(self.codes, ids.fill_null(EMPTY).to_numpy())


def _recoded(codes: np.ndarray, new: np.ndarray) -> np.ndarray:
    return np.append(new, np.int32(EMPTY)).take(codes)


def are_wordlike(tokens: list[str] | pl.Series) -> np.ndarray:
    """Whether each token has a letter. A number may tell senses apart, but makes a poor label."""
    return pl.Series(tokens, dtype=pl.String).str.contains(r"\p{L}").to_numpy()


def distinct(texts: pl.Series) -> tuple[pl.Series, np.ndarray]:
    """The distinct texts, and each text's index among them. Texts are compared by 64-bit hash."""
    coded = texts.hash().to_arrow().dictionary_encode()
    places, rows = coded.indices.to_numpy(), np.empty(len(coded.dictionary), np.uint32)
    rows[places] = np.arange(len(places), dtype=np.uint32)
    return texts[rows], places
