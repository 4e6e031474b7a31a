"""A score's 90% interval: the score, plus or minus 1.645 of its bootstrap standard errors.

The uses are resampled within each gold sense, and keep their induced senses. So the interval says
how the same fit would score on other uses of those senses. The bootstrap's own percentiles would
not do, since resampling biases some scores, such as the V-measure of a small target.
"""

from collections.abc import Sequence
from statistics import NormalDist

import numpy as np
import pandas as pd

from dwsi_ppl.eval.scores import Columns, Gold, pooled, score_senses, sense_table

_RESAMPLES = 40


def scores(gold: Gold, probabilities: np.ndarray) -> list[Columns]:
    """One target's rows, in each resample."""
    rng, by_sense = np.random.default_rng([*gold.target.encode()]), np.argsort(gold.senses)
    sizes = np.bincount(gold.senses)
    firsts = sizes.cumsum() - sizes

    def resampled() -> Columns:
        rows = by_sense[firsts[gold.senses] + rng.integers(sizes[gold.senses])]
        years = None if gold.years is None else gold.years[rows]
        return score_senses(gold._replace(years=years), probabilities[rows])

    return [resampled() for _ in range(_RESAMPLES)]


def intervals(
    reported: dict[str, float], targets: Sequence[list[Columns]]
) -> dict[str, list[float]]:
    """From each target's `scores`. An interval ends where its score's range does."""
    errors = pd.DataFrame(pooled(sense_table(rows)) for rows in zip(*targets, strict=True)).std()
    errors = NormalDist().inv_cdf(0.95) * errors.reindex([*reported]).fillna(0)

    def around(name: str, score: float) -> list[float]:
        lowest = -1 if name.startswith("adjusted_rand") else 0
        highest = np.inf if name == "emergence_mae" else max(score, 1)
        return np.clip([score - errors[name], score + errors[name]], lowest, highest).tolist()

    return {name: around(name, score) for name, score in reported.items()}
