"""Running a model at unconstrained values of its sites, as samplers and guides need.

The transforms are NumPyro's, but for the simplex. Its stick-breaking transform would give mass to
padded entries, and to the senses in an order that the model does not have.
"""

from collections.abc import Callable, Container, Mapping
from typing import Any

import jax
import jax.numpy as jnp
from jax.scipy.special import gammaln
from jaxtyping import Array
from numpyro import handlers
from numpyro.distributions import Beta, biject_to, constraints
from numpyro.distributions.transforms import Transform

from dwsi_ppl.errors import InputError
from dwsi_ppl.inference.structure.traces import Site, Trace, distribution, trace_with
from dwsi_ppl.models import Data, softmax
from dwsi_ppl.models.distributions import TINY


class MaskedSoftmax(Transform):
    """From logits to a simplex over the entries that `where` marks."""

    def __init__(self, where: Array) -> None:
        self.where = where

    def __call__(self, x: Array) -> Array:
        return softmax(x, self.where)

    def _inverse(self, y: Array) -> Array:
        return jnp.where(self.where, jnp.log(y + TINY), 0)

    def log_abs_det_jacobian(self, x: Array, y: Array, intermediates: Any = None) -> Array:
        """The softmax ignores the padding and the logits' mean. Both get a standard normal."""
        real = jnp.broadcast_to(self.where, x.shape)
        logs = jax.nn.log_softmax(jnp.where(real, x, -1e9))
        mean = x.mean(-1, where=real)
        return jnp.where(real, logs, -(x**2) / 2).sum(-1) - mean**2 / 2

    def tree_flatten(self) -> Any:
        return (self.where,), (("where",), {})


class Floored(Transform):
    """From the line to whole numbers: a continuous map onto [low, high + 1), rounded down.

    Each whole number takes a stretch of length 1, on which its probability is the density. So a
    sampler that can cross jumps draws a discrete site exactly.
    """

    def __init__(self, low: Any, high: Any) -> None:
        self.low, self.high = low, high

    @property
    def _continuous(self) -> Transform:
        if self.high is None:
            return biject_to(constraints.greater_than(self.low))
        return biject_to(constraints.interval(self.low, self.high + 1))

    def __call__(self, x: Array) -> Array:
        return jnp.floor(self._continuous(x)).clip(self.low, self.high).astype(jnp.int32)

    def _inverse(self, y: Array) -> Array:
        return self._continuous.inv(y + 0.5)

    def log_abs_det_jacobian(self, x: Array, y: Array, intermediates: Any = None) -> Array:
        return self._continuous.log_abs_det_jacobian(x, self._continuous(x))

    def tree_flatten(self) -> Any:
        return (self.low, self.high), (("low", "high"), {})


def transform(site: Site) -> Any:
    """The map from unconstrained numbers onto the site's support."""
    prior = distribution(site)
    if prior.support is constraints.boolean:
        return Floored(0, 1)
    if prior.support.is_discrete and not hasattr(prior.support, "lower_bound"):
        raise InputError(f"the site '{site['name']}' is a vector of counts, which no sampler moves")
    if prior.support.is_discrete:
        return Floored(prior.support.lower_bound, getattr(prior.support, "upper_bound", None))
    if isinstance(prior.support, type(constraints.simplex)):
        return MaskedSoftmax(getattr(prior, "where", jnp.ones(site["fn"].shape()[-1], bool)))
    return biject_to(site["fn"].support)


def unconstrained_shape(site: Site) -> tuple[int, ...]:
    return transform(site).inverse_shape(site["fn"].shape(site["kwargs"].get("sample_shape", ())))


def log_jacobian(trace: Trace, free: Mapping[str, Array]) -> Array | int:
    """What turns the density of the sites' values into that of their `free` numbers."""
    return sum(_log_jacobian(trace[name], numbers) for name, numbers in free.items())


def _log_jacobian(site: Site, free: Array) -> Array:
    """A last stick may lie nearer to 1 than a float can say, so a Beta is read off its logit."""
    if type(prior := distribution(site)) is Beta:
        a, b = prior.concentration1, prior.concentration0
        exact = (
            a * jax.nn.log_sigmoid(free)
            + b * jax.nn.log_sigmoid(-free)
            - (gammaln(a) + gammaln(b) - gammaln(a + b))
        )
        return (exact - prior.log_prob(site["value"])).sum()
    return transform(site).log_abs_det_jacobian(free, site["value"]).sum()


def at_unconstrained(
    model: Callable[..., Any], free: Mapping[str, Array], only: Container[str] | None = None
) -> Callable[..., Any]:
    """The model with its latent sites, or `only` these, at their `free` numbers or else at 0."""

    def value(site: Site) -> Array | None:
        is_latent = site["type"] == "sample" and not site["is_observed"]
        if not is_latent or (only is not None and site["name"] not in only):
            return None
        return transform(site)(free.get(site["name"], jnp.zeros(unconstrained_shape(site))))

    return handlers.substitute(model, substitute_fn=value)


def trace_at(model: Callable[..., Any], data: Data, free: Mapping[str, Array]) -> Trace:
    return trace_with(at_unconstrained(model, free), data, {})
