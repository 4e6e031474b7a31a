"""Posterior and prior predictive distributions of a fitted model: for scores, and for ArviZ."""

from collections.abc import Iterable, Iterator
from functools import reduce
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array
from numpyro import handlers

from dwsi_ppl.arrays import EMPTY
from dwsi_ppl.inference.device.programs import run
from dwsi_ppl.inference.draws import unpadded
from dwsi_ppl.inference.fitted import FittedModel
from dwsi_ppl.inference.padding import Shape, pad_shares
from dwsi_ppl.inference.problem import Problem, Stream
from dwsi_ppl.inference.scoring import Point, evaluate_each, traces_at
from dwsi_ppl.inference.structure.plan import Plan
from dwsi_ppl.inference.structure.traces import (
    ModelFunction,
    Trace,
    distribution,
    is_per_use,
    latents,
    trace_with,
)
from dwsi_ppl.inference.words.guides import log_ratios
from dwsi_ppl.models import Data

DRAWS = 100  # From the prior, and for a score.


def log_score(plan: Plan, model: FittedModel, uses: Problem, shape: Shape) -> float:
    """The sum over uses of log(mean over posterior draws of P(the use's words | draw))."""
    chains, draws = next((site.shape[:2] for site in model.sites.values()), (1, DRAWS))
    picks = list(np.ndindex(chains, draws))[:: max(chains * draws // DRAWS, 1)]
    picks = picks if model.can_draw_words else picks[:1]
    each = evaluate_each(_log_likelihood, plan, _posterior_points(model, picks, uses), uses, shape)
    total = reduce(np.logaddexp, (per_use.astype(float) for per_use in each))
    return float((total - np.log(len(picks))).sum())


def from_posterior(
    plan: Plan, model: FittedModel, uses: Problem, size: tuple[int, ...]
) -> tuple[np.ndarray, np.ndarray]:
    """For `size` chains and draws: each use's log likelihood, and a draw of each of its words."""
    points, present = _posterior_points(model, np.ndindex(*size), uses), uses.words != EMPTY
    results = evaluate_each(_likelihood_and_words, plan, points, uses, model.shape)
    likelihoods, words = zip(*((per_use, new[present]) for per_use, new in results), strict=True)
    return np.reshape(likelihoods, (*size, -1)), np.reshape(words, (*size, -1))


def from_prior(
    plan: Plan, model: FittedModel, uses: Problem
) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """One chain of draws of the model's `sites`, and of each of the uses' words."""
    mean, components = Point.at_mean(model), np.arange(len(model.membership))
    points = [mean._replace(seed=seed) for seed in range(DRAWS)]
    words = evaluate_each(_prior_words, plan, points, uses, model.shape)
    data = plan.one_use_per_period(uses, model.shape)
    sites = run(_prior_sites, (plan, tuple(model.sites)), mean, data, optimise=False)
    return (
        {name: unpadded(plan, name, sites[name], uses, components)[None] for name in model.sites},
        np.stack([new[uses.words != EMPTY] for new in words])[None],
    )


def _posterior_points(
    model: FittedModel, picks: Iterable[tuple[int, ...]], uses: Problem
) -> Iterator[Point]:
    """For each chain and draw in `picks`: its stored sites, with a new draw of the others."""
    mean, rng = Point.at_mean(model), uses.rng(0, 0, Stream.AFTER_THE_FIT)
    stored = model.word_draws or {n: model.sites[n] for n in model.sites if n in model.values}
    for pick in picks:
        point = mean.draw_words(model.conjugate, rng)
        if model.share_draws is not None:
            shares = pad_shares(model.share_draws[pick], model.shape, model.components)
            point = point._replace(shares=shares)
        yield point.with_values({name: draws[pick] for name, draws in stored.items()})


# The functions from here on run inside programs.


def _log_likelihood(plan: Plan, point: Point, data: Data) -> Array:
    return _of_words(*traces_at(plan, point, data), data)


def _of_words(model: Trace, guide: Trace, data: Data) -> Array:
    """Every word counts once, whatever its weight in the fit, so that this is a probability.

    A site of single uses is drawn from its guide, and is weighted as an importance sample.
    """
    words = distribution(model["words"])
    words.weights = data.present.astype(float)
    return words.log_prob(data.words) + log_ratios(latents(model), guide)[1]


def _likelihood_and_words(plan: Plan, point: Point, data: Data) -> tuple[Array, Array]:
    model, guide = traces_at(plan, point, data)
    shared = {
        name: site["value"]
        for name, site in model.items()
        if not is_per_use(site) and site["type"] in ("sample", "param")
    }
    words = _new_words(plan.given_shares(point.shares), point, data, shared)
    return _of_words(model, guide, data), words


def _prior_words(plan: Plan, point: Point, data: Data) -> Array:
    trace = _prior_trace(plan, point, data)
    shared = {name: trace[name]["value"] for name in plan.shared_sites}
    return _new_words(plan.model.model, point, data, point.parameters | shared)


def _new_words(model: ModelFunction, point: Point, data: Data, shared: dict[str, Array]) -> Array:
    """Any sites of single uses are drawn anew too. Each block of uses gets a key of its own."""
    keys = jax.random.split(jax.random.fold_in(jax.random.key(point.seed), data.words.sum()))
    trace = trace_with(
        handlers.seed(model, keys[0]), data._replace(senses=point.components), shared
    )
    return distribution(trace["words"]).sample(keys[1])


def _prior_trace(plan: Plan, point: Point, data: Data) -> Trace:
    model = handlers.seed(plan.model.model, jax.random.key(point.seed))
    return trace_with(model, data._replace(senses=point.components), point.parameters)


def _prior_sites(plan: Plan, names: tuple[str, ...], point: Point, data: Data) -> dict[str, Array]:
    def draw(seed: Any) -> dict[str, Array]:
        trace = _prior_trace(plan, point._replace(seed=seed), data)
        return {name: trace[name]["value"] for name in names}

    return jax.lax.map(draw, jnp.arange(DRAWS))
