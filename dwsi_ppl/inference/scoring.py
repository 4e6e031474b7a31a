"""Running a fitted model on uses."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import groupby, islice
from operator import itemgetter
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from dwsi_ppl.inference import gradient, guides
from dwsi_ppl.inference.batches import Batched, Job, first_rows, most, stack, unstack
from dwsi_ppl.inference.exports import returned
from dwsi_ppl.inference.plan import Plan
from dwsi_ppl.inference.problem import BLOCK, Numbers, Problem, Shape, map_uses
from dwsi_ppl.inference.programs import run, size
from dwsi_ppl.inference.traces import Trace, bare, prior_mixture, traced
from dwsi_ppl.models import Data
from dwsi_ppl.models.likelihoods import Urn, over_slots, urn

Program = Callable[[Plan, "Point", Data], Any]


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


class Request(NamedTuple):
    points: Sequence[Point]
    uses: Problem
    shape: Shape


def at_points(program: Program, plan: Plan, requests: Sequence[Request]) -> list[Any]:
    """For each request, the arrays [points, uses, ...] that `program` gives."""
    results: list[Any] = [None] * len(requests)
    jobs = (
        ((number, *place), job)
        for number, request in enumerate(requests)
        for place, job in _jobs(plan, request)
    )
    for (number, points, uses), found in Batched(_blocks, (program, plan), _moved, hasty=True).each(
        jobs
    ):
        if results[number] is None:
            results[number] = jax.tree.map(partial(_room, requests[number]), found)
        for whole, part in zip(*map(jax.tree.leaves, (results[number], found)), strict=True):
            place = whole[points, uses]
            place[:] = part.reshape(len(part), -1, *part.shape[3:])[: len(place), : place.shape[1]]
    return results


def over_uses(
    program: Program, plan: Plan, points: Iterable[Point], uses: Problem, shape: Shape
) -> Iterator[Any]:
    """`at_points` for each of a stream of points."""
    points, at_once = iter(points), _sizes(shape)[0]
    while some := list(islice(points, at_once)):
        yield from unstack(*at_points(program, plan, [Request(some, uses, shape)]))


def _sizes(shape: Shape) -> tuple[int, int, int]:
    """A job's points, blocks, and uses in a block. Large targets have few draws."""
    block = int(np.clip(shape.vocabulary // 8, 256, BLOCK))
    return int(np.clip(2**17 // shape.vocabulary, 8, 48)), 4, block


def _jobs(plan: Plan, request: Request) -> Iterator[tuple[tuple[slice, slice], Job]]:
    (points, uses, shape), (at_once, blocks, block) = request, _sizes(request.shape)
    shape = shape._replace(uses=blocks * block)
    by_period = uses.period_frequency(shape) if plan.model.guide else None
    runs = list(_runs(points, at_once))
    stacked = [stack([p._replace(parameters={}) for p in points[own]], at_once) for own in runs]
    for first in range(0, len(uses), shape.uses):
        stretch = slice(first, min(first + shape.uses, len(uses)))
        data = uses.data(shape, None, stretch)._replace(period_frequency=by_period)
        data = map_uses(lambda rows: rows.reshape(blocks, block, *rows.shape[1:]), data)
        filled = -(-(stretch.stop - first) // block)
        for own, some in zip(runs, stacked, strict=True):
            yield (
                (own, stretch),
                (some, points[own.start].parameters, len(points[own]), data, filled),
            )


def _runs(points: Sequence[Point], longest: int) -> Iterator[slice]:
    """Neighbours that are draws from one guide, or from none."""
    for _, alike in groupby(range(len(points)), lambda n: id(points[n].parameters or None)):
        numbers = list(alike)
        for first in numbers[::longest]:
            yield slice(first, min(first + longest, numbers[-1] + 1))


def _moved(points: Point, parameters: Any, _: int, data: Data, __: int) -> int:
    return size((points, parameters, data)) + 4 * points.senses.size * data.period.size


def _room(request: Request, like: np.ndarray) -> np.ndarray:
    return np.empty((len(request.points), len(request.uses), *like.shape[3:]), like.dtype)


def _blocks(
    program: Program,
    plan: Plan,
    points: Point,
    parameters: dict[str, Array],
    count: Array,
    data: Data,
    filled: Array,
) -> Any:
    def at(point: Point) -> Any:
        def block(number: Array) -> Any:
            uses = map_uses(itemgetter(number), data)
            return program(plan, point._replace(parameters=parameters), uses)

        return first_rows(block, most(filled), jnp.arange(len(data.words)))

    return first_rows(at, most(count), points)


def outcome(plan: Plan, point: Point, data: Data) -> Outcome:
    words, present = bare(traces(plan, point, data)[0]["words"]["fn"]), data.present.T
    whole = occurs = None
    if not plan.has_period_shares:
        evidence = over_slots(present[..., None] * words.token_log_probs(data.words))
        whole = jax.nn.softmax(jnp.where(words.data.allowed, evidence, -jnp.inf))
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
    return run(_at_periods, (plan, tuple(names)), point, seeds, data, hasty=True)


def word_probs(plan: Plan, requests: Sequence[Request]) -> list[np.ndarray]:
    """At each request's first point: [periods or 1, senses, vocabulary], padded."""
    jobs = ((points[0], by_period(plan, uses, shape)) for points, uses, shape in requests)
    tables = Batched(_word_probs, (plan,), hasty=True)(jobs)
    return [table.reshape(-1, *table.shape[-2:]) for table in tables]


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
