"""Small NumPy helpers that features, inference and findings share."""

import numpy as np

EMPTY = -1  # the id in a slot without a word
_SHORT = 32  # over such a last axis, `sum` takes several times as long as `einsum`


def sums(groups: np.ndarray, values: np.ndarray, size: int = 0) -> np.ndarray:
    """The rows of `values` [rows, columns] added up by group."""
    return np.stack([np.bincount(groups, column, size) for column in values.T], axis=-1)


def likeliest(probabilities: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`argmax` and `max` of each row. They too are slow over a short axis."""
    first, *others = probabilities.T
    index, most = np.zeros(len(first), np.int16), first
    for number, column in enumerate(others, 1):
        index = np.maximum(index, (column > most) * np.int16(number))
        most = np.maximum(most, column)
    return index.astype(np.intp), most


def inverse(order: np.ndarray) -> np.ndarray:
    """The permutation that undoes this one."""
    places = np.empty_like(order)
    places[order] = np.arange(len(order))
    return places


def normalised(weights: np.ndarray) -> np.ndarray:
    totals = np.einsum("...k->...", weights) if weights.shape[-1] < _SHORT else weights.sum(-1)
    return weights / np.maximum(totals, 1e-30)[..., None]


def lengths(words: np.ndarray) -> np.ndarray:
    """How many words each use has. `words` are ids [uses, slots]."""
    return np.einsum("us->u", words != EMPTY, dtype=np.int16)


def word_counts(words: np.ndarray, size: int) -> np.ndarray:
    return np.bincount(np.subtract(words, EMPTY, dtype=np.intp).ravel(), minlength=size + 1)[1:]
