"""Greedy one-to-one matching of induced to gold senses (Alsulaimani & Moreau 2023), and scores."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

UNPAIRED = -1


class Accuracy(NamedTuple):
    precision: float
    recall: float
    f1: float


def confusion(gold: np.ndarray, induced: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """Uses counted by gold sense (rows) and induced sense (columns)."""
    cells = np.ravel_multi_index((gold, induced), shape)
    return np.bincount(cells, minlength=shape[0] * shape[1]).reshape(shape)


def global_matching(table: np.ndarray) -> np.ndarray:
    """Each row's column, pairing the largest cell first. Ties go to the lowest row, then column."""
    free = table.astype(float)
    pairs = np.full(len(table), UNPAIRED)
    for _ in range(min(table.shape)):
        row, column = np.unravel_index(free.argmax(), free.shape)
        pairs[row] = column
        free[row, :] = free[:, column] = -np.inf
    return pairs


def paired_columns(values: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """The columns of `values` in gold order, with zeros for a gold sense that has no pair."""
    return np.where(pairs == UNPAIRED, 0, values[..., pairs])


def sense_counts(table: np.ndarray, pairs: np.ndarray) -> dict[str, np.ndarray]:
    """Per gold sense: its `uses`, the uses `predicted` as it, and the `correct` ones."""
    paired = paired_columns(table, pairs)
    return {"uses": table.sum(1), "predicted": paired.sum(0), "correct": paired.diagonal()}


def ratio(part: ArrayLike, whole: ArrayLike) -> np.ndarray:
    """`part / whole`, and 0 where there is no whole."""
    return np.asarray(part) / np.where(np.asarray(whole) > 0, whole, np.inf)


def accuracy(precision: ArrayLike, recall: ArrayLike) -> Accuracy:
    p, r = float(np.mean(np.asarray(precision))), float(np.mean(np.asarray(recall)))
    return Accuracy(p, r, float(ratio(2 * p * r, p + r)))


def macro(senses: pd.DataFrame) -> Accuracy:
    """Means over all senses of all targets. F1 is of the two means, not a mean of F1."""
    return accuracy(ratio(senses.correct, senses.predicted), ratio(senses.correct, senses.uses))


def micro(senses: pd.DataFrame) -> Accuracy:
    return macro(senses[["uses", "predicted", "correct"]].sum().to_frame().T)


def sense_f1(senses: pd.DataFrame) -> np.ndarray:
    return ratio(2 * senses.correct, senses.predicted + senses.uses)


def absolute_errors(gold: np.ndarray, probabilities: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """Per use, 1 minus the probability of the sense that is paired with its gold sense."""
    return 1 - paired_columns(probabilities, pairs)[np.arange(len(gold)), gold]


def f1_by_rank(senses: pd.DataFrame) -> dict[str, float]:
    """Mean F1 of each target's smallest (`first`) and largest (`last`) sense, and of `1 of 2`..."""
    ranked = senses.assign(f1=sense_f1(senses)).sort_values("uses", kind="stable")
    targets = ranked.groupby("target")
    ranks = ranked.groupby([targets.f1.transform("size"), targets.cumcount() + 1]).f1.mean()
    return {
        "first": float(targets.f1.first().mean()),
        "last": float(targets.f1.last().mean()),
        **{f"{rank} of {size}": f1 for (size, rank), f1 in zip(ranks.index, ranks, strict=True)},
    }
