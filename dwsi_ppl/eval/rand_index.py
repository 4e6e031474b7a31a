"""The adjusted Rand index (Hubert & Arabie 1985), from a confusion table."""

import numpy as np
from scipy.special import comb


def adjusted_rand(table: np.ndarray) -> float:
    """How often two uses share both a gold sense and an induced one, beyond chance."""
    margins = table.sum(1), table.sum(0), table, table.sum()
    gold, induced, both, pairs = (float(np.sum(comb(counts, 2))) for counts in margins)
    if gold == induced == both:
        return 1.0
    chance = gold * induced / pairs
    return (both - chance) / ((gold + induced) / 2 - chance)
