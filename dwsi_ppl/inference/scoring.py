"""Running a fitted model on uses.

A fit and a prediction both get the model's answer for a use from `score_uses`. To report it,
`FittedModel.sense_probabilities` then joins components into senses, and tempers the evidence.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import groupby, islice
from operator import itemgetter
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from dwsi_ppl.inference.device.batches import Batched, Job, batch_max, map_first, stack, unstack
from dwsi_ppl.inference.device.exports import exportable
from dwsi_ppl.inference.device.programs import nbytes, run
from dwsi_ppl.inference.fitted import ConjugatePosterior, FittedModel
from dwsi_ppl.inference.padding import BLOCK, AnyArray, Shape
from dwsi_ppl.inference.problem import Problem, map_uses
from dwsi_ppl.inference.structure.plan import Plan
from dwsi_ppl.inference.structure.traces import Trace, distribution, prior_shares, trace_with
from dwsi_ppl.inference.words import guides, token_senses
from dwsi_ppl.models import Data
from dwsi_ppl.models.likelihoods import Urn

_BLOCKS = 4  # A job has this many blocks of uses, and skips those that are all padding.


class Point(NamedTuple):
    """One value of all the model's sites: their `values`, or else a draw from a fitted guide."""

    components: AnyArray  # The mask that the model gets as `data.senses`.
    values: dict[str, Any]
    parameters: dict[str, Any]  # The guide's.
    shares: AnyArray = None  # [periods, components], in place of the share sites
    seed: int = 0
    noise: float = 0.0  # With 0 the guide gives its means, and with 1 a draw.

    @classmethod
    def at_mean(cls, model: FittedModel) -> "Point":
        return cls(model.components, model.values, model.parameters, model.shares)

    def with_values(self, values: dict[str, np.ndarray]) -> "Point":
        """The new `values` keep the padding of the old."""
        padded = {name: np.array(self.values[name]) for name in values}
        for name, value in values.items():
            padded[name][tuple(map(slice, np.shape(value)))] = value
        return self._replace(values=self.values | padded)

    def draw_words(self, conjugate: ConjugatePosterior | None, rng: np.random.Generator) -> "Point":
        """A point whose word sites are drawn from their `conjugate` posterior, or the guide."""
        point = self.with_values(conjugate.sample(rng)) if conjugate else self
        return point._replace(seed=int(rng.integers(2**31)), noise=1.0)


PerUseFunction = Callable[[Plan, Point, Data], Any]  # It returns arrays with a row for each use.


@exportable
class UseScores(NamedTuple):
    probabilities: AnyArray  # [uses, components]
    drawn: AnyArray  # The tokens drawn for each component, if the shares need that.


def score_uses(plan: Plan, point: Point, data: Data) -> UseScores:
    """The model file's own answer: the `sense_probs` of its site `words`."""
    words = distribution(traces_at(plan, point, data)[0]["words"])
    probabilities, drawn = words.sense_probs(data.words), None
    if type(words) is Urn and not plan.collapsed:
        key, probs = jax.random.key(data.words.sum()), words.token_probs(data.words)
        main = probabilities.argmax(-1)
        drawn = token_senses.counts(key, words.mixture, probs, data.present.T, main)
    return UseScores(probabilities, drawn)


def traces_at(plan: Plan, point: Point, data: Data) -> tuple[Trace, Trace]:
    """The traces of the model and of its guide, if it has one. Call this inside a program."""
    model, data = plan.given_shares(point.shares), data._replace(senses=point.components)
    if not point.parameters:
        return trace_with(model, data, point.values), {}
    guide = guides.complete_guide(model, plan.model.guide, data, {})
    key = jax.random.key(point.seed)
    return guides.trace_guided(model, guide, point.parameters, data, key, point.noise)


class Request(NamedTuple):
    """Some uses of one target, and the points at which to run the model on them."""

    points: Sequence[Point]
    uses: Problem
    shape: Shape


def evaluate(function: PerUseFunction, plan: Plan, requests: Sequence[Request]) -> list[Any]:
    """For each request, the results of `function` as arrays [points, uses, ...]."""
    results: dict[int, Any] = {}
    jobs = (
        ((number, *place), job)
        for number, request in enumerate(requests)
        for place, job in _jobs(plan, request)
    )
    program = Batched(_at_points_and_blocks, (function, plan), _nbytes, optimise=False)
    for (number, points, uses), found in program.by_key(jobs):
        if number not in results:
            results[number] = jax.tree.map(partial(_empty_result, requests[number]), found)
        for whole, part in zip(*map(jax.tree.leaves, (results[number], found)), strict=True):
            place, part = whole[points, uses], part.reshape(len(part), -1, *part.shape[3:])
            place[:] = part[: len(place), : place.shape[1]]
    return [results[number] for number in range(len(requests))]


