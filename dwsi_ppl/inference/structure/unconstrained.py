"""Running a model at unconstrained values of its sites, as samplers and guides need.

The transforms are NumPyro's, but for the simplex. Its stick-breaking transform would give mass to
padded entries, and to the senses in an order that the model does not have.
"""

from collections.abc import Callable, Container, Mapping
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array
from numpyro import handlers
from numpyro.distributions import biject_to, constraints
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


def transform(site: Site) -> Any:
    """The map from unconstrained numbers onto the site's support."""
    prior = distribution(site)
    if prior.support.is_discrete:
        raise InputError(f"the site '{site['name']}' is discrete: sum it out, as OneSense does")
    if isinstance(prior.support, type(constraints.simplex)):
        return MaskedSoftmax(getattr(prior, "where", jnp.ones(site["fn"].shape()[-1], bool)))
    return biject_to(site["fn"].support)


def unconstrained_shape(site: Site) -> tuple[int, ...]:
    return transform(site).inverse_shape(site["fn"].shape(site["kwargs"].get("sample_shape", ())))


def log_jacobian(trace: Trace, free: Mapping[str, Array]) -> Array | int:
    """What turns the density of the sites' values into that of their `free` numbers."""
    return sum(
        transform(trace[name]).log_abs_det_jacobian(numbers, trace[name]["value"]).sum()
        for name, numbers in free.items()
    )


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
