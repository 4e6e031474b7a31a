"""How far the word sites' posterior is from its approximation, for PSIS."""

from itertools import tee

import numpy as np

from dwsi_ppl.inference import chains, conjugate, gradient, predictor, starts
from dwsi_ppl.inference.conjugate import Words
from dwsi_ppl.inference.plan import Plan
from dwsi_ppl.inference.predictive import Saved
from dwsi_ppl.inference.predictor import Point
from dwsi_ppl.inference.problem import BLOCK, Problem, Shape

DRAWS, MOST_USES = 40, 4 * BLOCK  # each draw is a pass over all uses


def log_ratios(plan: Plan, saved: Saved, problem: Problem, seed: int) -> np.ndarray | None:
    """[draws]: the model's density over the approximation's, given the mean shares.

    The problem's encodings must be whitened as they were for the fit.
    """
    uses, mean = problem.take(starts.training_order(plan, problem, seed)), Point(**saved["point"])
    words = Words(**saved["conjugate"]) if "conjugate" in saved else None
    if len(uses) > MOST_USES or not (words or mean.parameters):
        return None
    if words:
        priors = conjugate.read(plan, [uses], len(mean.senses))[0].priors
    else:
        uses = gradient.split(uses, plan.model.options)[0]
    points, again = tee(chains.draws(mean, words, problem.rng(seed, 0, 6), DRAWS))
    results = predictor.over_uses(predictor.log_ratio, plan, points, uses, Shape(**saved["shape"]))
    return np.array(
        [
            per_use.sum(dtype=float)
            + (words.log_prior_ratio(priors, point.values) if words else shared[0])
            for point, (shared, per_use) in zip(again, results, strict=True)
        ]
    )
