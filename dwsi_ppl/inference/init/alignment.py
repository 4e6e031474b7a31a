"""Undoing label switching, so that all of a target's chains number their senses alike."""

from typing import NamedTuple

import numpy as np

from dwsi_ppl.arrays import one_hot

_ALIKE = 0.95  # Two restarts are alike if every sense has this Jaccard overlap in both.


class Partitions(NamedTuple):
    """Each restart's own division of the first uses into senses. The best restart comes first."""

    labels: np.ndarray  # [restarts, first uses], or NO_LABEL
    senses: np.ndarray  # [restarts]: how many each has
    subsenses: np.ndarray | None = None  # [first uses]: the best restart's branches below the cut
    order: np.ndarray | None = None  # If the uses were reordered: where each one was before.

    def aligned(self) -> np.ndarray:
        """[restarts, first uses, senses]: as probabilities of the best restart's senses."""
        best, *others = map(one_hot, self.labels, self.senses)
        return np.stack([best, *(align(other, best) for other in others)])


def align(restart: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """A restart's probabilities [uses, its senses], as probabilities of the reference's senses.

    Each of its senses joins the reference sense that it overlaps most. Where it lumps several
    reference senses together, it says nothing of their boundary, and takes the reference's.
    """
    overlap = restart.T @ reference
    is_linked = (overlap == overlap.max(1, keepdims=True)) & (restart.sum(0)[:, None] > 0)
    is_linked[overlap.argmax(0), np.arange(reference.shape[1])] = True
    links, weights = is_linked.astype(np.float32), reference + np.float32(1e-9)
    return (restart / (weights @ links.T).clip(1e-12)) @ links * weights


def matching(restart: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """For each sense of the reference, its counterpart in a restart with as many senses."""
    from scipy.optimize import linear_sum_assignment  # It is slow to import.

    return linear_sum_assignment(np.nan_to_num(reference.T @ restart), maximize=True)[1]


def first_alike(restarts: np.ndarray) -> list[int]:
    """For each of the aligned [restarts, uses, senses], the first restart that is alike."""
    wins, firsts = one_hot(restarts.argmax(-1), restarts.shape[-1]) > 0, [0]

    def are_alike(one: int, other: int) -> bool:
        both, either = wins[one] & wins[other], wins[one] | wins[other]
        return (both.sum(0) >= _ALIKE * either.sum(0)).all()

    for number in range(1, len(wins)):
        firsts.append(next(first for first in [*firsts, number] if are_alike(first, number)))
    return firsts


def agreement(labels: np.ndarray) -> np.ndarray:
    """How like the others each restart's labels [restarts, uses] are.

    That is the mean cosine between the matrices that say which pairs of uses share a sense.
    """
    tables = [one_hot(row, row.max() + 1) for row in labels]
    pairs = np.array([[np.square(a.T @ b, dtype=float).sum() for a in tables] for b in tables])
    return (pairs / np.sqrt(np.outer(pairs.diagonal(), pairs.diagonal()))).mean(1)
