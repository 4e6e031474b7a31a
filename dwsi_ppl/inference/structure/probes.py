"""Running a model on blank data, to learn its sites and their axes without computing anything."""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

import jax
import jax.numpy as jnp

from dwsi_ppl.inference.device.programs import tracing
from dwsi_ppl.inference.structure.traces import ModelFunction, Trace
from dwsi_ppl.inference.structure.unconstrained import trace_at
from dwsi_ppl.models import Data

Fact = TypeVar("Fact")


class ProbeSizes(NamedTuple):
    """The lengths of the axes of `Data`. No two defaults are near, so no two axes are confused."""

    slot: int
    use: int = 211
    sense: int = 13
    word: int = 4099
    period: int = 83
    feature: int = 0  # Of the encodings. With 0 there are none.
    dimension: int = 0  # Of the word vectors, likewise.


class Axis(NamedTuple):
    """An axis of a site. `name` is the axis of the data that it grows with, if there is one."""

    name: str | None
    extra: int = 0  # How much longer it is. The steps between periods have -1.


def blank_data(sizes: ProbeSizes) -> Data:
    """Call this only while tracing, where it costs nothing."""
    tokens = sizes.use, sizes.slot
    return Data(
        words=jnp.zeros(tokens, jnp.int32),
        present=jnp.ones(tokens, bool),
        period=jnp.zeros(sizes.use, jnp.int32),
        distance=jnp.arange(sizes.slot) % (sizes.slot // 2) + 1,
        senses=jnp.ones(sizes.sense, bool),
        vocabulary=jnp.ones(sizes.word, bool),
        periods=jnp.ones(sizes.period, bool),
        frequency=jnp.full(sizes.word, 1 / sizes.word),
        period_frequency=jnp.full((sizes.period, sizes.word), 1 / sizes.word),
        vectors=jnp.zeros((sizes.word, sizes.dimension)) if sizes.dimension else None,
        encodings=jnp.zeros((sizes.use, sizes.feature)) if sizes.feature else None,
        encoded=jnp.ones(sizes.use, bool) if sizes.feature else None,
    )


def blank_periods(sizes: ProbeSizes, periods: jax.Array, senses: jax.Array) -> Data:
    """One blank use in each period, under these masks."""
    data = blank_data(sizes._replace(use=len(periods), period=len(periods), sense=len(senses)))
    return data._replace(period=jnp.arange(len(periods)), periods=periods, senses=senses)


def probe(model: ModelFunction, sizes: ProbeSizes, read: Callable[[Trace, Data], Fact]) -> Fact:
    """What `read` makes of a trace that has shapes and no numbers. It must return no array."""
    facts = []

    def run() -> None:
        data = blank_data(sizes)
        facts.append(read(trace_at(model, data, {}), data))

    with tracing():
        jax.eval_shape(run)
    return facts[0]


def site_axes(model: ModelFunction, sizes: ProbeSizes) -> dict[str, tuple[Axis, ...]]:
    """Each axis of the data is lengthened by its own prime, and a site's axes show which moved."""
    primes = dict(zip(ProbeSizes._fields, (2, 3, 5, 7, 11, 17, 19), strict=True))
    longer = ProbeSizes(*(n + primes[name] if n else 0 for name, n in sizes._asdict().items()))
    names = {prime: name for name, prime in primes.items()}

    def shapes(trace: Trace, _: Data) -> dict[str, tuple[int, ...]]:
        return {name: jnp.shape(site["value"]) for name, site in trace.items()}

    def axis(before: int, after: int) -> Axis:
        name = names.get(after - before)
        return Axis(name, before - getattr(sizes, name) if name else 0)

    first, second = probe(model, sizes, shapes), probe(model, longer, shapes)
    return {name: tuple(map(axis, shape, second.get(name, shape))) for name, shape in first.items()}
