"""The default guide: ADVI (Kucukelbir et al. 2017).

Each site is a transform of independent normals, z = T(mean + scale * noise). A site of single uses
is amortised: its mean is the average of a vector for each of the use's words. The periods of a
random walk are not independent, and form a Markov chain (Bamler & Mandt 2017).
"""

from collections.abc import Mapping

import jax
import jax.numpy as jnp
from jaxtyping import Array
from numpyro import handlers, param, plate, sample
from numpyro.distributions import Delta, Normal
from numpyro.primitives import Messenger

from dwsi_ppl.inference.structure.traces import (
    ModelFunction,
    Site,
    Trace,
    distribution,
    is_per_use,
    latents,
    log_density,
    trace_with,
)
from dwsi_ppl.inference.structure.unconstrained import (
    MaskedSoftmax,
    transform,
    unconstrained_shape,
)
from dwsi_ppl.models import Data, LogisticNormal, RandomWalk

FIRST_SCALE = 0.2
RANDOM_START = 0.5  # The deviation of the first means of a site that has no start.


def complete_guide(
    model: ModelFunction, given: ModelFunction | None, data: Data, start: Mapping[str, Array]
) -> ModelFunction:
    """The guide that the model file has `given`, if any, and the default for all other sites."""
    covered: Trace = trace_with(given, data, {}) if given else {}
    sites = latents(trace_with(model, data, {}))

    def guide(data: Data) -> None:
        if given:
            given(data)
        for name, site in sites.items():
            if name in covered:
                continue
            if is_per_use(site):
                _amortised(site, data)
            else:
                _shared(site, start.get(name))

    return guide


def trace_guided(
    model: ModelFunction,
    guide: ModelFunction,
    parameters: dict[str, Array],
    data: Data,
    key: Array,
    noise: Array | float = 1.0,
) -> tuple[Trace, Trace]:
    """The traces of the model and the guide at one draw, or with `noise` 0 at the guide's means."""
    drawn = trace_with(handlers.seed(_indexed_noise(guide, key, noise), key), data, parameters)
    values = {name: site["value"] for name, site in latents(drawn).items()}
    return trace_with(model, data, parameters | values), drawn


def log_ratios(model_trace: Trace, guide_trace: Trace) -> tuple[Array, Array]:
    """log p - log q: for the sites that all uses share, and [uses] for each use's sites."""
    return jax.tree.map(jnp.subtract, log_density(model_trace), log_density(guide_trace))


def _shared(site: Site, start: Array | None) -> None:
    shape = unconstrained_shape(site)

    def first_mean(key: Array) -> Array:
        if start is None:
            return RANDOM_START * _normal_by_index(key, shape)
        return jnp.broadcast_to(transform(site).inv(start), shape)

    mean = param(f"{site['name']}.mean", first_mean)
    log_scale = param(f"{site['name']}.log_scale", jnp.full(shape, jnp.log(FIRST_SCALE)))
    if isinstance(distribution(site), RandomWalk):
        _markov_chain(site["name"], mean, jnp.exp(log_scale))
    else:
        _sample(site, mean, jnp.exp(log_scale), batch_axes=0)


def _markov_chain(name: str, mean: Array, scale: Array) -> None:
    """z[t] - mean[t] = carry[t] * (z[t - 1] - mean[t - 1]) + scale[t] * noise[t].

    With independent periods, a walk's level would seem as certain as one of its steps. The map
    from the noise is triangular with a unit diagonal, so the density needs no correction.
    """

    def step(before: Array, period: tuple[Array, Array]) -> tuple[Array, Array]:
        carry, innovation = period
        deviation = carry * before + innovation
        return deviation, deviation

    carry = param(f"{name}.carry", jnp.zeros(mean.shape))
    normal = Normal(0.0, scale).to_event(mean.ndim)
    innovations = sample(f"{name}.free", normal, infer={"is_auxiliary": True})
    _, deviations = jax.lax.scan(step, jnp.zeros_like(mean[0]), (carry, innovations))
    sample(name, Delta(mean + deviations, event_dim=mean.ndim))


def _amortised(site: Site, data: Data) -> None:
    shape = unconstrained_shape(site)[1:]
    words = param(f"{site['name']}.words", jnp.zeros((len(data.vocabulary), *shape)))
    weights = data.present / data.present.sum(1, keepdims=True).clip(1)
    mean = param(f"{site['name']}.mean", jnp.zeros(shape))
    mean += jnp.einsum("us,us...->u...", weights, words[data.words])
    log_scale = param(f"{site['name']}.log_scale", jnp.full(shape, jnp.log(FIRST_SCALE)))
    with plate("uses", len(data.words)):
        _sample(site, mean, jnp.exp(log_scale), batch_axes=1)


def _sample(site: Site, mean: Array, scale: Array, batch_axes: int) -> None:
    to_support = transform(site)
    if on_simplex := isinstance(to_support, MaskedSoftmax):
        # This keeps the scale below 1. With wider logits, one entry now and then takes all the
        # mass. Adam all but ignores such rare, huge gradients, and would widen them without end.
        scale = scale / jnp.hypot(1, scale)
    normal = Normal(mean, scale).to_event(mean.ndim - batch_axes)
    free = sample(f"{site['name']}.free", normal, infer={"is_auxiliary": True})
    value = to_support(free)

    def total(terms: Array) -> Array:
        return terms.sum(range(batch_axes, terms.ndim))

    if on_simplex:
        density = total(LogisticNormal(mean, scale, to_support.where).log_prob_at(free))
        correction = density - normal.log_prob(free)
    else:
        correction = -total(to_support.log_abs_det_jacobian(free, value))
    sample(site["name"], Delta(value, correction, event_dim=value.ndim - batch_axes))


class _indexed_noise(Messenger):
    """Draw a guide's normal sites so that padding changes no real entry."""

    def __init__(self, fn: ModelFunction, key: Array, amplitude: Array | float) -> None:
        super().__init__(fn)
        self.key, self.amplitude = key, amplitude

    def process_message(self, msg: Site) -> None:
        if msg["type"] == "sample" and msg["value"] is None and type(distribution(msg)) is Normal:
            self.key, key = jax.random.split(self.key)
            normal, noise = distribution(msg), _normal_by_index(key, msg["fn"].shape())
            msg["value"] = normal.loc + self.amplitude * normal.scale * noise


def _normal_by_index(key: Array, shape: tuple[int, ...]) -> Array:
    """Standard normal draws, each of which depends on its index and not on the shape."""
    if len(shape) <= 1:
        return jax.random.normal(key, shape)
    keys = jax.vmap(jax.random.fold_in, (None, 0))(key, jnp.arange(shape[0]))
    return jax.vmap(lambda key: _normal_by_index(key, shape[1:]))(keys)
