"""The model's own density of its share sites, as a function of two flat vectors.

Sites with at most a number for each sense are `few`, and the others, such as a walk, are `many`.
"""

from dataclasses import dataclass
from functools import cache, partial
from math import prod
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from dwsi_ppl.inference import quick
from dwsi_ppl.inference.evidence import Evidence
from dwsi_ppl.inference.plan import Plan
from dwsi_ppl.inference.probes import by_period, learn
from dwsi_ppl.inference.supports import free_shape, log_jacobian, traced_at
from dwsi_ppl.inference.traces import Trace, bare, log_terms, prior_mixture
from dwsi_ppl.models import Data
from dwsi_ppl.models.distributions import TINY

Shapes = tuple[tuple[str, tuple[int, ...]], ...]


class Layout(NamedTuple):
    """Where each share site lies in the two vectors, at one padded shape."""

    plan: Plan
    few: Shapes
    many: Shapes
    separable: frozenset[str]  # sites whose padded senses bear on nothing, and so need no update

    def live(self, senses: np.ndarray) -> np.ndarray:
        """Which of the `few` numbers need updates."""
        parts = (senses if n in self.separable else np.ones(prod(s), bool) for n, s in self.few)
        return np.concatenate([np.zeros(0, bool), *parts])


@cache
def layout(plan: Plan, periods: int, senses: int) -> Layout:
    def is_few(name: str) -> bool:
        return [axis and axis[0] for axis in plan.axes[name]] in ([], ["sense"])

    def read(trace: Trace, _: Data) -> Layout:
        shapes = [(name, free_shape(trace[name])) for name in plan.roles.shares]
        separable = frozenset(
            name
            for name, shape in shapes
            if shape == (senses,) and name in plan.roles.rootless
            if not bare(trace[name]["fn"]).event_shape
        )
        few = tuple(pair for pair in shapes if is_few(pair[0]))
        return Layout(plan, few, tuple(pair for pair in shapes if pair not in few), separable)

    return learn(plan.model.model, plan.sizes._replace(period=periods, sense=senses), read)


def size(shapes: Shapes) -> int:
    return sum(prod(shape) for _, shape in shapes)


@partial(
    jax.tree_util.register_dataclass, data_fields=["periods", "senses"], meta_fields=["layout"]
)
@dataclass(frozen=True)
class Density:
    """Its methods are jitted only so that the model is traced once for each."""

    layout: Layout
    periods: Array
    senses: Array

    @jax.jit
    def log_prior(self, few: Array, many: Array) -> Array:
        return self._log_prior(*self._run(few, many))

    @jax.jit
    def log_mixture(self, few: Array, many: Array) -> Float[Array, "periods senses"]:
        return quick.log(prior_mixture(self._run(few, many)[0]) + TINY)

    @jax.jit
    def log_posterior(self, few: Array, many: Array, evidence: Evidence) -> Array:
        """`evidence` has its periods last here, along which the sums then run."""
        trace, free = self._run(few, many)
        mixture = prior_mixture(trace).T
        fit = sum(mixture[sense] * evidence.odds[sense] for sense in range(len(mixture)))
        terms = evidence.weights * quick.log(fit + evidence.offset[:, None] + TINY)
        return self._log_prior(trace, free) + terms.sum()

    def values(self, few: Array, many: Array) -> tuple[dict[str, Array], Array]:
        """The sites, and the mixture that they give each period."""
        trace, roles = self._run(few, many)[0], self.layout.plan.roles
        return {n: trace[n]["value"] for n in (*roles.shares, *roles.derived)}, prior_mixture(trace)

    def _run(self, few: Array, many: Array) -> tuple[Trace, dict[str, Array]]:
        plan, free = self.layout.plan, _split(few, self.layout.few) | _split(many, self.layout.many)
        data = by_period(plan.sizes, self.periods, self.senses)
        return traced_at(plan.model.model, data, free), free

    def _log_prior(self, trace: Trace, free: dict[str, Array]) -> Array:
        total = jnp.zeros(())
        total += sum(log_terms(trace[n]).sum() for n in self.layout.plan.roles.share_densities)
        return total + sum(log_jacobian(trace[n], free[n], trace[n]["value"]) for n in free)


def _split(vector: Array, shapes: Shapes) -> dict[str, Array]:
    ends = np.cumsum([prod(shape) for _, shape in shapes], dtype=int)
    return {
        name: vector[end - prod(shape) : end].reshape(shape)
        for (name, shape), end in zip(shapes, ends, strict=True)
    }
