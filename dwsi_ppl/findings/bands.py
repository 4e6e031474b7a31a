"""Shares by period for a model that has none of its own, because its uses mix senses.

A period's share is then the part of its uses that have the sense as their main one. The mean of
the uses' proportions would not do: their prior pulls each towards the overall share.
"""

import numpy as np

from dwsi_ppl.arrays import normalised
from dwsi_ppl.inference import evidence

_STEPS = 6  # of expectation-maximisation, for each draw


def share_draws(
    whole: np.ndarray,
    period: np.ndarray,
    periods: int,
    documents: np.ndarray | None,
    draws: int,
    rng: np.random.Generator,
) -> np.ndarray:
    """[draws, periods, senses], by a Bayesian bootstrap of each period's uses.

    `whole` [uses, senses] is the likelihood of each use if all its words had one sense. The prior
    is worth one use, spread over the senses.
    """
    senses = whole.shape[1]
    overall = np.tile(whole.mean(0), (periods, 1))
    probabilities = normalised(whole * overall[0])
    weights = evidence.independence(probabilities, documents)
    cells = evidence.of_one_sense(probabilities, overall, period, weights)
    sizes = rng.standard_gamma(cells.weights[:, None], (periods, draws, cells.weights.shape[1]))
    prior = rng.standard_gamma(1 / senses, (periods, draws, senses))
    shares = cells.reference[:, None]
    for _ in range(_STEPS):
        pull = (sizes / (shares @ cells.odds).clip(1e-30)) @ cells.odds.swapaxes(1, 2)
        shares = normalised(shares * pull + prior)
    return shares.swapaxes(0, 1).astype(np.float32)
