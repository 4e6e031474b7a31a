"""Running a user's model on a target's real data, for what its graph alone cannot show.

That is whether its numbers make sense where a fit starts, and whether it treats all senses alike.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array
from numpyro.distributions import constraints

from dwsi_ppl.errors import InputError
from dwsi_ppl.inference.device.exports import exportable
from dwsi_ppl.inference.device.programs import run
from dwsi_ppl.inference.problem import Problem
from dwsi_ppl.inference.structure.plan import Plan
from dwsi_ppl.inference.structure.probes import Axis
from dwsi_ppl.inference.structure.traces import (
    Site,
    Trace,
    distribution,
    log_terms,
    prior_shares,
    samples,
    trace_with,
)
from dwsi_ppl.inference.structure.unconstrained import (
    at_unconstrained,
    trace_at,
    unconstrained_shape,
)
from dwsi_ppl.models import Data

_USES, _SENSES, _POINTS = 64, 6, 4
_TOLERANCE = 1e-2  # This is for sums that should be 1, and for log densities that should agree.


@exportable
class Inspection(NamedTuple):
    """The first two are at the start of a fit. The others are the worst at some random points."""

    has_no_density: dict[str, Array]  # By site.
    is_invalid: dict[str, dict[str, Array]]  # By site and parameter.
    sums: dict[str, Array]  # Of the shares, and of the words' probabilities.
    shares_differ: Array  # Whether swapping senses changes the prior of the shares,
    words_differ: Array  # and that of the words.


def inspect(plan: Plan, problem: Problem) -> Inspection:
    shape = problem.shape._replace(uses=_USES)
    spread_out = problem.take(np.linspace(0, len(problem) - 1, _USES, dtype=int))
    data = plan.data(spread_out, shape, np.ones(_SENSES, bool))._replace(labels=None)
    return run(_inspect, (plan,), data, optimise=False)


def check(plan: Plan, problem: Problem) -> None:
    """Raises for a model that no method could fit, with the site and the cause."""
    found = inspect(plan, problem)
    for name, parents in plan.roles.parents:
        if not found.has_no_density[name]:
            continue
        invalid = [part for part, is_invalid in found.is_invalid[name].items() if is_invalid]
        cause = f"an impossible '{invalid[0]}'" if invalid else "a density that is not a number"
        advice = (
            f". It depends on {', '.join(map(repr, parents))}: a site that serves as a scale or "
            "a rate needs a prior on positive numbers, such as HalfNormal"
        )
        raise InputError(
            f"the site '{name}' has {cause} where the fit starts{advice * bool(parents)}"
        )
    for name, total in found.sums.items():
        if not abs(total - 1) < _TOLERANCE:
            raise InputError(
                f"the site 'words' is given {name} that sum to {total:.3g}, and not to 1. "
                "Normalise them over the real entries, as softmax(logits, where) does"
            )


def _inspect(plan: Plan, data: Data) -> Inspection:
    start = trace_at(plan.model.model, data, {})
    order = jnp.roll(jnp.arange(_SENSES), 1)  # No sense keeps its place.

    def at_point(key: Array) -> tuple:
        keys = jax.random.split(key, len(plan.shared_sites))
        free = {
            name: 1.5 * jax.random.normal(key, unconstrained_shape(start[name]))
            for name, key in zip(plan.shared_sites, keys, strict=True)
        }
        moved = {name: _reordered(plan.axes[name], x, order) for name, x in free.items()}
        one, other = (_with_even_sticks(plan, data, point) for point in (free, moved))
        return _sums(plan, one, data), *_differences(plan, one, other, order)

    sums, shares, words = jax.lax.map(at_point, jax.random.split(jax.random.key(0), _POINTS))
    return Inspection(
        {name: ~(log_terms(site) < jnp.inf).all() for name, site in samples(start).items()},
        {name: _invalid_parameters(site) for name, site in samples(start).items()},
        jax.tree.map(lambda totals: totals.ravel()[jnp.nanargmax(jnp.abs(totals - 1))], sums),
        shares.any(),
        words.any(),
    )


def _with_even_sticks(plan: Plan, data: Data, free: dict[str, Array]) -> Trace:
    """Sticks always favour the earlier senses, and so suit the order by size that a fit has."""
    model = plan.model.model
    if plan.axes.get("sticks") == (Axis("sense"),):
        even = 1 / (_SENSES + 1e-5 - jnp.arange(_SENSES))
        return trace_with(at_unconstrained(model, free), data, {"sticks": even})
    return trace_at(model, data, free)


def _reordered(axes: tuple[Axis, ...], array: Array, order: Array) -> Array:
    for number, (axis, length) in enumerate(zip(axes, array.shape, strict=False)):
        if axis == Axis("sense") and length == len(order):
            array = array.take(order, number)
    return array


def _differences(plan: Plan, one: Trace, other: Trace, order: Array) -> tuple[Array, Array]:
    """Whether the `other` trace is no mere reordering: in the shares, and in the words."""

    def differ(first: Array, second: Array) -> Array:
        return (jnp.abs(first - second) > _TOLERANCE + 1e-5 * jnp.abs(first)).any()

    def site_differs(name: str) -> Array:
        value = _reordered(plan.axes[name], jnp.asarray(one[name]["value"], float), order)
        densities = (log_terms(trace[name]).sum() for trace in (one, other))
        return differ(*densities) | differ(value, other[name]["value"])

    in_shares = differ(*(jnp.log(t) for t in (prior_shares(one)[:, order], prior_shares(other))))
    first, second = (distribution(trace["words"]).word_probs for trace in (one, other))
    in_words = differ(jnp.log(first[..., order, :]), jnp.log(second))
    for name in sorted(samples(one).keys() - {"sticks", "proportions", "words", "encodings"}):
        if name in plan.roles.share_densities:
            in_shares |= site_differs(name)
        else:
            in_words |= site_differs(name)
    return in_shares, in_words


def _sums(plan: Plan, trace: Trace, data: Data) -> dict[str, Array]:
    """An urn's concentration may have any sum."""
    words = distribution(trace["words"])
    of_words = words.word_probs.sum(-1, where=data.vocabulary)
    if plan.words_drift:
        of_words = of_words[data.period]
    sums = {"word probabilities": of_words}
    return sums if plan.has_urn else sums | {"shares": prior_shares(trace).sum(-1)}


def _invalid_parameters(site: Site) -> dict[str, Array]:
    prior = distribution(site)
    given = {name: getattr(prior, name, None) for name in prior.arg_constraints}
    return {
        name: ~jnp.all(prior.arg_constraints[name](value))
        for name, value in given.items()
        if value is not None and not constraints.is_dependent(prior.arg_constraints[name])
    }
