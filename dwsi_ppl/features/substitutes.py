"""What a language model makes of a target's place in each use, and what a run keeps of that."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from dwsi_ppl.arrays import main_axes, normalised
from dwsi_ppl.features.normal_form import legible

GUESSES = 32
_KEPT_AXES = 64


@dataclass(frozen=True)
class Slots:
    """A slot is the place where the target stands. Its substitutes are words that could do so."""

    vectors: np.ndarray  # [uses, width], of unit length
    guesses: np.ndarray  # [uses, guesses]: indices into `words`
    probabilities: np.ndarray  # [uses, guesses]; 0 for one that is no substitute
    words: list[str]
    pretrained: bool = True  # or else the model was learnt from the corpus
    probed: bool = False  # Whether they are the probes of an unmasked pass.
    rows: np.ndarray = field(default_factory=lambda: np.zeros(0, int))  # in the target's uses
    unfit_names: list[str] = field(default_factory=list)  # These words never name a sense.

    @classmethod
    def of_tokens(
        cls, vectors: np.ndarray, tokens: np.ndarray, probabilities: np.ndarray, words: np.ndarray
    ) -> "Slots":
        """From the ids of the guessed `tokens`, and the `words` of a model's whole vocabulary."""
        guessed, guesses = np.unique(tokens, return_inverse=True)
        return cls(vectors, guesses.reshape(tokens.shape), probabilities, words[guessed].tolist())

    def without(self, forms: Collection[str]) -> "Slots":
        """Give the target's own `forms` a probability of zero."""
        itself = np.isin(self.words, list(forms))[self.guesses]
        return replace(self, probabilities=np.where(itself, 0, self.probabilities))

    def never_named(self, words: Collection[str]) -> "Slots":
        return replace(self, unfit_names=sorted({*self.unfit_names, *words}))

    def stored(self, rows: np.ndarray) -> "Slots":
        """As a run keeps them: on the vectors' main axes, and with each word listed once."""
        vectors = self.vectors
        if vectors.shape[1] > _KEPT_AXES:
            vectors = vectors @ main_axes(vectors, _KEPT_AXES)
        words, guesses = np.unique(np.array(self.words)[self.guesses], return_inverse=True)
        return replace(
            self,
            vectors=vectors.astype(np.float16),
            guesses=guesses.reshape(self.guesses.shape).astype(np.int32),
            words=words.tolist(),
            rows=rows,
        )

    def among(self, chosen: np.ndarray) -> "Slots":
        """For a target that keeps only the `chosen` of its uses."""
        kept = chosen[self.rows]
        return replace(
            self,
            vectors=self.vectors[kept],
            guesses=self.guesses[kept],
            probabilities=self.probabilities[kept],
            rows=(chosen.cumsum() - 1)[self.rows[kept]],
        )

    def profiles(self) -> csr_array:
        """[uses, words]: roots of probabilities, whose products are Bhattacharyya coefficients."""
        uses, size = np.indices(self.guesses.shape)[0], (len(self.guesses), len(self.words))
        parts = normalised(self.probabilities)
        return csr_array((parts.ravel(), (uses.ravel(), self.guesses.ravel())), size).sqrt()

    def profiles_over(self, words: list[str]) -> np.ndarray:
        """The `profiles` as a dense array, with these `words` as its columns."""
        places = {word: place for place, word in enumerate(words)}
        rows = [row for row, word in enumerate(self.words) if word in places]
        columns = [places[self.words[row]] for row in rows]
        chosen = csr_array((np.ones(len(rows)), (rows, columns)), (len(self.words), len(words)))
        return (self.profiles() @ chosen).toarray().astype(np.float32)

    def commonest(self, top: int) -> list[str]:
        weights = self.profiles().sum(0)
        return [self.words[n] for n in np.argsort(-weights, kind="stable")[:top] if weights[n]]

    def distinctive(self, top: int, uses: np.ndarray, others: np.ndarray) -> list[str]:
        """The substitutes that most set some of the target's `uses` apart from `others`."""
        groups = np.stack([uses, others])[:, self.rows].astype(np.float32)
        inside, outside = normalised(groups) @ self.profiles()
        scores = np.where(np.isin(self.words, self.unfit_names), 0, inside - outside)
        return [self.words[n] for n in np.argsort(-scores, kind="stable")[:top] if scores[n] > 0]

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
