"""Padding arrays to a few standard sizes, since JAX compiles a program anew for every shape."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

AnyArray = Any  # A NumPy array on the host, and a JAX array inside a program.
BLOCK = 4096  # The search and the collapsed sweeps work on the first so many uses of a target.
USUAL_PERIODS, USUAL_VOCABULARY = 80, 8192


class Shape(NamedTuple):
    """The padded lengths of a target's axes."""

    uses: int
    vocabulary: int
    periods: int


def round_up(size: int, smallest: int, factor: int) -> int:
    """The first of smallest, smallest * factor, smallest * factor**2, ... that holds `size`."""
    return smallest if size <= smallest else round_up(size, smallest * factor, factor)


def sense_mask(senses: int) -> np.ndarray:
    """True for each real sense, and then False for the padding."""
    return np.arange(round_up(senses, 4, 2)) < senses


def pad_rows(array: np.ndarray, rows: int, fill: int = 0) -> np.ndarray:
    padded = np.full((rows, *array.shape[1:]), fill, array.dtype)
    padded[: len(array)] = array
    return padded


def pad_to(array: np.ndarray, shape: Sequence[int]) -> np.ndarray:
    """Pad every axis with zeros. The result is float32."""
    padded = np.zeros(shape, np.float32)
    padded[tuple(map(slice, array.shape))] = array
    return padded


def pad_shares(shares: np.ndarray, shape: Shape, senses: np.ndarray) -> np.ndarray:
    """Pad shares [periods, senses]. The padded periods repeat the last, so that each sums to 1."""
    every_period = shares.take(np.arange(shape.periods), 0, mode="clip")
    return pad_to(every_period, (shape.periods, len(senses)))
