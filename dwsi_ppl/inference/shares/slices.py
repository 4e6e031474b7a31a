"""Slice sampling, one number at a time (Neal 2003), on the quantiles of a rough guess.

It needs no gradient and no step size. So it crosses the flat stretches and the cliffs that a start
or an end gives the density, on which Hamiltonian steps stall.
"""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from dwsi_ppl.inference.exports import returned
from dwsi_ppl.inference.problem import Numbers

TRIES = 24  # after which a bracket has shrunk to nothing


@returned
class Guess(NamedTuple):
    """A Student t with two degrees of freedom for each number. A poor one costs only time."""

    middle: Numbers
    scale: Numbers

    def at(self, index: Array, quantile: Array) -> Array:
        standard = (2 * quantile - 1) / jnp.sqrt(2 * quantile * (1 - quantile))
        return self.middle[index] + self.scale[index] * standard

    def quantile(self, index: Array, value: Array) -> Array:
        standard = (value - self.middle[index]) / self.scale[index]
        return 0.5 + standard / (2 * jnp.sqrt(2 + standard**2))

    def log_density(self, index: Array, value: Array) -> Array:
        return -1.5 * jnp.log(2 + ((value - self.middle[index]) / self.scale[index]) ** 2)


class _State(NamedTuple):
    position: Array
    log_density: Array
    turn: Array  # how many of the numbers have been updated
    tries: Array
    low: Array
    high: Array


def noise(key: Array, shape: tuple[int, ...]) -> Array:
    """Uniform draws that are neither 0 nor 1."""
    return jax.random.uniform(key, shape, minval=1e-7)


def step(
    uniforms: Float[Array, "numbers tries+1"],
    log_density: Callable[[Array], Array],
    position: Float[Array, "numbers"],
    guess: Guess,
    order: Int[Array, "numbers"],
    count: Array | int,
) -> Array:
    """Update the first `count` numbers of `order`. Vmapped chains each go at their own pace."""

    def attempt(state: _State) -> _State:
        """The first turn, of -1, only measures the density where the chain stands."""
        index, noise = order[state.turn], uniforms[state.turn]
        old, begun = state.position[index], state.turn >= 0
        quantile = state.low + (state.high - state.low) * noise[state.tries]
        new = jnp.where(begun, guess.at(index, quantile), old)
        proposal = jnp.where(jnp.arange(len(position)) == index, new, state.position)
        density = log_density(proposal)
        gain = density - state.log_density
        gain += guess.log_density(index, old) - guess.log_density(index, new)
        inside = (jnp.isfinite(gain) & (gain > jnp.log(noise[TRIES]))) | ~begun
        done, below = inside | (state.tries == TRIES - 1), quantile < guess.quantile(index, old)
        return _State(
            jnp.where(inside, proposal, state.position),
            jnp.where(inside, jnp.nan_to_num(density, nan=-1e30, neginf=-1e30), state.log_density),
            state.turn + done,
            jnp.where(done, 0, state.tries + 1),
            jnp.where(done, 0.0, jnp.where(below, quantile, state.low)),
            jnp.where(done, 1.0, jnp.where(below, state.high, quantile)),
        )

    zero, none = jnp.zeros(()), jnp.zeros((), int)
    first = _State(position, zero, none - 1, none, zero, zero + 1)
    return jax.lax.while_loop(lambda state: state.turn < count, attempt, first).position
