"""Running a model on blank data, to learn its sites and their axes without computing anything."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypeVar

import jax
import jax.numpy as jnp

from dwsi_ppl.inference.device.programs import tracing
from dwsi_ppl.inference.structure.traces import ModelFunction, Trace
from dwsi_ppl.inference.structure.unconstrained import trace_at
from dwsi_ppl.models import Data

Fact = TypeVar("Fact")
# Each axis is lengthened by its own prime, to see which axes of a site grow with it.
_PRIMES = {"slot": 2, "use": 3, "sense": 5, "word": 7, "period": 11}
_PRIMES |= {"feature": 17, "dimension": 19, "document": 23}
_AXIS_OF_FIELD = {"period": "use", "periods": "period", "senses": "sense", "documents": "document"}
_AXIS_OF_FIELD |= dict.fromkeys(("vocabulary", "frequency", "word_codes"), "word")


class ProbeSizes(NamedTuple):
    """The lengths of the axes of `Data`. No two defaults are near, so no two axes are confused."""

    slot: int
    use: int = 211
    sense: int = 13
    word: int = 4099
    period: int = 83
    feature: int = 0  # Of the encodings. With 0 there are none.
    dimension: int = 0  # Of the word vectors, likewise.
    document: int = 149
    covariates: tuple[str, ...] = ()  # The names of those that the model reads.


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
        years=jnp.arange(sizes.period, dtype=float),
        period_length=jnp.ones(()),
        # Whole numbers serve as indices too.
        covariates={name: jnp.zeros(sizes.use, jnp.int32) for name in sizes.covariates},
        document=jnp.zeros(sizes.use, jnp.int32),
        documents=jnp.ones(sizes.document, bool),
        word_codes=jnp.zeros(sizes.word, jnp.uint32),
    )


def sizes_of(fields: Mapping[str, Any], others: ProbeSizes) -> ProbeSizes:
    """The lengths that these fields of `Data` have, and the `others` for the remaining axes."""
    known = {axis: len(fields[name]) for name, axis in _AXIS_OF_FIELD.items() if name in fields}
    return others._replace(**known)  # type: ignore[arg-type]


def with_blanks(fields: Mapping[str, Any], sizes: ProbeSizes) -> Data:
    """`Data` that has these fields, and is otherwise blank."""
    return blank_data(sizes_of(fields, sizes))._replace(**fields)


def fields_read(run: Callable[[Data], Any], sizes: ProbeSizes) -> tuple[set[str], tuple[str, ...]]:
    """The fields of `Data` that `run` asks for, and the names of the covariates among them."""
    fields: set[str] = set()
    covariates: dict[str, None] = {}

    class Watched(Data):
        def __getattribute__(self, name: str) -> Any:
            fields.add(name)
            return super().__getattribute__(name)

        def __getattr__(self, name: str) -> Any:
            raise AttributeError(
                f"data has no field '{name}'. A column of the input is data.covariates['{name}']"
            )

    class AnyCovariate(dict):
        def __missing__(self, name: str) -> jax.Array:
            covariates[name] = None
            return jnp.zeros(sizes.use, jnp.int32)

    with tracing():
        jax.eval_shape(lambda: run(Watched(*blank_data(sizes)._replace(covariates=AnyCovariate()))))
    return fields, tuple(covariates)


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
    """For each site, the axes of the data that its own axes grow with."""
    lengths = {name: getattr(sizes, name) for name in _PRIMES}
    longer = sizes._replace(**{name: n + _PRIMES[name] for name, n in lengths.items() if n})
    names = {prime: name for name, prime in _PRIMES.items()}

    def shapes(trace: Trace, _: Data) -> dict[str, tuple[int, ...]]:
        return {name: jnp.shape(site["value"]) for name, site in trace.items()}

    def axis(before: int, after: int) -> Axis:
        name = names.get(after - before)
        return Axis(name, before - getattr(sizes, name) if name else 0)

    first, second = probe(model, sizes, shapes), probe(model, longer, shapes)
    return {name: tuple(map(axis, shape, second.get(name, shape))) for name, shape in first.items()}
