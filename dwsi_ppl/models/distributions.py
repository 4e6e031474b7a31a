"""Priors over padded axes. Masked entries have probability 0 and affect no real entry."""

from typing import ClassVar

import jax
import jax.numpy as jnp
from jax.scipy.special import gammaln
from jax.typing import ArrayLike
from jaxtyping import Array, Bool, Float
from numpyro.distributions import Distribution, Normal, constraints

TINY = 1e-30  # keeps logarithms, and their gradients, finite in float32


def softmax(logits: Array, where: Array) -> Array:
    """Softmax over the real entries of the last axis."""
    return jax.nn.softmax(jnp.where(where, logits, -1e9), axis=-1)


def stick_breaking(sticks: Float[Array, "senses"], where: Bool[Array, "senses"]) -> Array:
    """Each real sense takes its stick's part of what is left, and the last takes all of that."""
    last = jnp.cumsum(where) == where.sum()
    sticks = jnp.where(where, jnp.where(last, 1.0, sticks), 0.0)
    return sticks * jnp.cumprod(jnp.append(1.0, 1 - sticks[:-1]))


def choice(level: Array, weights: Array) -> Array:
    """The index along the last axis of the `weights` at which this quantile of them lies."""
    totals = jnp.cumsum(weights, -1)
    return (level[..., None] * totals[..., -1:] >= totals[..., :-1]).sum(-1)


class _MaskedSimplex(Distribution):
    support = constraints.simplex
    pytree_data_fields = ("where",)

    def __init__(self, where: Array, *parameters: ArrayLike) -> None:
        shape = jnp.broadcast_shapes(where.shape, *map(jnp.shape, parameters))
        self.where = jnp.broadcast_to(where, shape)
        super().__init__(shape[:-1], shape[-1:], validate_args=False)

    def _logs(self, value: Array) -> Array:
        return jnp.log(jnp.where(self.where, value, 1) + TINY)

    def _total(self, terms: ArrayLike) -> Array:
        return jnp.where(self.where, terms, 0).sum(-1)


class MaskedDirichlet(_MaskedSimplex):
    """Dirichlet over the entries that `where` marks."""

    arg_constraints: ClassVar = {"concentration": constraints.positive}

    def __init__(self, concentration: ArrayLike, where: Array) -> None:
        self.concentration = jnp.where(where, jnp.maximum(concentration, TINY), 1.0)
        super().__init__(where, concentration)

    def sample(self, key: Array, sample_shape: tuple[int, ...] = ()) -> Array:
        logits = jax.random.loggamma(key, self.concentration, self.shape(sample_shape))
        return softmax(logits, self.where)

    def log_prob(self, value: Array) -> Array:
        terms = (self.concentration - 1) * self._logs(value) - gammaln(self.concentration)
        return self._total(terms) + gammaln(self._total(self.concentration))


class LogisticNormal(_MaskedSimplex):
    """The softmax of independent normal logits, over the entries that `where` marks."""

    arg_constraints: ClassVar = {"loc": constraints.real, "scale": constraints.positive}

    def __init__(self, loc: ArrayLike, scale: ArrayLike, where: Array) -> None:
        self.loc, self.scale = jnp.asarray(loc), jnp.asarray(scale)
        super().__init__(where, loc, scale)

    def sample(self, key: Array, sample_shape: tuple[int, ...] = ()) -> Array:
        noise = jax.random.normal(key, self.shape(sample_shape))
        return softmax(self.loc + self.scale * noise, self.where)

    def log_prob(self, value: Array) -> Array:
        return self.log_prob_at(self._logs(value))

    def log_prob_at(self, logits: Array) -> Array:
        """The log density of the softmax of `logits`, exact even where that underflows."""
        logits = jax.nn.log_softmax(jnp.where(self.where, logits, -1e9)) * self.where
        # The softmax forgets the level of the logits, so that is integrated out.
        precision = self._total(self.scale**-2.0)
        level = self._total((self.loc - logits) / self.scale**2) / precision
        normal = Normal(self.loc, self.scale).log_prob(logits + level[..., None])
        return self._total(normal - logits) + 0.5 * jnp.log(2 * jnp.pi / precision)


class RandomWalk(Distribution):
    """Gaussian walks along the first axis, shaped like `where`. Both scales are deviations."""

    arg_constraints: ClassVar = {"first": constraints.positive, "step": constraints.positive}
    pytree_data_fields = ("where",)

    def __init__(self, first: ArrayLike, step: ArrayLike, where: Array) -> None:
        self.first, self.step, self.where = first, step, where
        super().__init__((), where.shape, validate_args=False)

    @property
    def support(self) -> constraints.Constraint:
        return constraints.independent(constraints.real, self.event_dim)

    def sample(self, key: Array, sample_shape: tuple[int, ...] = ()) -> Array:
        noise = jax.random.normal(key, self.shape(sample_shape))
        return jnp.where(self.where, jnp.cumsum(noise * self._scales(), -self.event_dim), noise)

    def log_prob(self, value: Array) -> Array:
        steps = jnp.diff(value, axis=-self.event_dim, prepend=0.0)
        # Padding is standard normal noise, which keeps the density proper.
        terms = jnp.where(
            self.where, Normal(0, self._scales()).log_prob(steps), Normal().log_prob(value)
        )
        return terms.sum(range(-self.event_dim, 0))

    def _scales(self) -> Array:
        time = jnp.arange(self.event_shape[0]).reshape(-1, *[1] * (self.event_dim - 1))
        return jnp.where(time == 0, self.first, self.step)
