"""Coordinates in which the `many` share sites are nearly standard normal, whatever the `few` are.

Given the uses, a walk must make up for any change of a stick or a start, so neither could move
alone. Here the walk is measured from its best fit for the `few`, and follows them as they move.
That is a shift, and so changes no density: a poor fit costs time, and never correctness.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax.scipy.linalg import solve_triangular
from jaxtyping import Array

from dwsi_ppl.inference.evidence import Evidence
from dwsi_ppl.inference.share_density import Density

MOST_DENSE = 2048  # numbers, beyond which only the diagonal of the curvature is kept
_LEAST = 1e-3  # curvature in any direction


class Frame(NamedTuple):
    """Made for all of a target's chains at once. Only `centre` has an axis for them."""

    anchor: Array  # the `many` at which the mixture is linearised
    centre: Array
    root: Array  # of the covariance: a matrix, or its diagonal
    pull: Array | None  # [periods x senses, many]: their answer to a change of the log mixture
    transposed: Array | None = None  # the root, if it is a matrix

    def shift(self, density: Density, few: Array) -> Array:
        if self.pull is None:
            return self.centre
        return self.centre - _contrasts(density, density.log_mixture(few, self.anchor)) @ self.pull

    def spread(self, standard: Array) -> Array:
        if self.root.ndim == 1:
            return standard * self.root
        return _product(standard, self.root, self.transposed)


@jax.custom_vjp
def _product(vector: Array, matrix: Array, transposed: Array) -> Array:
    """Its gradient takes a stored transpose, with which a CPU is five times as quick."""
    return vector @ matrix


_product.defvjp(
    lambda vector, matrix, transposed: (vector @ matrix, transposed),
    lambda transposed, slope: (slope @ transposed, None, None),
)


def frame(density: Density, few: Array, anchor: Array, evidence: Evidence) -> Frame:
    """One Gauss-Newton step from `anchor`. `evidence` has an axis for the chains."""
    if not len(anchor):
        return Frame(anchor, jnp.zeros((len(evidence.slope), 0)), anchor, None)
    two_sided = evidence.information.mean(0)
    information = two_sided + _one_sided(evidence).mean(0)
    prior_slope = jax.grad(lambda many: density.log_prior(few, many))
    slope, prior_bend = jax.linearize(prior_slope, anchor)
    log_mixture, change = jax.linearize(lambda many: density.log_mixture(few, many), anchor)

    if len(anchor) > MOST_DENSE:
        back = jax.linear_transpose(change, anchor)

        def diagonal(signs: Array) -> Array:
            (seen,) = back(jnp.einsum("tkl,tl->tk", information, change(signs)))
            return signs * (seen - prior_bend(signs))

        signs = jax.random.rademacher(jax.random.key(0), (64, len(anchor)), float)
        bend = jnp.abs(jax.lax.map(diagonal, signs).mean(0)) + _LEAST
        return Frame(anchor, jnp.tile(anchor, (len(evidence.slope), 1)), bend**-0.5, None)

    axes = jnp.eye(len(anchor))
    jacobian, prior = (
        jax.vmap(change)(axes),
        -jnp.nan_to_num(jax.vmap(prior_bend)(axes), posinf=0, neginf=0),
    )
    weighted, followed = (
        jnp.einsum("mtk,tkl->mtl", jacobian, part).reshape(len(anchor), -1)
        for part in (information, two_sided)
    )
    jacobian = jacobian.reshape(len(anchor), -1)
    seen = weighted @ jacobian.T
    seen += jnp.diag(_LEAST + 1e-6 * seen.diagonal())
    # A prior with heavy tails may bend the wrong way here. Then its diagonal has to do.
    lower = jnp.linalg.cholesky(seen + prior)
    lower = jax.lax.cond(
        jnp.isfinite(lower).all(),
        lambda: lower,
        lambda: jnp.linalg.cholesky(seen + jnp.diag(jnp.abs(prior.diagonal()) + 1)),
    )
    root = solve_triangular(lower, axes, lower=True)
    here = _contrasts(density, log_mixture)

    def centre(own: Evidence) -> Array:
        gap = _contrasts(density, jnp.log(own.reference + 1e-30)) - here
        force = slope + jacobian @ own.slope.ravel() + weighted @ gap + followed @ here
        return anchor + force @ root.T @ root

    return Frame(anchor, jax.vmap(centre)(evidence), root, followed.T @ root.T @ root, root.T)


def _one_sided(evidence: Evidence) -> Array:
    """The curvature where a sense has fewer uses than its share. A fall there needs no answer."""
    contrasts = jnp.eye(evidence.slope.shape[-1]) - evidence.reference[..., None, :]
    return jnp.einsum("...c,...ck,...cl->...kl", (-evidence.slope).clip(0), contrasts, contrasts)


def _contrasts(density: Density, log_mixture: Array) -> Array:
    return jnp.where(density.periods[:, None] & density.senses, log_mixture, 0).ravel()
