"""Running a model on blank data, to learn its sites and their axes without computing anything."""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

import jax
import jax.numpy as jnp

from dwsi_ppl.inference.programs import tracing
from dwsi_ppl.inference.supports import traced_at
from dwsi_ppl.inference.traces import Program, Trace
from dwsi_ppl.models import Data

Fact = TypeVar("Fact")
Axis = tuple[str, int] | None  # an axis of the data, and how much longer this one is


class Sizes(NamedTuple):
    """The axes of `Data`. The defaults are of a real target's order, and far enough apart."""

    slot: int
    use: int = 211
    sense: int = 13
    word: int = 4099
    period: int = 83
    feature: int = 0  # of encodings
    dimension: int = 0  # of word vectors


def blank(sizes: Sizes) -> Data:
    """Call this while tracing, where it costs nothing."""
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


def by_period(sizes: Sizes, periods: jax.Array, senses: jax.Array) -> Data:
    """One blank use in each period."""
    data = blank(sizes._replace(use=len(periods), period=len(periods), sense=len(senses)))
    return data._replace(period=jnp.arange(len(periods)), periods=periods, senses=senses)


def learn(program: Program, sizes: Sizes, read: Callable[[Trace, Data], Fact]) -> Fact:
    """What `read` makes of a trace without numbers. It must return none of the trace's arrays."""
    facts = []

    def run() -> None:
        data = blank(sizes)
        facts.append(read(traced_at(program, data, {}), data))

    with tracing():
        jax.eval_shape(run)
    return facts[0]


def site_axes(program: Program, sizes: Sizes) -> dict[str, tuple[Axis, ...]]:
    """For each site, the axis of the data that each of its own grows with."""
    steps = dict(zip(Sizes._fields, (2, 3, 5, 7, 11, 17, 19), strict=True))
    grown = Sizes(*(size and size + steps[name] for name, size in sizes._asdict().items()))
    names = {step: name for name, step in steps.items()}

    def shapes(trace: Trace, _: Data) -> dict[str, tuple[int, ...]]:
        return {name: jnp.shape(site["value"]) for name, site in trace.items()}

    def axis(length: int, longer: int) -> Axis:
        name = names.get(longer - length)
        return None if name is None else (name, length - getattr(sizes, name))

    first, second = learn(program, sizes, shapes), learn(program, grown, shapes)
    return {name: tuple(map(axis, shape, second.get(name, shape))) for name, shape in first.items()}
