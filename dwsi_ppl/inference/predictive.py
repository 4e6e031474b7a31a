"""A saved posterior at work on uses: their likelihood, and words drawn in place of theirs."""

from collections.abc import Iterable, Iterator
from functools import reduce
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array
from numpyro import handlers

from dwsi_ppl.inference import chains, gradient, predictor
from dwsi_ppl.inference.conjugate import Words
from dwsi_ppl.inference.plan import Plan
from dwsi_ppl.inference.posterior import trimmed
from dwsi_ppl.inference.predictor import Point
from dwsi_ppl.inference.problem import Problem, Shape, padded_shares
from dwsi_ppl.inference.programs import run
from dwsi_ppl.inference.traces import Program, Trace, bare, is_per_use, latents, traced
from dwsi_ppl.models import Data

DRAWS = 100  # from the prior, and for a score
Saved = dict[str, Any]  # a posterior's `predictor`
Sites = dict[str, np.ndarray]


def has_draws(saved: Saved) -> bool:
    """Format 1 kept only the means of conjugate sites."""
    return "mixture" in saved or bool(saved["point"]["parameters"])


def log_score(plan: Plan, saved: Saved, sites: Sites, uses: Problem, shape: Shape) -> float:
    """The sum over uses of the log posterior predictive probability of their words."""
    mixture = saved.get("mixture")
    size = (1, DRAWS) if mixture is None else mixture.shape[:2]
    picks = list(np.ndindex(*size))[:: max(size[0] * size[1] // DRAWS, 1)]
    points = _points(saved, sites, picks if has_draws(saved) else picks[:1], uses)
    each = predictor.over_uses(_log_likelihood, plan, points, uses, shape)
    total = reduce(np.logaddexp, (own.astype(float) for own in each))
    return float((total - np.log(len(picks) if has_draws(saved) else 1)).sum())


def from_posterior(
    plan: Plan, saved: Saved, sites: Sites, uses: Problem, size: tuple[int, ...]
) -> tuple[np.ndarray, np.ndarray]:
    """For `size` chains and draws: each use's log likelihood, and a draw of each known word."""
    points, present = _points(saved, sites, np.ndindex(*size), uses), uses.words >= 0
    results = predictor.over_uses(_replicated, plan, points, uses, Shape(**saved["shape"]))
    likelihoods, words = zip(*((own, drawn[present]) for own, drawn in results), strict=True)
    return np.reshape(likelihoods, (*size, -1)), np.reshape(words, (*size, -1))


def from_prior(
    plan: Plan, saved: Saved, names: Iterable[str], uses: Problem
) -> tuple[Sites, np.ndarray]:
    """One chain of draws of the named sites, and of each known word."""
    point, shape = Point(**saved["point"]), Shape(**saved["shape"])
    points = [point._replace(seed=seed) for seed in range(DRAWS)]
    words = predictor.over_uses(_prior_words, plan, points, uses, shape)
    data, order = predictor.by_period(plan, uses, shape), np.arange(point.senses.sum())
    sites = run(_prior_sites, (plan, tuple(names)), point, data, hasty=True)
    return (
        {name: trimmed(plan, name, sites[name], uses, order)[None] for name in names},
        np.stack([drawn[uses.words >= 0] for drawn in words])[None],
    )


def _points(
    saved: Saved, sites: Sites, picks: Iterable[tuple[int, ...]], uses: Problem
) -> Iterator[Point]:
    """Each chain and draw of the share sites, with a draw of the word sites."""
    mean, shape, rng = Point(**saved["point"]), Shape(**saved["shape"]), uses.rng(0, 0, 8)
    words = Words(**saved["conjugate"]) if "conjugate" in saved else None
    for pick in picks:
        (point,) = chains.draws(mean, words, rng, 1)
        if saved.get("mixture") is not None:
            point = point._replace(shares=padded_shares(saved["mixture"][pick], shape, mean.senses))
        kept = saved.get("word_draws") or {n: sites[n] for n in mean.values.keys() & sites.keys()}
        values = chains.padded_like(mean.values, {name: own[pick] for name, own in kept.items()})
        yield point._replace(values=point.values | values)


def _log_likelihood(plan: Plan, point: Point, data: Data) -> Array:
    return _of_words(*predictor.traces(plan, point, data), data)


def _of_words(model: Trace, guide: Trace, data: Data) -> Array:
    """Every word counts once, whatever its weight in the fit, so that this is a probability.

    A site of single uses is drawn from its guide, and pays for that as in an importance sample.
    """
    words = bare(model["words"]["fn"])
    words.weights = data.present.astype(float)
    return words.log_prob(data.words) + gradient.log_ratios(latents(model), guide)[1]


def _replicated(plan: Plan, point: Point, data: Data) -> tuple[Array, Array]:
    model, guide = predictor.traces(plan, point, data)
    shared = {
        n: site["value"]
        for n, site in model.items()
        if not is_per_use(site) and site["type"] in ("sample", "param")
    }
    return _of_words(model, guide, data), _words(plan.holding(point.shares), point, data, shared)


def _prior_words(plan: Plan, point: Point, data: Data) -> Array:
    trace = _prior(plan, point, data)
    shared = {name: trace[name]["value"] for name in plan.shared}
    return _words(plan.model.model, point, data, point.parameters | shared)


def _words(model: Program, point: Point, data: Data, shared: dict[str, Array]) -> Array:
    """New words for the uses, whose own latent sites are drawn anew too."""
    keys = jax.random.split(jax.random.fold_in(jax.random.key(point.seed), data.words.sum()))
    trace = traced(handlers.seed(model, keys[0]), data._replace(senses=point.senses), shared)
    return bare(trace["words"]["fn"]).sample(keys[1])


def _prior(plan: Plan, point: Point, data: Data) -> Trace:
    model = handlers.seed(plan.model.model, jax.random.key(point.seed))
    return traced(model, data._replace(senses=point.senses), point.parameters)


def _prior_sites(plan: Plan, names: tuple[str, ...], point: Point, data: Data) -> dict[str, Array]:
    def draw(seed: Any) -> dict[str, Array]:
        trace = _prior(plan, point._replace(seed=seed), data)
        return {name: trace[name]["value"] for name in names}

    return jax.lax.map(draw, jnp.arange(DRAWS))
