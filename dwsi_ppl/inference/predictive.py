"""Posterior and prior predictive distributions of a fitted model: for scores, and for ArviZ."""

from collections.abc import Iterable, Iterator
from functools import reduce
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array
from numpyro import handlers
from numpyro.distributions import Delta, Unit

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
    Site,
    Trace,
    distribution,
    is_per_use,
    latents,
    log_terms,
    samples,
    trace_with,
)
from dwsi_ppl.inference.structure.unconstrained import at_unconstrained
from dwsi_ppl.inference.words.guides import log_ratios
from dwsi_ppl.models import Data
from dwsi_ppl.models.likelihoods import Urn

DRAWS = 100  # From the prior, and for a score.
BySite = dict[str, np.ndarray]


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
) -> tuple[BySite, BySite]:
    """For `size` chains and draws: the log likelihood of each observed site, and a new value."""
    points = _posterior_points(model, np.ndindex(*size), uses)
    results = evaluate_each(_likelihoods_and_replicates, plan, points, uses, model.shape)
    flat = ((likelihoods, _by_token(new, uses)) for likelihoods, new in results)
    likelihoods, replicates = jax.tree.map(lambda *x: np.reshape(x, (*size, *x[0].shape)), *flat)
    *_, more_likelihoods, more_replicates = _shared_observations(plan, model, uses, model.sites)
    return likelihoods | more_likelihoods, replicates | more_replicates


def from_prior(plan: Plan, model: FittedModel, uses: Problem) -> tuple[BySite, BySite]:
    """One chain of draws of the model's `sites`, and of its observed sites."""
    mean, components = Point.at_mean(model), np.arange(len(model.membership))
    points = [mean._replace(seed=seed) for seed in range(DRAWS)]
    replicates = evaluate_each(_prior_replicates, plan, points, uses, model.shape)
    data = plan.one_use_per_period(uses, model.shape)
    padded = run(_prior_sites, (plan, tuple(model.sites)), mean, data, optimise=False)
    sites = {n: unpadded(plan, n, padded[n], uses, components)[None] for n in model.sites}
    of_uses = jax.tree.map(lambda *x: np.stack(x)[None], *(_by_token(r, uses) for r in replicates))
    return sites, of_uses | _shared_observations(plan, model, uses, sites)[2]


def observations(plan: Plan, model: FittedModel, uses: Problem) -> BySite:
    (of_uses,) = evaluate_each(_observations, plan, [Point.at_mean(model)], uses, model.shape)
    return _by_token(of_uses, uses) | _shared_observations(plan, model, uses, model.sites)[0]


def _by_token(sites: BySite, uses: Problem) -> BySite:
    return sites | {"words": sites["words"][uses.words != EMPTY]}


def _shared_observations(
    plan: Plan, model: FittedModel, uses: Problem, sites: BySite
) -> tuple[BySite, BySite, BySite]:
    """Of the observed sites outside the plate: their values, log likelihoods and new values."""
    latent = {name: sites[name] for name in plan.shared_sites if name in sites}
    parents = dict(plan.roles.parents)
    names = tuple(n for n in plan.shared_observations if latent.keys() >= {*parents[n]} and latent)
    if not names:
        return {}, {}, {}
    whole = uses.parent or uses
    data = plan.data(whole, whole.unpadded_shape, np.ones(len(model.membership), bool))
    return run(_at_each_draw, (plan, names), latent, data, optimise=False)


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
    return _of_words(*traces_at(plan, point, data), data, point.seed)


def _of_words(model: Trace, guide: Trace, data: Data, seed: Array | int) -> Array:
    """Every word counts once, whatever its weight in the fit, so that this is a probability.

    A site of single uses is drawn from its guide, and is weighted as an importance sample.
    """
    words = distribution(model["words"])
    if isinstance(words, Urn):
        return words.sampled_log_prob(jax.random.key(seed), data.words)
    words.weights = data.present.astype(float)
    return words.log_prob(data.words) + log_ratios(latents(model), guide)[1]


