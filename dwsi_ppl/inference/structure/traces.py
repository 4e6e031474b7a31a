"""Running a model or a guide, and reading its sites."""

from collections.abc import Callable, Mapping
from typing import Any

import jax.numpy as jnp
from jaxtyping import Array
from numpyro import handlers
from numpyro.distributions import (
    Delta,
    Distribution,
    ExpandedDistribution,
    Independent,
    MaskedDistribution,
)
from numpyro.primitives import Messenger

from dwsi_ppl.models import Data
from dwsi_ppl.models.likelihoods import Urn, normalised

Site = dict[str, Any]
Trace = dict[str, Site]
ModelFunction = Callable[[Data], Any]
OBSERVED_SITES = (
    "encodings",
    "words",
)  # The observed sites. The first passes its sense on to the second.


def trace_with(model: ModelFunction, data: Data, values: Mapping[str, Any]) -> Trace:
    """Run the model with these `values`. Any other site is drawn from its prior."""
    fixed = handlers.substitute(model, dict(values))
    return handlers.trace(handlers.seed(fixed, 0)).get_trace(data)


def samples(trace: Trace) -> Trace:
    return {name: site for name, site in trace.items() if site["type"] == "sample"}


def latents(trace: Trace) -> Trace:
    return {name: site for name, site in samples(trace).items() if not site["is_observed"]}


def is_per_use(site: Site) -> bool:
    return any(frame.name == "uses" for frame in site.get("cond_indep_stack", ()))


def distribution(site: Site) -> Any:
    """A site's distribution, without the wrappers that plates, masks and `to_event` add."""
    inner: Distribution = site["fn"]
    while isinstance(inner, ExpandedDistribution | Independent | MaskedDistribution):
        inner = inner.base_dist
    return inner


def log_terms(site: Site) -> Array:
    return site["fn"].log_prob(site["value"]) * (1 if site["scale"] is None else site["scale"])


def log_density(trace: Trace) -> tuple[Array, Array]:
    """The log density of the sites that all uses share, and [uses] that of each use's sites."""
    shared, per_use = jnp.zeros(()), jnp.zeros(())
    for site in samples(trace).values():
        terms = log_terms(site)
        if is_per_use(site):
            per_use += terms.reshape(-1, terms.shape[-1]).sum(0)
        else:
            shared += terms.sum()
    return shared, per_use


def prior_shares(trace: Trace) -> Array:
    """[uses, senses]: what the model expects of each use before it sees any view of it.

    Where a use mixes senses, this is the concentration of its Dirichlet, and need not sum to 1.
    """
    mixture = distribution(trace["words"]).mixture
    if "encodings" not in trace:
        return mixture
    shares = getattr(distribution(trace["encodings"]), "shares", mixture)
    return jnp.broadcast_to(shares, mixture.shape)


class substitute_shares(Messenger):
    """Give the first view these `prior_shares`, whatever the model works out."""

    def __init__(self, fn: ModelFunction, shares: Array) -> None:
        super().__init__(fn)
        self.shares: Array | None = shares

    def process_message(self, msg: Site) -> None:
        if msg["type"] == "sample" and msg["name"] in OBSERVED_SITES and self.shares is not None:
            view = distribution(msg)
            view.shares = view.mixture = self.shares
            self.shares = None


class integrate_out_proportions(Messenger):
    """Integrate a use's Dirichlet `proportions` out of the site `words`, by a Pólya urn.

    A guide over them fails on short contexts: it finds nothing, or it diverges.
    """

    def process_message(self, msg: Site) -> None:
        if msg.get("name") == "proportions":
            prior = distribution(msg)
            self.concentration = prior.concentration * getattr(prior, "where", True)
            mean = jnp.broadcast_to(normalised(self.concentration), msg["fn"].shape())
            msg.update(fn=Delta(mean, event_dim=1), value=mean, is_observed=True)
        elif msg.get("name") == "words":
            msg["fn"] = Urn(msg["fn"].data, self.concentration, msg["fn"].word_probs)
