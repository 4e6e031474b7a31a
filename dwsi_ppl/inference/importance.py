"""Importance ratios of the word sites, for the PSIS diagnostic k-hat (Yao et al. 2018).

log ratio = log p(uses, word sites | mean shares) - log q(word sites),    word sites ~ q
"""

from itertools import tee

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from dwsi_ppl.inference.fitted import ConjugatePosterior, FittedModel
from dwsi_ppl.inference.init.initialisation import training_rows
from dwsi_ppl.inference.padding import BLOCK
from dwsi_ppl.inference.problem import Problem, Stream
from dwsi_ppl.inference.scoring import Point, evaluate_each, traces_at
from dwsi_ppl.inference.structure.plan import Plan
from dwsi_ppl.inference.words import gradient, guides
from dwsi_ppl.inference.words.priors import Priors, read_priors
from dwsi_ppl.models import Data
from dwsi_ppl.settings import Settings

DRAWS, MOST_USES = 40, 4 * BLOCK  # Each draw is a pass over all the uses.


def log_ratios(
    plan: Plan, model: FittedModel, problem: Problem, settings: Settings
) -> np.ndarray | None:
    """[draws], or None if the target is too large or the word sites have no approximation q."""
    uses = problem.take(training_rows(plan, problem, settings)).whitened(model.whitening)
    if len(uses) > MOST_USES or plan.method == "gibbs" or not (model.conjugate or model.parameters):
        return None
    if model.conjugate:
        (priors,) = read_priors(plan, [uses], len(model.components))
    else:
        uses, _ = gradient.train_and_validation(uses, plan.model.options)

    rng, mean = problem.rng(settings.seed, 0, Stream.IMPORTANCE), Point.at_mean(model)
    points, same_points = tee(mean.draw_words(model.conjugate, rng) for _ in range(DRAWS))
    results, ratios = evaluate_each(_log_ratio, plan, points, uses, model.shape), []
    for point, (shared, per_use) in zip(same_points, results, strict=True):
        of_sites = (
            _conjugate_ratio(model.conjugate, priors, point) if model.conjugate else shared[0]
        )
        ratios.append(per_use.sum(dtype=float) + of_sites)
    return np.array(ratios)


def _log_ratio(plan: Plan, point: Point, data: Data) -> tuple[Array, Array]:
    """The shared sites' part, repeated for each use, and each use's own."""
    shared, per_use = guides.log_ratios(*traces_at(plan, point, data))
    return jnp.broadcast_to(shared, per_use.shape), per_use


def _conjugate_ratio(posterior: ConjugatePosterior, priors: Priors, point: Point) -> float:
    """log prior - log q at the point, up to a constant, in the precision that many words need."""
    senses, vocabulary = posterior.concentration.shape
    counts = posterior.concentration - priors.smoothing[:vocabulary, :senses].T
    logs = np.log(point.values["word_probs"][:senses, :vocabulary] + np.float32(1e-30))
    ratio = -(counts * logs).sum(dtype=float)
    if posterior.centres is not None:
        centres, (mean, deviation) = point.values["centres"][:senses], posterior.centres
        in_prior = (centres - priors.centre_mean.T[:senses]) / priors.centre_spread.T[:senses]
        ratio += (np.square((centres - mean) / deviation) - np.square(in_prior)).sum() / 2
    return float(ratio)
