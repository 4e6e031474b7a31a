"""Cross-validated multinomial naive Bayes, in SciPy, for quick passes over many uses.

    log P(use | sense k) = sum over its words w of weight * log(theta[w, k] + floor)

Here theta is estimated from the soft counts of the other folds, so no use vouches for itself.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from dwsi_ppl.arrays import EMPTY


class Folds(NamedTuple):
    rows: list[np.ndarray]  # The uses of each fold.
    bags: list[csr_array]  # [those uses, vocabulary]: their weighted counts of words

    @classmethod
    def of(
        cls, words: np.ndarray, vocabulary: int, fold: np.ndarray, weights: np.ndarray | float = 1
    ) -> "Folds":
        """From word ids [uses, slots], each use's `fold`, and a weight for each slot."""
        present = words != EMPTY
        counts = np.broadcast_to(np.float32(weights), words.shape)[present]
        ends = np.append(0, present.sum(1).cumsum())
        bags = csr_array((counts, words[present], ends), (len(words), vocabulary))
        rows = [np.flatnonzero(fold == number) for number in range(fold.max() + 1)]
        return cls(rows, [bags[uses] for uses in rows])

    def log_likelihoods(
        self, probabilities: np.ndarray, smoothing: float, floor: float = 0.0
    ) -> np.ndarray:
        """[uses, senses], given the `probabilities` [uses, senses] to count with."""
        counts = [bags.T @ probabilities[rows] for rows, bags in zip(*self, strict=True)]
        total, result = sum(counts), np.empty_like(probabilities)
        for rows, bags, of_fold in zip(*self, counts, strict=True):
            others = (total - of_fold).clip(0) + smoothing
            result[rows] = bags @ np.log(others / others.sum(0) + floor)
        return result
