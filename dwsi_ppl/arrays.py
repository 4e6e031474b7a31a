"""Small NumPy helpers that inference and findings share."""

import numpy as np


def sums(groups: np.ndarray, values: np.ndarray, size: int = 0) -> np.ndarray:
    """The rows of `values` [rows, columns] added up by group."""
    return np.stack([np.bincount(groups, column, size) for column in values.T], axis=-1)


def normalised(weights: np.ndarray) -> np.ndarray:
    return weights / weights.sum(-1, keepdims=True).clip(1e-30)
