"""Jumps between the modes of a posterior, as in Tjelmeland & Hegstad (2001).

A sense may have been there from the first, or have started in one of a few years. Each such mode
has its own rise, stick and walk, so updates of one number at a time seldom cross between them.

The modes are the components of a normal mixture q, fitted to earlier draws of the scalars. A jump
picks the component in which the chain stands, and another by its weight. It takes the scalars to
the same standardised place there, and shifts the paths by the difference of the two means. Then

    P(accept) = min(1, p(new) q(old) / (p(old) q(new)))

So a poor mixture costs time and never correctness.
"""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from dwsi_ppl.models.distributions import choice

NOISE = 8, 3  # A step tries so many jumps, and each takes so many uniforms.
_COMPONENTS, _EM_STEPS = 8, 30


class Modes(NamedTuple):
    weights: Float[Array, "modes"]
    means: Float[Array, "modes scalars"]
    scales: Float[Array, "modes scalars"]
    offsets: Float[Array, "modes paths"]  # The mean of the standardised paths in each.
    moving: Bool[Array, "scalars"]  # The others belong to padded senses.

    @classmethod
    def fitted(cls, scalars: Array, z: Array, moving: Array) -> "Modes":
        """By expectation-maximisation, from draws of the `scalars` and standardised paths `z`."""
        draws, spread = len(scalars), scalars.std(0) + 1e-3

        def members(modes: Modes) -> Array:
            return jax.nn.softmax(jax.vmap(modes.log_joints)(scalars)).T + 1e-6

        def refitted(_: int, modes: Modes) -> Modes:
            sizes = (parts := members(modes)).sum(1, keepdims=True)
            means = parts @ scalars / sizes
            variances = (parts[..., None] * (scalars - means[:, None]) ** 2).sum(1) / sizes
            scales = jnp.sqrt(variances + (spread / 300) ** 2)
            return modes._replace(weights=sizes[:, 0] / draws, means=means, scales=scales)

        seeds = scalars[jnp.linspace(0, draws - 1, _COMPONENTS).astype(int)]
        first = cls(jnp.ones(_COMPONENTS), seeds, 0 * seeds + spread, z[:0], moving)
        modes = jax.lax.fori_loop(0, _EM_STEPS, refitted, first)
        return modes._replace(offsets=_shrunk_means(members(modes), z - z.mean(0)))

    def log_joints(self, scalars: Array) -> Float[Array, "modes"]:
        terms = jnp.log(self.scales) + ((scalars - self.means) / self.scales) ** 2 / 2
        return jnp.log(self.weights) - terms.sum(1, where=self.moving)


def _shrunk_means(members: Array, z: Array) -> Array:
    """By James and Stein's rule, since the noise of hundreds of means would spoil every jump."""
    sizes = members.sum(1, keepdims=True)
    means = members @ z / sizes
    noise = z.var(0).sum() * (members**2).sum(1, keepdims=True) / sizes**2
    return means * (1 - noise / (jnp.square(means).sum(1, keepdims=True) + 1e-20)).clip(0)


def step(
    noise: Array,
    log_density: Callable[[Array, Array], Array],
    scalars: Array,
    z: Array,
    modes: Modes,
    tries: Array | int,
) -> tuple[Array, Array]:
    """The `scalars` and `z` after so many `tries`. The `noise` has uniforms in the shape NOISE."""

    def jump(number: Array, old: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        """Try -1 goes nowhere. It is inside the loop so that the density compiles once."""
        (scalars, z, log_ratio), levels = old, noise[number]
        here = choice(levels[0], jax.nn.softmax(modes.log_joints(scalars)))
        there = jnp.where(number < 0, here, choice(levels[1], modes.weights))
        standard = (scalars - modes.means[here]) / modes.scales[here]
        moved = modes.means[there] + modes.scales[there] * standard
        scalars = jnp.where(modes.moving & (here != there), moved, scalars)
        z += modes.offsets[there] - modes.offsets[here]
        new = scalars, z, log_density(scalars, z) - jax.nn.logsumexp(modes.log_joints(scalars))
        is_accepted = (number < 0) | (jnp.log(levels[2]) < new[2] - log_ratio)
        return jax.tree.map(lambda a, b: jnp.where(is_accepted, a, b), new, old)

    return jax.lax.fori_loop(-1, tries - (tries == 0), jump, (scalars, z, jnp.zeros(())))[:2]
