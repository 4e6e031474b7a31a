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

from dwsi_ppl.inference.device import hardware
from dwsi_ppl.inference.device.batches import map_few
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
    How a bracket shrinks is known in advance, so an accelerator makes several tries at once.
    """
    moves = jnp.eye(len(position), dtype=bool) if moves is None else moves
    order, count, width = moves.argmax(1), moves.any(1).sum(), hardware.side_by_side()

    def attempt(loop: _SliceLoop) -> _SliceLoop:
        """While `updated` is -1, this only evaluates the density where the chain stands."""
        index, draws, has_begun = order[loop.updated], noise[loop.updated], loop.updated >= 0
        old, low, high, quantiles = loop.position[index], loop.low, loop.high, []
        for number in range(width):
            quantiles.append(quantile := low + (high - low) * draws[loop.tries + number])
            is_below = quantile < pseudo.cdf(index, old)
            low, high = jnp.where(is_below, quantile, low), jnp.where(is_below, high, quantile)
        new = jnp.where(has_begun, pseudo.at_quantile(index, jnp.stack(quantiles)), old)
        moved = loop.position - old + new[:, None]
        proposals = jnp.where(moves[loop.updated], moved, loop.position)
        densities = map_few(log_density, proposals)
        log_ratio = densities - loop.log_density
        log_ratio += pseudo.log_density(index, old) - pseudo.log_density(index, new)
        in_slice = (jnp.isfinite(log_ratio) & (log_ratio > jnp.log(draws[TRIES]))) | ~has_begun
        first, is_found = in_slice.argmax(), in_slice.any()
        density = jnp.nan_to_num(densities[first], nan=-1e30, neginf=-1e30)
        done = is_found | (loop.tries + width == TRIES)
        return _SliceLoop(
            jnp.where(is_found, proposals[first], loop.position),
            jnp.where(is_found, density, loop.log_density),
            loop.updated + done,
            jnp.where(done, 0, loop.tries + width),
            jnp.where(done, 0.0, low),
            jnp.where(done, 1.0, high),
        )

    zero, none = jnp.zeros(()), jnp.zeros((), int)
    first = _SliceLoop(position, zero, none - 1, none, zero, zero + 1)
    return jax.lax.while_loop(lambda loop: loop.updated < count, attempt, first).position
