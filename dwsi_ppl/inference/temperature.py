"""The temperature that discounts a use's evidence, from Kish's (1965) design effect.

A model takes a use's words as independent, and they are not: one topic or phrase brings several.
With e the log odds that a word gives its sense, centred within that sense,

    design effect = sum over uses of (sum of e)**2 / sum over uses of (sum of e**2)

That is 1 for independent words. The temperature rises with it, from 1 to the model's own limit.
It applies only to the probabilities that are reported. The shares are drawn without it.
"""

import numpy as np

from dwsi_ppl.arrays import EMPTY
from dwsi_ppl.rules import TemperatureRules

_SAMPLED_USES = 8192


def estimate_temperature(
    limit: float,
    words: np.ndarray,
    probabilities: np.ndarray,
    word_probs: np.ndarray,
    rules: TemperatureRules,
) -> float:
    """The design effect is shrunk towards that of real text, which gives the `limit`."""
    if limit == 1 or len(word_probs) == 1:
        return limit
    # Choosing the sample by its word ids makes it independent of the order of the uses.
    sample = words.sum(1) % (len(words) // _SAMPLED_USES + 1) == 0
    measured = design_effect(words[sample], probabilities[sample], word_probs)
    effect = np.average([measured, rules.usual_effect], weights=[len(words), rules.prior_uses])
    return round(float(np.interp(effect, [1, rules.usual_effect], [1, limit])), 2)


def design_effect(words: np.ndarray, probabilities: np.ndarray, word_probs: np.ndarray) -> float:
    """From word ids [uses, slots], P(sense | use) and P(word | sense)."""
    present, together, apart = words != EMPTY, 0.0, 1e-12
    joint = probabilities.mean(0, dtype=float)[:, None] * word_probs
    for sense, weights in enumerate(probabilities.T.astype(float)):
        elsewhere = joint.sum(0) - joint[sense]
        log_odds = np.log((word_probs[sense] + 1e-12) / (elsewhere + 1e-12))[words] * present
        mean = weights @ log_odds.sum(1) / max(weights @ present.sum(1), 1e-12)
        residuals = log_odds - mean * present
        together += weights @ residuals.sum(1) ** 2
        apart += weights @ (residuals**2).sum(1)
    return together / apart
