"""The scores of one target's induced senses, from plain arrays.

`gold` has a label of any kind for each use. `induced` is either labels [uses] or floating-point
probabilities [uses, senses]. With a further first axis of draws, a score is an array [draws].
"""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from dwsi_ppl.errors import InputError
from dwsi_ppl.eval.scores import Gold, pooled, score_senses, sense_table


def score_all(
    gold: ArrayLike, induced: ArrayLike, years: ArrayLike | None = None
) -> dict[str, Any]:
    """Every score of `dwsi evaluate`. Those of emergence and of curves need each use's year."""
    senses, names = pd.factorize(np.asarray(gold, object), sort=True)
    probabilities = _as_probabilities(np.asarray(induced), len(senses))
    labelled = senses >= 0  # A use whose gold label is None or NaN is left out.
    if not labelled.any():
        raise InputError("no use has a gold label")
    dates = None if years is None else np.asarray(years, int)[labelled]
    truth, draws = Gold("", names, senses[labelled], dates), probabilities.shape[:-2]
    each = pd.DataFrame(
        pooled(sense_table([score_senses(truth, probabilities[draw][labelled])]))
        for draw in np.ndindex(draws)
    )
    # For one target, the mean and the median over targets are both the score itself.
    return {
        name.removesuffix("_mean"): each[name].to_numpy().reshape(draws)[()]
        for name in map(str, each)
        if not name.endswith("_median")
    }


def v_measure(gold: ArrayLike, induced: ArrayLike) -> Any:
    """The harmonic mean of homogeneity and completeness."""
    return score_all(gold, induced)["v_measure"]


def adjusted_rand(gold: ArrayLike, induced: ArrayLike) -> Any:
    """Agreement on pairs of uses: 0 by chance, and 1 for the gold senses."""
    return score_all(gold, induced)["adjusted_rand"]


def bcubed_f1(gold: ArrayLike, induced: ArrayLike) -> Any:
    """The harmonic mean of BCubed precision and recall."""
    return score_all(gold, induced)["bcubed_f1"]


def macro_f1(gold: ArrayLike, induced: ArrayLike) -> Any:
    """From the mean precision and recall of the gold senses, after greedy matching."""
    return score_all(gold, induced)["macro_f1"]


def micro_f1(gold: ArrayLike, induced: ArrayLike) -> Any:
    """From the pooled counts of all gold senses, after greedy matching."""
    return score_all(gold, induced)["micro_f1"]


def interval(draws: ArrayLike, probability: float = 0.9) -> np.ndarray:
    """The low end, the median and the high end of an equal-tailed interval, over the first axis."""
    return np.quantile(np.asarray(draws), [0.5 - probability / 2, 0.5, 0.5 + probability / 2], 0)


def _as_probabilities(induced: np.ndarray, uses: int) -> np.ndarray:
    if induced.dtype.kind == "f" and induced.shape[-2:-1] == (uses,):
        return induced.astype(np.float32)
    if induced.shape[-1:] != (uses,):
        raise InputError(
            f"there are {uses} gold labels, so the induced senses must be labels [..., {uses}] or "
            f"probabilities [..., {uses}, senses], and not of the shape {list(induced.shape)}"
        )
    names, labels = np.unique(induced, return_inverse=True)
    return np.eye(len(names), dtype=np.float32)[labels.reshape(induced.shape)]
