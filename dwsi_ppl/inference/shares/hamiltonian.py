"""Split Hamiltonian Monte Carlo (Shahbaba et al. 2014), for a density near the standard normal.

    log p(z) = -z @ z / 2 + remainder(z)

The dynamics of the normal part are a rotation of position and velocity, which is exact. Only the
remainder is integrated by leapfrog steps, so the step size is an angle, and can be large.
"""

from collections.abc import Callable

import jax
import jax.numpy as jnp
from jaxtyping import Array

TARGET_ACCEPTANCE = 0.85
WIDEST_ANGLE = 0.6  # In radians. Three such steps lead to a nearly independent point.
_MOST_STEPS = 16


def step(
    uniforms: Array,
    log_density: Callable[[Array], Array],
    position: Array,
    angle: Array,
    leapfrog_steps: Array | int,
) -> tuple[Array, Array]:
    """The next position, and the probability with which the proposal was accepted.

    It takes two more `uniforms` than the position has numbers.
    """
    jitter, threshold = uniforms[-2:]
    angle *= 0.6 + 0.4 * jitter
    remainder = jax.value_and_grad(lambda z: log_density(z) + z @ z / 2)

    def leapfrog(number: int, carry: tuple[Array, ...]) -> tuple[Array, ...]:
        """Step 0 rotates by nothing. It is inside the loop so that the density compiles once."""
        z, velocity, first_log_joint, _ = carry
        cos, sin = jnp.cos(angle * (number > 0)), jnp.sin(angle * (number > 0))
        z, velocity = cos * z + sin * velocity, cos * velocity - sin * z
        value, force = remainder(z)
        log_joint = value - (z @ z + velocity @ velocity) / 2
        kick = jnp.where((number == 0) | (number == leapfrog_steps), angle / 2, angle)
        return z, velocity + kick * force, jnp.where(number == 0, log_joint, first_log_joint), value

    first = position, to_normal(uniforms[:-2]), jnp.zeros(()), jnp.zeros(())
    z, velocity, first_log_joint, value = jax.lax.fori_loop(0, leapfrog_steps + 1, leapfrog, first)
    log_ratio = value - (z @ z + velocity @ velocity) / 2 - first_log_joint
    acceptance = jnp.exp(jnp.nan_to_num(log_ratio, nan=-jnp.inf).clip(max=0))
    return jnp.where(threshold < acceptance, z, position), acceptance


def steps_for(angle: Array) -> Array:
    """Narrower steps are more, so that they too turn about a quarter of a circle."""
    return jnp.round(3 * WIDEST_ANGLE / angle).clip(max=_MOST_STEPS).astype(int)


def to_normal(uniforms: Array) -> Array:
    return 2**0.5 * jax.lax.erf_inv(2 * uniforms - 1)


def adapted(angle: Array, acceptance: Array) -> Array:
    """A Robbins-Monro update of the step size, for the warm-up."""
    return (angle * jnp.exp(0.8 * (acceptance - TARGET_ACCEPTANCE))).clip(1e-4, WIDEST_ANGLE)
