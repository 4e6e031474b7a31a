"""The posterior density of a model's share sites, as a function of two unconstrained vectors.

    log p(scalars, paths | uses) = the model's log prior + log Jacobian + log likelihood of `Cells`

The `scalars` are the sites with at most one number for each sense, such as a stick or a start. The
`paths` are all the others, such as a walk with a number for each period and sense.
"""

from functools import cache
from math import prod
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float
from numpyro.distributions import constraints

from dwsi_ppl.inference.padding import AnyArray
from dwsi_ppl.inference.shares.likelihood import Cells
from dwsi_ppl.inference.shares.strata import Design
from dwsi_ppl.inference.structure.plan import Plan
from dwsi_ppl.inference.structure.probes import Axis, ProbeSizes, probe, sizes_of, with_blanks
from dwsi_ppl.inference.structure.traces import (
    Trace,
    distribution,
    is_per_use,
    log_terms,
    prior_shares,
)
from dwsi_ppl.inference.structure.unconstrained import log_jacobian, trace_at, unconstrained_shape
from dwsi_ppl.models import Data
from dwsi_ppl.models.distributions import TINY

Shapes = tuple[tuple[str, tuple[int, ...]], ...]  # The name and shape of each site in a vector.


class Layout(NamedTuple):
    """Where each share site lies in the two vectors, at one padded shape."""

    plan: Plan
    scalars: Shapes
    paths: Shapes
    separable: frozenset[str]  # In these sites a padded sense bears on nothing.
    shiftable: frozenset[str]  # These have an unbounded number for each sense.

    def moves(self, senses: np.ndarray) -> np.ndarray:
        """[updates, scalars] for `slices.step`, given the mask of the `senses`.

        Shares are normalised, so the uses often fix only the differences between a site's senses.
        One at a time, those could hardly move. So such a site also moves as a whole.
        """
        each, first, moves = np.eye(length(self.scalars), dtype=bool), 0, []
        for name, shape in self.scalars:
            rows, first = each[first : first + prod(shape)], first + prod(shape)
            moves += [*(rows & senses[:, None] if name in self.separable else rows)]
            moves += [rows[senses].any(0)] if name in self.shiftable else []
        moves.sort(key=lambda move: not move.any())
        return np.array(moves, bool).reshape(len(moves), len(each))


def layout(plan: Plan, design: Design) -> Layout:
    return _layout(plan, sizes_of(design.fields, plan.sizes))


@cache
def _layout(plan: Plan, sizes: ProbeSizes) -> Layout:
    def read(trace: Trace, _: Data) -> Layout:
        shapes = [(name, unconstrained_shape(trace[name])) for name in plan.roles.shares]
        scalars = tuple(pair for pair in shapes if is_scalar(plan, pair[0]))
        separable = frozenset(
            name
            for name, shape in shapes
            if shape == (sizes.sense,) and name in plan.roles.roots
            if not distribution(trace[name]).event_shape
        )
        shiftable = frozenset(
            name
            for name, shape in scalars
            if shape == (sizes.sense,) and plan.axes[name] == (Axis("sense"),)
            if distribution(trace[name]).support in (constraints.real, constraints.positive)
        )
        paths = tuple(pair for pair in shapes if pair not in scalars)
        return Layout(plan, scalars, paths, separable, shiftable)

    return probe(plan.model.model, sizes, read)


def is_scalar(plan: Plan, site: str) -> bool:
    """A discrete site of any size is too, since only slice updates can move it."""
    return [axis.name for axis in plan.axes[site]] in ([], ["sense"]) or site in plan.roles.discrete


def length(shapes: Shapes) -> int:
    return sum(prod(shape) for _, shape in shapes)


class Density:
    """It lives inside one program."""

    def __init__(self, layout: Layout, design: Design) -> None:
        self.layout, self.design = layout, design
        # These are jitted only so that the model is traced once for each.
        self.log_prior, self.log_shares = jax.jit(self._log_prior), jax.jit(self._log_shares)
        self.log_posterior = jax.jit(self._log_posterior)

    @property
    def senses(self) -> Array:
        return self.design.fields["senses"]

    def _log_prior(self, scalars: Array, paths: Array) -> Array:
        return self._log_prior_in(*self._trace(scalars, paths))

    def _log_shares(self, scalars: Array, paths: Array) -> Float[Array, "strata senses"]:
        return jnp.log(prior_shares(self._trace(scalars, paths)[0]) + TINY)

    def _log_posterior(self, scalars: Array, paths: Array, cells: Cells) -> Array:
        """Up to a constant. Here the `cells` have the strata as their last axis."""
        trace, free = self._trace(scalars, paths)
        shares = prior_shares(trace).T

        def in_cells(table: AnyArray) -> AnyArray:
            return sum(table[sense] * cells.odds[sense] for sense in range(len(table)))

        if self.layout.plan.mixed:
            # An urn's terms are large and nearly cancel, so float32 can hold only their change.
            before = in_cells(cells.reference.T) + cells.offset[:, None] + TINY
            logs = jnp.log1p((in_cells(shares - cells.reference.T) / before).clip(1e-7 - 1))
        else:
            logs = jnp.log(in_cells(shares) + TINY)
        return self._log_prior_in(trace, free) + (cells.weights * logs).sum()

    def values(self, scalars: Array, paths: Array) -> tuple[dict[str, Array], Array]:
        """The values of the sites, and the shares [strata, senses] that follow from them."""
        trace, roles = self._trace(scalars, paths)[0], self.layout.plan.roles
        return {n: trace[n]["value"] for n in (*roles.shares, *roles.derived)}, prior_shares(trace)

    def _trace(self, scalars: Array, paths: Array) -> tuple[Trace, dict[str, Array]]:
        plan = self.layout.plan
        free = unpack(scalars, self.layout.scalars) | unpack(paths, self.layout.paths)
        data = with_blanks(self.design.fields, plan.sizes)
        return trace_at(plan.model.model, data, free), free

    def _log_prior_in(self, trace: Trace, free: dict[str, Array]) -> Array:
        """It includes any further observations, which count for each use of their stratum."""
        total, sizes = jnp.zeros(()) + log_jacobian(trace, free), self.design.sizes
        for site in (trace[name] for name in self.layout.plan.roles.share_densities):
            terms = log_terms(site)
            total += (jnp.where(sizes > 0, sizes * terms, 0) if is_per_use(site) else terms).sum()
        return total


def unpack(vector: Array, shapes: Shapes) -> dict[str, Array]:
    ends = np.cumsum([prod(shape) for _, shape in shapes], dtype=int)
    return {
        name: vector[end - prod(shape) : end].reshape(shape)
        for (name, shape), end in zip(shapes, ends, strict=True)
    }