def _observed(trace: Trace, with_factors: bool = False) -> Trace:
    """The observed sites of single uses. The words are scored given any encodings."""
    kinds = Delta if with_factors else Delta | Unit
    return {
        name: site
        for name, site in samples(trace).items()
        if site["is_observed"] and is_per_use(site) and name != "encodings"
        if not isinstance(distribution(site), kinds)
    }


def _uses_first(site: Site, array: Array) -> Array:
    return jnp.moveaxis(array, len(site["fn"].batch_shape) - 1, 0)


def _observations(plan: Plan, point: Point, data: Data) -> dict[str, Array]:
    sites = _observed(traces_at(plan, point, data)[0])
    return {
        n: _uses_first(s, jnp.broadcast_to(s["value"], s["fn"].shape())) for n, s in sites.items()
    }


def _likelihoods_and_replicates(plan: Plan, point: Point, data: Data) -> tuple[dict, dict]:
    model, guide = traces_at(plan, point, data)
    shared = {
        name: site["value"]
        for name, site in model.items()
        if not is_per_use(site) and site["type"] in ("sample", "param")
    }
    likelihoods = {n: _uses_first(s, log_terms(s)) for n, s in _observed(model, True).items()}
    # All draws share an urn's random numbers, or leave-one-out would take their noise for doubt.
    likelihoods["words"] = _of_words(model, guide, data, seed=0)
    return likelihoods, _replicates(plan.given_shares(point.shares), point, data, shared)


def _prior_replicates(plan: Plan, point: Point, data: Data) -> dict[str, Array]:
    trace = _prior_trace(plan, point, data)
    shared = {name: trace[name]["value"] for name in plan.shared_sites}
    return _replicates(plan.model.model, point, data, point.parameters | shared)


def _replicates(
    model: ModelFunction, point: Point, data: Data, shared: dict[str, Array]
) -> dict[str, Array]:
    """Any sites of single uses are drawn anew too. Each block of uses gets a key of its own."""
    key = jax.random.fold_in(jax.random.key(point.seed), data.words.sum())
    trace = trace_with(handlers.seed(model, key), data._replace(senses=point.components), shared)
    return {
        name: _uses_first(site, site["fn"].sample(jax.random.fold_in(key, number)))
        for number, (name, site) in enumerate(_observed(trace).items(), 1000)
    }


def _at_each_draw(plan: Plan, names: tuple[str, ...], sites: dict[str, Array], data: Data) -> tuple:
    def at(draw: dict[str, Array], key: Array) -> tuple[dict, dict, dict]:
        trace = trace_with(at_unconstrained(plan.model.model, {}), data, draw)
        keys = dict(zip(names, jax.random.split(key, len(names)), strict=True))
        return (
            {name: jnp.asarray(trace[name]["value"]) for name in names},
            {name: log_terms(trace[name]) for name in names},
            {name: trace[name]["fn"].sample(keys[name]) for name in names},
        )

    keys = jax.random.split(jax.random.key(0), next(iter(sites.values())).shape[:2])
    values, *drawn = jax.vmap(jax.vmap(at))(sites, keys)
    return jax.tree.map(lambda rows: rows[0, 0], values), *drawn


def _prior_trace(plan: Plan, point: Point, data: Data) -> Trace:
    model = handlers.seed(plan.model.model, jax.random.key(point.seed))
    return trace_with(model, data._replace(senses=point.components), point.parameters)


def _prior_sites(plan: Plan, names: tuple[str, ...], point: Point, data: Data) -> dict[str, Array]:
    def draw(seed: Any) -> dict[str, Array]:
        trace = _prior_trace(plan, point._replace(seed=seed), data)
        return {name: trace[name]["value"] for name in names}

    return jax.lax.map(draw, jnp.arange(DRAWS))
