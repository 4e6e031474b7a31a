"""Small NumPy helpers that features, inference and findings share."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array
from threadpoolctl import threadpool_limits

EMPTY = -1  # The word id of a slot that holds no word.
NO_LABEL = -1  # The index of the sense of a use that has none.


def sums(groups: np.ndarray, values: np.ndarray, size: int = 0) -> np.ndarray:
    """[groups, columns]: the rows of `values` added up by group."""
    return np.stack([np.bincount(groups, column, size) for column in values.T], axis=-1)


def one_hot(labels: np.ndarray, senses: int) -> np.ndarray:
    """Labels as probabilities. `NO_LABEL` gives a row of zeros."""
    return np.eye(senses + 1, senses, dtype=np.float32)[labels]


def indicators(groups: Sequence[Sequence[int] | np.ndarray], members: int) -> np.ndarray:
    """[members, groups]: 1 where the member is in the group."""
    return np.stack([np.isin(range(members), group) for group in groups], 1).astype(np.float32)


def normalised(weights: np.ndarray) -> np.ndarray:
    """Weights that sum to 1 along the last axis. A row of zeros stays so."""
    return weights / np.maximum(weights.sum(-1, keepdims=True), 1e-30)


def unit(vectors: np.ndarray) -> np.ndarray:
    """Scale vectors to length 1. One that is zero up to rounding becomes zero."""
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return vectors / np.where(lengths > 1e-5, lengths, np.inf)


def main_axes(vectors: np.ndarray, count: int) -> np.ndarray:
    """[dimensions, count]: the leading right singular vectors, then zeros if they run out."""
    from sklearn.utils.extmath import randomized_svd  # It is slow to import.

    count = min(count, vectors.shape[1])
    with threadpool_limits(1):  # Rounding would depend on the number of cores.
        *_, axes = randomized_svd(vectors, min(count, len(vectors)), n_iter=7, random_state=0)
    return np.pad(axes.T, ((0, 0), (0, count - len(axes))))


def shared_start(first: Sequence, second: Sequence) -> int:
    """How many items two sequences have in common before they differ."""
    pairs = enumerate(zip(first, second, strict=False))
    return next((n for n, (a, b) in pairs if a != b), min(len(first), len(second)))


def lengths(words: np.ndarray) -> np.ndarray:
    """How many words each use has, given word ids [uses, slots]."""
    return (words != EMPTY).sum(1, dtype=np.int16)


def word_counts(words: np.ndarray, size: int) -> np.ndarray:
    return np.bincount(words[words != EMPTY], minlength=size)


def likeness(profiles: csr_array, groups: np.ndarray) -> np.ndarray:
    """[groups, groups]: the cosine of the mean `profiles` of disjoint `groups` [uses, groups].

    No use is compared with itself, so a small group is as like another as a large one would be.
    """
    totals, sizes = profiles.T @ groups, groups.sum(0)
    selves = np.diag(profiles.power(2).sum(1) @ groups**2)
    pairs = np.outer(sizes, sizes) - np.diag((groups**2).sum(0))
    means = (totals.T @ totals - selves) / pairs.clip(1e-6)
    within = means.diagonal().clip(1e-3)
    return (means / np.sqrt(np.outer(within, within))).clip(0, 1)
