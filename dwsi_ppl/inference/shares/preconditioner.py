"""A Laplace approximation that preconditions the `paths`, from one Gauss-Newton step.

    paths = mean(scalars) + z @ root,    root.T @ root = (prior precision + J information J.T)^-1

Here J is the Jacobian of the log shares in the paths. The sampler works on z, which is then nearly
standard normal whatever the scalars are.

The mean follows the scalars because the uses fix the shares: a walk must make up for any change of
a stick or a start, so neither could move alone. A shift has a Jacobian of 1, so a poor
approximation costs time and never correctness.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax.scipy.linalg import cho_solve, solve_triangular
from jaxtyping import Array

from dwsi_ppl.inference.shares.density import Density
from dwsi_ppl.inference.shares.likelihood import Cells

MOST_DENSE = 2048  # With more numbers in the paths, only the diagonal of the precision is kept.
_LARGEST_JACOBIAN = 2**25  # The same holds if it would have more entries than this.
_LEAST_PRECISION = 1e-3


class Preconditioner(NamedTuple):
    """It is made for all of a target's chains at once. Only `centre` has an axis for them."""

    anchor: Array  # The paths at which the log shares are linearised.
    centre: Array
    root: Array  # A matrix, or its diagonal.
    response: Array | None  # [strata x senses, paths]: how they answer a change of the log shares

    @property
    def is_dense(self) -> bool:
        return self.root.ndim == 2

    def mean(self, density: Density, scalars: Array) -> Array:
        if self.response is None:
            return self.centre
        return (
            self.centre - _real(density, density.log_shares(scalars, self.anchor)) @ self.response
        )

    def scale(self, z: Array) -> Array:
        return z @ self.root if self.is_dense else z * self.root

    def standardise(self, deviation: Array) -> Array:
        """The inverse of `scale`."""
        if not self.is_dense:
            return deviation / self.root
        return solve_triangular(self.root, deviation, trans="T", lower=True)


def precondition(density: Density, scalars: Array, anchor: Array, cells: Cells) -> Preconditioner:
    """The `cells` have a first axis for the chains."""
    chains = len(cells.gradient)
    if not len(anchor):
        return Preconditioner(anchor, jnp.zeros((chains, 0)), anchor, None)
    fisher = cells.information.mean(0)
    information = fisher + _where_uses_are_lacking(cells).mean(0)
    prior_gradient, prior_hessian_times = jax.linearize(
        jax.grad(lambda paths: density.log_prior(scalars, paths)), anchor
    )
    log_shares, jacobian_times = jax.linearize(lambda p: density.log_shares(scalars, p), anchor)

    if len(anchor) > MOST_DENSE or len(anchor) * log_shares.size > _LARGEST_JACOBIAN:
        transposed_times = jax.linear_transpose(jacobian_times, anchor)

        def hutchinson(signs: Array) -> Array:
            """An unbiased estimate of the precision's diagonal, from one vector of random signs."""
            (of_uses,) = transposed_times(
                jnp.einsum("tkl,tl->tk", information, jacobian_times(signs))
            )
            return signs * (of_uses - prior_hessian_times(signs))

        signs = jax.random.rademacher(jax.random.key(0), (64, len(anchor)), float)
        diagonal = jnp.abs(jax.lax.map(hutchinson, signs).mean(0)) + _LEAST_PRECISION
        return Preconditioner(anchor, jnp.tile(anchor, (chains, 1)), diagonal**-0.5, None)

    identity = jnp.eye(len(anchor))
    jacobian = jax.vmap(jacobian_times)(identity)
    by_information, by_fisher = (
        jnp.einsum("mtk,tkl->mtl", jacobian, matrix).reshape(len(anchor), -1)
        for matrix in (information, fisher)
    )
    jacobian = jacobian.reshape(len(anchor), -1)
    prior_precision = -jnp.nan_to_num(jax.vmap(prior_hessian_times)(identity), posinf=0, neginf=0)
    of_uses = jnp.stack([by_information, by_fisher]) @ jacobian.T
    lower, of_fisher = jax.lax.map(lambda matrix: _cholesky(matrix, prior_precision), of_uses)
    root, at_anchor = solve_triangular(lower, identity, lower=True), _real(density, log_shares)
    response = cho_solve((of_fisher, True), by_fisher).T

    def newton_step(chain: Cells) -> Array:
        gap = _real(density, jnp.log(chain.reference + 1e-30)) - at_anchor
        gradient = prior_gradient + jacobian @ chain.gradient.ravel() + by_information @ gap
        # The last term is what `Preconditioner.mean` takes away again at these scalars.
        return anchor + gradient @ root.T @ root + at_anchor @ response

    return Preconditioner(anchor, jax.vmap(newton_step)(cells), root, response)


def _cholesky(of_uses: Array, of_prior: Array) -> Array:
    """A prior with heavy tails may have negative curvature here. Then its diagonal has to do."""
    of_uses += jnp.diag(_LEAST_PRECISION + 1e-6 * of_uses.diagonal())
    lower = jnp.linalg.cholesky(of_uses + of_prior)
    return jax.lax.cond(
        jnp.isfinite(lower).all(),
        lambda: lower,
        lambda: jnp.linalg.cholesky(of_uses + jnp.diag(jnp.abs(of_prior.diagonal()) + 1)),
    )


def _where_uses_are_lacking(cells: Cells) -> Array:
    """The further curvature where a sense has fewer uses than its share.

    It resists only a rise of the share, so it narrows the posterior but calls for no `response`.
    """
    contrasts = jnp.eye(cells.gradient.shape[-1]) - cells.reference[..., None, :]
    return jnp.einsum("...c,...ck,...cl->...kl", (-cells.gradient).clip(0), contrasts, contrasts)


def _real(density: Density, table: Array) -> Array:
    """A table [strata, senses] as a vector, with zeros for its padding."""
    return jnp.where((density.design.sizes > 0)[:, None] & density.senses, table, 0).ravel()