def evaluate_each(
    function: PerUseFunction, plan: Plan, points: Iterable[Point], uses: Problem, shape: Shape
) -> Iterator[Any]:
    """The results at each of a stream of points, of which only a few are in memory at once."""
    points = iter(points)
    while some := list(islice(points, _points_in_a_job(shape))):
        yield from unstack(*evaluate(function, plan, [Request(some, uses, shape)]))


def site_draws(
    plan: Plan, names: Iterable[str], point: Point, seeds: np.ndarray, uses: Problem, shape: Shape
) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """For each seed of the point's guide, the named sites and each period's shares, padded."""
    data = plan.one_use_per_period(uses, shape)
    return run(_site_draws, (plan, tuple(names)), point, seeds, data, optimise=False)


def word_probs(plan: Plan, requests: Sequence[Request]) -> list[np.ndarray]:
    """At each request's first point: [periods or 1, components, vocabulary], padded."""
    jobs = ((r.points[0], plan.one_use_per_period(r.uses, r.shape)) for r in requests)
    tables = Batched(_word_probs, (plan,), optimise=False)(jobs)
    return [table.reshape(-1, *table.shape[-2:]) for table in tables]


def _points_in_a_job(shape: Shape) -> int:
    return int(np.clip(2**17 // shape.vocabulary, 8, 48))


def _jobs(plan: Plan, request: Request) -> Iterator[tuple[tuple[slice, slice], Job]]:
    """Each job takes some of the points and some of the uses. Its key says which."""
    points, uses, shape = request
    block, most_points = int(np.clip(shape.vocabulary // 8, 256, BLOCK)), _points_in_a_job(shape)
    shape = shape._replace(uses=_BLOCKS * block)
    # The points of one guide share its parameters, which are therefore sent only once.
    runs = list(_runs_of_one_guide(points, most_points))
    stacked = [stack([p._replace(parameters={}) for p in points[r]], most_points) for r in runs]
    for first in range(0, len(uses), shape.uses):
        stretch = slice(first, min(first + shape.uses, len(uses)))
        data = plan.data(uses, shape, None, stretch)
        data = map_uses(lambda rows: rows.reshape(_BLOCKS, block, *rows.shape[1:]), data)
        blocks = -(-(stretch.stop - first) // block)
        for some, table in zip(runs, stacked, strict=True):
            parameters = points[some.start].parameters
            yield (some, stretch), (table, parameters, len(points[some]), data, blocks)


def _runs_of_one_guide(points: Sequence[Point], longest: int) -> Iterator[slice]:
    for _, alike in groupby(range(len(points)), lambda n: id(points[n].parameters or None)):
        numbers = list(alike)
        for first in numbers[::longest]:
            yield slice(first, min(first + longest, numbers[-1] + 1))


def _nbytes(points: Point, parameters: Any, _: int, data: Data, __: int) -> int:
    return nbytes((points, parameters, data)) + 4 * points.components.size * data.period.size


def _empty_result(request: Request, like: np.ndarray) -> np.ndarray:
    return np.empty((len(request.points), len(request.uses), *like.shape[3:]), like.dtype)


# The functions from here on are programs.


def _at_points_and_blocks(
    function: PerUseFunction,
    plan: Plan,
    points: Point,
    parameters: dict[str, Array],
    point_count: Array,
    data: Data,
    block_count: Array,
) -> Any:
    def at_point(point: Point) -> Any:
        def at_block(number: Array) -> Any:
            uses = map_uses(itemgetter(number), data)
            return function(plan, point._replace(parameters=parameters), uses)

        return map_first(at_block, batch_max(block_count), jnp.arange(_BLOCKS))

    return map_first(at_point, batch_max(point_count), points)


def _site_draws(plan: Plan, names: tuple[str, ...], point: Point, seeds: Array, data: Data) -> Any:
    def draw(seed: Any) -> tuple[dict[str, Array], Array]:
        trace = traces_at(plan, point._replace(seed=seed), data)[0]
        return {name: trace[name]["value"] for name in names}, prior_shares(trace)

    return map_first(draw, len(seeds), seeds)


def _word_probs(plan: Plan, point: Point, data: Data) -> Array:
    return distribution(traces_at(plan, point, data)[0]["words"]).word_probs
