"""The default guide: independent normals, mapped onto each site's support."""

from collections.abc import Callable, Mapping
from typing import Any

import jax.numpy as jnp
from jaxtyping import Array
from numpyro import param, plate, sample
from numpyro.distributions import Delta, Normal, biject_to

from dwsi_ppl.inference.supports import (
    constrained,
    free_shape,
    on_simplex,
    real_entries,
    unconstrained,
)
from dwsi_ppl.inference.traces import Site, Trace, is_per_use, latents, normal_noise, traced
from dwsi_ppl.models import Data, LogisticNormal

FIRST_SCALE = 0.2
RANDOM_START = 0.5  # deviation of the first means of a site that has no start


def completed(
    model: Callable[[Data], Any],
    own: Callable[[Data], Any] | None,
    data: Data,
    start: Mapping[str, Array],
) -> Callable[[Data], None]:
    """The model's `own` guide, if it has one, and the default for the sites which that leaves."""
    covered: Trace = traced(own, data, {}) if own else {}
    sites = {n: site for n, site in latents(traced(model, data, {})).items() if n not in covered}

    def guide(data: Data) -> None:
        if own:
            own(data)
        for name, site in sites.items():
            if is_per_use(site):
                _amortised(site, data)
            else:
                _mean_field(site, start.get(name))

    return guide


def _mean_field(site: Site, start: Array | None) -> None:
    shape = free_shape(site)

    def first_mean(key: Array) -> Array:
        if start is None:
            return RANDOM_START * normal_noise(key, shape)
        return jnp.broadcast_to(unconstrained(site, start), shape)

    mean = param(f"{site['name']}.mean", first_mean)
    log_scale = param(f"{site['name']}.log_scale", jnp.full(shape, jnp.log(FIRST_SCALE)))
    _sample(site, mean, jnp.exp(log_scale), batch_axes=0)


def _amortised(site: Site, data: Data) -> None:
    """A use's mean is the average of what its words say, so that new uses have one too."""
    shape = free_shape(site)[1:]
    words = param(f"{site['name']}.words", jnp.zeros((len(data.vocabulary), *shape)))
    weights = data.present / data.present.sum(1, keepdims=True).clip(1)
    mean = param(f"{site['name']}.mean", jnp.zeros(shape))
    mean += jnp.einsum("us,us...->u...", weights, words[data.words])
    log_scale = param(f"{site['name']}.log_scale", jnp.full(shape, jnp.log(FIRST_SCALE)))
    with plate("uses", len(data.words)):
        _sample(site, mean, jnp.exp(log_scale), batch_axes=1)


def _sample(site: Site, mean: Array, scale: Array, batch_axes: int) -> None:
    if on_simplex(site):
        # With wider logits, one entry now and then takes all the mass. Adam all but ignores such
        # rare, huge gradients, and so would widen them without end.
        scale = scale / jnp.hypot(1, scale)
    normal = Normal(mean, scale).to_event(mean.ndim - batch_axes)
    free = sample(f"{site['name']}.free", normal, infer={"is_auxiliary": True})
    value = constrained(site, free)

    def total(terms: Array) -> Array:
        return terms.sum(range(batch_axes, terms.ndim))

    if on_simplex(site):
        density = total(LogisticNormal(mean, scale, real_entries(site)).log_prob_at(free))
        correction = density - normal.log_prob(free)
    else:
        correction = -total(biject_to(site["fn"].support).log_abs_det_jacobian(free, value))
    sample(site["name"], Delta(value, correction, event_dim=value.ndim - batch_axes))
