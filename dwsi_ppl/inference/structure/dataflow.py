"""Data-flow analysis: which outputs of a function depend on which inputs, read from its jaxpr.

The analysis follows operations and not numbers, so it sees an edit to one index among thousands.
"""

from collections.abc import Callable, Hashable, Mapping
from typing import Any, NamedTuple

import jax
from jax.extend.core import Literal

_COPIES = ("convert_element_type", "copy")


class Flow(NamedTuple):
    sources: frozenset[Any] = frozenset()
    affine: frozenset[Any] = frozenset()  # The sources x of which this is a * x + b, entrywise.


def flows(
    function: Callable[[dict[Any, Any]], Mapping[Any, Any]], inputs: dict[Any, Any]
) -> dict[Any, Flow]:
    """The flow into each array that `function` returns. It takes and returns flat mappings."""
    closed, outputs = jax.make_jaxpr(function, return_shape=True)(inputs)
    known = {
        variable: Flow(frozenset([name]), frozenset([name]))
        for name, variable in zip(sorted(inputs), closed.jaxpr.invars, strict=True)
    }

    def flow(variable: Any) -> Flow:
        return Flow() if isinstance(variable, Literal) else known.get(variable, Flow())

    for equation in closed.jaxpr.eqns:
        operands = list(map(flow, equation.invars))
        sources = frozenset().union(*(operand.sources for operand in operands))
        affine = (s for s in sources if _keeps_affine(equation.primitive.name, operands, s))
        known |= dict.fromkeys(equation.outvars, Flow(sources, frozenset(affine)))
    return dict(zip(sorted(outputs), map(flow, closed.jaxpr.outvars), strict=True))


def _keeps_affine(primitive: str, operands: list[Flow], source: Hashable) -> bool:
    touched = [operand for operand in operands if source in operand.sources]
    if not all(source in operand.affine for operand in touched):
        return False
    if primitive == "div":
        return source not in operands[1].sources
    return primitive in ("add", *_COPIES) or (primitive == "mul" and len(touched) == 1)
