"""The words that a language model would put in a target's place, and what a run keeps of them."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from dwsi_ppl.features.normal_form import legible

GUESSES = 32
_KEPT_AXES = 64


class Slots(NamedTuple):
    """For each use, what a language model says of its slot: the place where the target stood."""

    vectors: np.ndarray  # [uses, width], of unit length
    guesses: np.ndarray  # [uses, guesses]: indices into `words`
    probabilities: np.ndarray  # [uses, guesses]; 0 for one that is no substitute
    words: list[str]
    pretrained: bool = True  # or else the model was learnt from the corpus

    def without(self, forms: Collection[str]) -> "Slots":
        """Give the target's own `forms` a probability of zero."""
        itself = np.isin(self.words, list(forms))[self.guesses]
        return self._replace(probabilities=np.where(itself, 0, self.probabilities))

    def take(self, uses: np.ndarray) -> "Slots":
        per_use = self.vectors[uses], self.guesses[uses], self.probabilities[uses]
        return Slots(*per_use, self.words, self.pretrained)

    def guessing(self, forms: Collection[str]) -> float:
        """The share of the uses in which one of the target's `forms` is among the guesses."""
        return float(np.isin(self.words, list(forms))[self.guesses].any(1).mean())

    def compact(self) -> "Slots":
        """Project the vectors on their main axes: a tenth of the size, with similar products."""
        axes = np.linalg.eigh(self.vectors.T @ self.vectors).eigenvectors[:, -_KEPT_AXES:]
        words, guesses = np.unique(np.array(self.words)[self.guesses], return_inverse=True)
        return Slots(
            (self.vectors @ axes).astype(np.float16),
            guesses.reshape(self.guesses.shape).astype(np.int32),
            self.probabilities,
            words.tolist(),
            self.pretrained,
        )

    def profiles(self) -> csr_array:
        """[uses, words]: roots of probabilities, whose products are Bhattacharyya coefficients."""
        uses = np.indices(self.guesses.shape)[0]
        parts = self.probabilities / self.probabilities.sum(1, keepdims=True).clip(1e-30)
        size = len(self.guesses), len(self.words)
        return csr_array((parts.ravel(), (uses.ravel(), self.guesses.ravel())), size).sqrt()

    def profiles_over(self, words: list[str]) -> np.ndarray:
        """The `profiles` as a dense array, with these `words` as its columns."""
        places = {word: place for place, word in enumerate(words)}
        rows = [row for row, word in enumerate(self.words) if word in places]
        columns = [places[self.words[row]] for row in rows]
        chosen = csr_array((np.ones(len(rows)), (rows, columns)), (len(self.words), len(words)))
        return (self.profiles() @ chosen).toarray().astype(np.float32)

    def commonest(self, top: int, uses: np.ndarray | slice = slice(None)) -> list[str]:
        weights = self.profiles()[uses].sum(0)
        return [self.words[n] for n in np.argsort(-weights, kind="stable")[:top] if weights[n]]

    def tokens(self, slots: int) -> pl.DataFrame:
        """The likeliest substitutes as if they were context words; see `Tokens.of`."""
        order = np.argsort(-self.probabilities, axis=1, kind="stable")[:, :slots]
        use, rank = np.nonzero(np.take_along_axis(self.probabilities, order, 1))
        words = pl.Series(self.words).gather(self.guesses[use, order[use, rank]])
        return pl.DataFrame({"use": use, "slot": rank // 2 + rank % 2 * slots // 2, "word": words})


def forms_of(uses: pl.DataFrame) -> list[str]:
    """The lower-cased forms in which the target occurs."""
    forms = legible(pl.col("word").unique()).str.to_lowercase().unique()
    return uses.select(forms).to_series().to_list()
