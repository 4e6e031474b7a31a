"""Hamiltonian steps for a density that is nearly standard normal (Shahbaba et al. 2014).

The normal part is a rotation, which is exact. Only what is left needs small steps.
"""

from collections.abc import Callable

import jax
import jax.numpy as jnp
from jaxtyping import Array

ACCEPTANCE = 0.85
WIDEST = 0.6  # radians; three such steps lead to a nearly independent point


def step(
    uniforms: Array,
    log_density: Callable[[Array], Array],
    position: Array,
    angle: Array,
    leaps: int,
) -> tuple[Array, Array]:
    """The next position, and the probability with which it was accepted.

    It takes two more `uniforms` than the position has numbers.
    """
    jitter, threshold = uniforms[-2:]
    angle *= 0.6 + 0.4 * jitter
    remainder = jax.value_and_grad(lambda z: log_density(z) + z @ z / 2)

    def leap(number: int, carry: tuple[Array, ...]) -> tuple[Array, ...]:
        """The first turns by nothing, so that the density is compiled only once."""
        z, velocity, first, _ = carry
        turn = angle * (number > 0)
        cos, sin = jnp.cos(turn), jnp.sin(turn)
        z, velocity = cos * z + sin * velocity, cos * velocity - sin * z
        value, force = remainder(z)
        first = jnp.where(number == 0, value - (z @ z + velocity @ velocity) / 2, first)
        kick = jnp.where((number == 0) | (number == leaps), angle / 2, angle)
        return z, velocity + kick * force, first, value

    begun = position, normal(uniforms[:-2]), jnp.zeros(()), jnp.zeros(())
    z, velocity, first, value = jax.lax.fori_loop(0, leaps + 1, leap, begun)
    gain = value - (z @ z + velocity @ velocity) / 2 - first
    acceptance = jnp.exp(jnp.nan_to_num(gain, nan=-jnp.inf).clip(max=0))
    return jnp.where(threshold < acceptance, z, position), acceptance


def normal(uniforms: Array) -> Array:
    return 2**0.5 * jax.lax.erf_inv(2 * uniforms - 1)


def adapted(angle: Array, acceptance: Array) -> Array:
    return (angle * jnp.exp(0.8 * (acceptance - ACCEPTANCE))).clip(1e-4, WIDEST)
