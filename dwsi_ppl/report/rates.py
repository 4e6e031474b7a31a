"""Uses per million words of the corpus."""

import numpy as np
import polars as pl

from dwsi_ppl.arrays import sums
from dwsi_ppl.findings.target import Target


def rates(target: Target, corpus_size: pl.DataFrame) -> np.ndarray:
    """[senses, periods], or NaN where the corpus has no words."""
    first, width, size, _ = target.periods
    if first is not None:
        corpus_size = corpus_size.filter(pl.col("time").is_between(first, first + width * size - 1))
    period = target.periods.of(corpus_size["time"].fill_null(0).to_numpy())
    words = np.bincount(period, corpus_size["words"].to_numpy(), size)
    uses = sums(target.period, target.senses.probabilities, size).T
    return 1e6 * uses / np.where(words > 0, words, np.nan)
