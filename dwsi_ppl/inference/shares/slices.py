"""Slice sampling (Neal 2003), one number at a time, on the quantiles of a pseudo-target g.

    Draw a height under p(x) / g(x). Then draw the quantile G(x') uniformly from (0, 1), and shrink
    that bracket towards G(x) until p(x') / g(x') is above the height.

This needs no gradient and no step size. So it crosses the flat stretches and the jumps that a start
or an end gives the density, on which Hamiltonian steps stall.
"""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from dwsi_ppl.inference.device.exports import exportable
from dwsi_ppl.inference.padding import AnyArray

TRIES = 24  # By then a bracket has shrunk to nothing.


@exportable
class PseudoTarget(NamedTuple):
    """A Student t with two degrees of freedom for each number. A poor one costs only time."""

    middle: AnyArray
    scale: AnyArray

    @classmethod
    def wide(cls, middle: AnyArray) -> "PseudoTarget":
        return cls(middle, 0 * middle + 2)

    @classmethod
    def like(cls, draws: Float[Array, "chains draws numbers"], kept: Array) -> "PseudoTarget":
        """With the moments of the `kept` draws."""
        where = kept[:, None]
        return cls(draws.mean((0, 1), where=where), draws.std((0, 1), where=where).clip(0.25))

    def at_quantile(self, index: Array, quantile: Array) -> Array:
        standard = (2 * quantile - 1) / jnp.sqrt(2 * quantile * (1 - quantile))
        return self.middle[index] + self.scale[index] * standard

    def cdf(self, index: Array, value: Array) -> Array:
        standard = (value - self.middle[index]) / self.scale[index]
        return 0.5 + standard / (2 * jnp.sqrt(2 + standard**2))

    def log_density(self, index: Array, value: Array) -> Array:
        return -1.5 * jnp.log(2 + ((value - self.middle[index]) / self.scale[index]) ** 2)


class _SliceLoop(NamedTuple):
    position: Array
    log_density: Array
    updated: Array  # How many of the updates are done.
    tries: Array
    low: Array  # The bracket.
    high: Array


def uniforms(key: Array, shape: tuple[int, ...]) -> Array:
    """Uniform draws that are neither 0 nor 1."""
    return jax.random.uniform(key, shape, minval=1e-7)


def step(
    noise: Float[Array, "updates tries+1"],
    log_density: Callable[[Array], Array],
    position: Float[Array, "numbers"],
    pseudo: PseudoTarget,
    moves: Bool[Array, "updates numbers"] | None = None,
) -> Array:
    """Update each number in turn, given `uniforms` as `noise`. Or else make these `moves`.

    A move updates the first number that it marks, and shifts the rest alike. Empty ones are last.

    It is one flat loop over all tries of all numbers, so vmapped chains each go at their own pace.
    """
    moves = jnp.eye(len(position), dtype=bool) if moves is None else moves
    order, count = moves.argmax(1), moves.any(1).sum()

    def attempt(loop: _SliceLoop) -> _SliceLoop:
        """While `updated` is -1, this only evaluates the density where the chain stands."""
        index, draws, has_begun = order[loop.updated], noise[loop.updated], loop.updated >= 0
        quantile = loop.low + (loop.high - loop.low) * draws[loop.tries]
        old = loop.position[index]
        new = jnp.where(has_begun, pseudo.at_quantile(index, quantile), old)
        proposal = jnp.where(moves[loop.updated], loop.position - old + new, loop.position)
        density = log_density(proposal)
        log_ratio = density - loop.log_density
        log_ratio += pseudo.log_density(index, old) - pseudo.log_density(index, new)
        in_slice = (jnp.isfinite(log_ratio) & (log_ratio > jnp.log(draws[TRIES]))) | ~has_begun
        done, is_below = in_slice | (loop.tries == TRIES - 1), quantile < pseudo.cdf(index, old)
        return _SliceLoop(
            jnp.where(in_slice, proposal, loop.position),
            jnp.where(in_slice, jnp.nan_to_num(density, nan=-1e30, neginf=-1e30), loop.log_density),
            loop.updated + done,
            jnp.where(done, 0, loop.tries + 1),
            jnp.where(done, 0.0, jnp.where(is_below, quantile, loop.low)),
            jnp.where(done, 1.0, jnp.where(is_below, loop.high, quantile)),
        )

    zero, none = jnp.zeros(()), jnp.zeros((), int)
    first = _SliceLoop(position, zero, none - 1, none, zero, zero + 1)
    return jax.lax.while_loop(lambda loop: loop.updated < count, attempt, first).position
