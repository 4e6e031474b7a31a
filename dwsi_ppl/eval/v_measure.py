"""V-measure (Rosenberg & Hirschberg 2007), from a confusion table."""

from typing import NamedTuple

import numpy as np
from scipy.special import entr

from dwsi_ppl.eval.matching import accuracy


class VMeasure(NamedTuple):
    v_measure: float
    homogeneity: float
    completeness: float


def v_measure(table: np.ndarray) -> VMeasure:
    """Rows are gold senses. Working from the table keeps the scoring of many draws cheap."""
    margins = table.sum(1), table.sum(0), table
    gold, induced, joint = (float(entr(counts / table.sum()).sum()) for counts in margins)
    information = max(gold + induced - joint, 0.0)
    homogeneity = information / gold if gold else 1.0
    completeness = information / induced if induced else 1.0
    return VMeasure(accuracy(homogeneity, completeness).f1, homogeneity, completeness)
