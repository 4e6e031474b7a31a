"""Running a fitted model on uses."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from dwsi_ppl.inference import gradient, guides
from dwsi_ppl.inference.exports import returned
from dwsi_ppl.inference.plan import Plan
from dwsi_ppl.inference.problem import BLOCK, Numbers, Problem, Shape
from dwsi_ppl.inference.programs import run
from dwsi_ppl.inference.traces import Trace, bare, prior_mixture, traced
from dwsi_ppl.models import Data
from dwsi_ppl.models.likelihoods import Urn, over_slots, urn

_SHARED = ("vocabulary", "frequency", "period_frequency", "vectors")


class Point(NamedTuple):
    """Where to run a model: at the sites' `values`, or else at a draw from a fitted guide."""

    senses: Numbers
    values: dict[str, Any]
    parameters: dict[str, Any]
    seed: int = 0
    noise: float = 0.0  # 0 for the guide's means, 1 for a draw
    shares: Numbers = None  # [periods, senses], in place of the share sites


@returned
class Outcome(NamedTuple):
    probabilities: Numbers  # [uses, senses]
    whole: Numbers  # the same if each use had one sense, and all were as common; None if it has
    occurs: Numbers  # the probability that a use has the sense at all; None without an urn


def traces(plan: Plan, point: Point, data: Data) -> tuple[Trace, Trace]:
    """Of the model and of the guide. Call this inside a program."""
    model, data = plan.holding(point.shares), data._replace(senses=point.senses)
    if not point.parameters:
        return traced(model, data, point.values), {}
    guide = guides.completed(model, plan.model.guide, data, {})
    key = jax.random.key(point.seed)
    return gradient.run_guided(model, guide, point.parameters, data, key, point.noise)


def over_uses(
    program: Callable[[Plan, Point, Data], Any],
    plan: Plan,
    points: Iterable[Point],
    uses: Problem,
    shape: Shape,
) -> Iterator[Any]:
    """For each point, the arrays [uses, ...] that `program` gives a block of uses at a time."""
    shape = shape._replace(uses=1024 if len(uses) <= 2048 and shape.vocabulary <= BLOCK else BLOCK)
    whole = gradient.model_data(plan.model, uses, shape, None)
    shared = jax.device_put({name: getattr(whole, name) for name in _SHARED})
    blocks = [
        jax.device_put(uses.data(shape, None, slice(first, first + shape.uses))._replace(**shared))
        for first in range(0, len(uses), shape.uses)
    ]
    for point in points:
        rows = [run(program, (plan,), point, block) for block in blocks]
        yield jax.tree.map(lambda *parts: np.concatenate(parts)[: len(uses)], *rows)


def outcome(plan: Plan, point: Point, data: Data) -> Outcome:
    words, present = bare(traces(plan, point, data)[0]["words"]["fn"]), data.present.T
    whole = occurs = None
    if not plan.has_period_shares:
        evidence = over_slots(present[..., None] * words.token_log_probs(data.words))
        whole = jax.nn.softmax(jnp.where(point.senses, evidence, -jnp.inf))
    if type(words) is Urn and not plan.collapsed:
        occurs = 1 - (1 - urn(words.mixture, words.token_probs(data.words), present)[0]).prod(0)
    return Outcome(words.sense_probs(data.words), whole, occurs)


def log_ratio(plan: Plan, point: Point, data: Data) -> tuple[Array, Array]:
    """The model's log density less the guide's: the shared part, repeated, and each use's."""
    shared, per_use = gradient.log_ratios(*traces(plan, point, data))
    return jnp.broadcast_to(shared, per_use.shape), per_use


def at_periods(
    plan: Plan,
    names: Iterable[str],
    point: Point,
    seeds: np.ndarray,
    problem: Problem,
    shape: Shape,
) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """For each seed of the point's guide, the named sites and each period's mixture."""
    data = by_period(plan, problem, shape)
    return jax.device_get(run(_at_periods, (plan, tuple(names)), point, seeds, data))


def word_probs(plan: Plan, point: Point, problem: Problem, shape: Shape) -> np.ndarray:
    """[periods or 1, senses, vocabulary], padded."""
    table = np.asarray(run(_word_probs, (plan,), point, by_period(plan, problem, shape)))
    return table.reshape(-1, *table.shape[-2:])


def by_period(plan: Plan, problem: Problem, shape: Shape) -> Data:
    frequency = problem.period_frequency(shape) if plan.model.guide else None
    return problem.by_period(shape, None)._replace(period_frequency=frequency)


def _at_periods(plan: Plan, names: tuple[str, ...], point: Point, seeds: Array, data: Data) -> Any:
    def draw(seed: Any) -> tuple[dict[str, Array], Array]:
        trace = traces(plan, point._replace(seed=seed), data)[0]
        return {name: trace[name]["value"] for name in names}, prior_mixture(trace)

    return jax.lax.map(draw, seeds)


def _word_probs(plan: Plan, point: Point, data: Data) -> Array:
    return bare(traces(plan, point, data)[0]["words"]["fn"]).word_probs
