"""Small NumPy helpers that inference and findings share."""

import numpy as np

_SHORT = 32  # over such a last axis, `sum` takes several times as long as `einsum`


def sums(groups: np.ndarray, values: np.ndarray, size: int = 0) -> np.ndarray:
    """The rows of `values` [rows, columns] added up by group."""
    return np.stack([np.bincount(groups, column, size) for column in values.T], axis=-1)


def normalised(weights: np.ndarray) -> np.ndarray:
    totals = np.einsum("...k->...", weights) if weights.shape[-1] < _SHORT else weights.sum(-1)
    return weights / np.maximum(totals, 1e-30)[..., None]
