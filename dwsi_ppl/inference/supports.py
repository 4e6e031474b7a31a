"""Mapping free numbers onto a site's support, and back."""

from collections.abc import Container, Mapping

import jax
import jax.numpy as jnp
from jaxtyping import Array
from numpyro import handlers
from numpyro.distributions import biject_to, constraints

from dwsi_ppl.errors import InputError
from dwsi_ppl.inference.traces import Program, Site, Trace, bare, traced
from dwsi_ppl.models import Data, softmax
from dwsi_ppl.models.distributions import TINY


def on_simplex(site: Site) -> bool:
    return isinstance(bare(site["fn"]).support, type(constraints.simplex))


def real_entries(site: Site) -> Array:
    """Of a site on the simplex."""
    return getattr(bare(site["fn"]), "where", jnp.ones(site["fn"].shape()[-1], bool))


def free_shape(site: Site) -> tuple[int, ...]:
    shape = site["fn"].shape(site["kwargs"].get("sample_shape", ()))
    return shape if on_simplex(site) else biject_to(site["fn"].support).inverse_shape(shape)


def constrained(site: Site, free: Array) -> Array:
    if on_simplex(site):
        return softmax(free, real_entries(site))
    return biject_to(site["fn"].support)(free)


def unconstrained(site: Site, value: Array) -> Array:
    if on_simplex(site):
        return jnp.where(real_entries(site), jnp.log(value + TINY), 0)
    return biject_to(site["fn"].support).inv(value)


def log_jacobian(site: Site, free: Array, value: Array) -> Array:
    """What turns the density of `value` into a proper density of `free`."""
    if not on_simplex(site):
        return biject_to(site["fn"].support).log_abs_det_jacobian(free, value).sum()
    # The softmax forgets the level of the logits, and the padding. Both get a standard normal.
    real = jnp.broadcast_to(real_entries(site), free.shape)
    logs = jax.nn.log_softmax(jnp.where(real, free, -1e9))
    level = jnp.where(real, free, 0).sum(-1) / real.sum(-1)
    return jnp.where(real, logs, -(free**2) / 2).sum() - (level**2).sum() / 2


def placed(
    program: Program, free: Mapping[str, Array], only: Container[str] | None = None
) -> Program:
    """`program` with its latent sites at their `free` numbers, or else at zeros."""

    def value(site: Site) -> Array | None:
        latent = site["type"] == "sample" and not site["is_observed"]
        if not latent or (only is not None and site["name"] not in only):
            return None
        if site["fn"].support.is_discrete:
            raise InputError(f"the site '{site['name']}' is discrete: sum it out, as OneSense does")
        return constrained(site, free.get(site["name"], jnp.zeros(free_shape(site))))

    return handlers.substitute(program, substitute_fn=value)


def traced_at(program: Program, data: Data, free: Mapping[str, Array]) -> Trace:
    return traced(placed(program, free), data, {})
