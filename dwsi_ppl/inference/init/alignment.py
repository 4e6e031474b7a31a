"""Giving another restart's senses the labels of the best restart."""

import numpy as np

_AGREED = 0.95  # of the uses that either of two restarts gives a sense, for every sense


def certain(labels: np.ndarray, senses: int) -> np.ndarray:
    """Labels as probabilities. A label of -1 gives a row of zeros."""
    return np.eye(senses + 1, senses, dtype=np.float32)[labels]


def align(own: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """A restart's probabilities [uses, its senses] over the senses of `reference`.

    Each sense joins the reference sense that it overlaps most. Where the restart lumps several
    reference senses together, it says nothing of their boundary, and takes the reference's.
    """
    overlap = own.T @ reference
    member = (overlap == overlap.max(1, keepdims=True)) & (own.sum(0)[:, None] > 0)
    member[overlap.argmax(0), np.arange(reference.shape[1])] = True
    links, weights = member.astype(np.float32), reference + np.float32(1e-9)
    return (own / (weights @ links.T).clip(1e-12)) @ links * weights


def matching(own: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """For each sense of `reference`, its counterpart among as many of a restart's own."""
    from scipy.optimize import linear_sum_assignment  # slow to import

    return linear_sum_assignment(np.nan_to_num(reference.T @ own), maximize=True)[1]


def forerunners(restarts: np.ndarray) -> list[int]:
    """For each of the aligned [restarts, uses, senses], the first that it agrees with."""
    wins, firsts = certain(restarts.argmax(-1), restarts.shape[-1]) > 0, [0]

    def agree(one: int, other: int) -> bool:
        both, either = wins[one] & wins[other], wins[one] | wins[other]
        return (both.sum(0) >= _AGREED * either.sum(0)).all()

    for number in range(1, len(wins)):
        firsts.append(next(first for first in [*firsts, number] if agree(first, number)))
    return firsts


def agreement(labels: np.ndarray) -> np.ndarray:
    """For each restart's labels [restarts, uses], how like the others' they are.

    That is the mean cosine of the tables that say which pairs of uses share a sense.
    """
    own = [certain(row, row.max() + 1) for row in labels]
    pairs = np.array([[np.square(a.T @ b, dtype=float).sum() for a in own] for b in own])
    return (pairs / np.sqrt(np.outer(pairs.diagonal(), pairs.diagonal()))).mean(1)
