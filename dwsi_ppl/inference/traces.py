"""Running a model or guide, and reading its sites."""

from collections.abc import Callable, Mapping
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array
from numpyro import handlers
from numpyro.distributions import Delta, Distribution, Normal
from numpyro.primitives import Messenger

from dwsi_ppl.models import Data
from dwsi_ppl.models.likelihoods import Urn, normalised

Site = dict[str, Any]
Trace = dict[str, Site]
Program = Callable[[Data], Any]
VIEWS = ("encodings", "words")  # the observed sites, in the order in which they tell of a sense


def traced(program: Program, data: Data, values: Mapping[str, Any]) -> Trace:
    """The sites of a run in which `values` are fixed, and anything else is drawn from its prior."""
    fixed = handlers.substitute(program, dict(values))
    return handlers.trace(handlers.seed(fixed, 0)).get_trace(data)


def samples(trace: Trace) -> Trace:
    return {name: site for name, site in trace.items() if site["type"] == "sample"}


def latents(trace: Trace) -> Trace:
    return {name: site for name, site in samples(trace).items() if not site["is_observed"]}


def is_per_use(site: Site) -> bool:
    return any(frame.name == "uses" for frame in site.get("cond_indep_stack", ()))


def bare(distribution: Distribution) -> Any:
    """A distribution without the wrappers that plates, masks and `to_event` add."""
    wrapper = type(distribution).__name__ in (
        "ExpandedDistribution",
        "Independent",
        "MaskedDistribution",
    )
    return bare(distribution.base_dist) if wrapper else distribution


def log_terms(site: Site) -> Array:
    return site["fn"].log_prob(site["value"]) * (1 if site["scale"] is None else site["scale"])


def log_density(trace: Trace) -> tuple[Array, Array]:
    """The total of the shared sites, and of each use's sites."""
    shared, per_use = jnp.zeros(()), jnp.zeros(())
    for site in samples(trace).values():
        terms = log_terms(site)
        if is_per_use(site):
            per_use += terms.reshape(-1, terms.shape[-1]).sum(0)
        else:
            shared += terms.sum()
    return shared, per_use


def prior_mixture(trace: Trace) -> Array:
    """[uses, senses]: what the model expects of each use before it sees any view of it."""
    words = bare(trace["words"]["fn"])
    shares = (
        getattr(bare(trace["encodings"]["fn"]), "shares", None) if "encodings" in trace else None
    )
    return words.mixture if shares is None else jnp.broadcast_to(shares, words.mixture.shape)


class without_proportions(Messenger):
    """Integrate a use's Dirichlet `proportions` out of the site `words`.

    A guide over them fails on short contexts: it finds nothing, or diverges.
    """

    def process_message(self, msg: Site) -> None:
        if msg.get("name") == "proportions":
            prior = bare(msg["fn"])
            self.concentration = prior.concentration * getattr(prior, "where", True)
            mean = jnp.broadcast_to(normalised(self.concentration), msg["fn"].shape())
            msg.update(fn=Delta(mean, event_dim=1), value=mean, is_observed=True)
        elif msg.get("name") == "words":
            msg["fn"] = Urn(msg["fn"].data, self.concentration, msg["fn"].word_probs)


class with_mixture(Messenger):
    """Give the first view of the uses this `prior_mixture`, whatever the model works out."""

    def __init__(self, fn: Program, mixture: Array) -> None:
        super().__init__(fn)
        self.mixture: Array | None = mixture

    def process_message(self, msg: Site) -> None:
        if msg["type"] == "sample" and msg["name"] in VIEWS and self.mixture is not None:
            view = bare(msg["fn"])
            view.shares = view.mixture = self.mixture
            self.mixture = None


class indexed_noise(Messenger):
    """Draw a guide's normal sites so that padding changes no real entry.

    With `amplitude` 0 they take their means.
    """

    def __init__(self, fn: Callable[..., Any], key: Array, amplitude: Array | float) -> None:
        super().__init__(fn)
        self.key, self.amplitude = key, amplitude

    def process_message(self, msg: Site) -> None:
        if msg["type"] == "sample" and msg["value"] is None and type(bare(msg["fn"])) is Normal:
            self.key, key = jax.random.split(self.key)
            normal = bare(msg["fn"])
            noise = normal_noise(key, msg["fn"].shape())
            msg["value"] = normal.loc + self.amplitude * normal.scale * noise


def normal_noise(key: Array, shape: tuple[int, ...]) -> Array:
    """Standard normal draws that depend on their indices, not on the shape."""
    if len(shape) <= 1:
        return jax.random.normal(key, shape)
    keys = jax.vmap(jax.random.fold_in, (None, 0))(key, jnp.arange(shape[0]))
    return jax.vmap(lambda key: normal_noise(key, shape[1:]))(keys)
