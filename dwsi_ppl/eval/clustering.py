"""V-measure (Rosenberg & Hirschberg 2007) and the adjusted Rand index (Hubert & Arabie 1985).

    homogeneity = I(gold; induced) / H(gold),    completeness = I(gold; induced) / H(induced)
    ARI = (pairs that share both senses − chance) / (mean of pairs that share each − chance)

V is the harmonic mean of the first two. All come from a confusion table, with gold senses as rows,
which keeps the scoring of many draws cheap. scikit-learn would need the labels.
"""

import numpy as np
from scipy.special import comb, entr

from dwsi_ppl.eval.matching import accuracy, ratio

SCORES = "v_measure", "homogeneity", "completeness", "adjusted_rand"
BCUBED = "bcubed_precision", "bcubed_recall", "bcubed_f1"


def clustering_scores(table: np.ndarray) -> dict[str, float]:
    margins = table.sum(1), table.sum(0), table
    gold, induced, joint = (float(entr(counts / table.sum()).sum()) for counts in margins)
    information = max(gold + induced - joint, 0.0)
    homogeneity = information / gold if gold else 1.0
    completeness = information / induced if induced else 1.0
    scores = accuracy(homogeneity, completeness).f1, homogeneity, completeness, _rand(table)
    return dict(zip(SCORES, scores, strict=True)) | bcubed(table)


def bcubed(table: np.ndarray) -> dict[str, float]:
    """BCubed (Bagga & Baldwin 1998). Precision is the mean over uses of the part of a use's induced
    sense that has its gold sense, and recall is the reverse."""
    parts = (ratio(np.square(table).sum(axis), table.sum(axis)) for axis in (0, 1))
    return dict(zip(BCUBED, accuracy(*(part.sum() / table.sum() for part in parts)), strict=True))


def _rand(table: np.ndarray) -> float:
    margins = table.sum(1), table.sum(0), table, table.sum()
    gold, induced, both, pairs = (float(np.sum(comb(counts, 2))) for counts in margins)
    if gold == induced == both:
        return 1.0
    chance = gold * induced / pairs
    return (both - chance) / ((gold + induced) / 2 - chance)
