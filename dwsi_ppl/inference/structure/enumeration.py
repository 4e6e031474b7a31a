"""Summing out the discrete sites of single uses, as NumPyro's enumeration would.

The model is run for every combination c of their values. With w[use, c] the probability of that
combination and of the use's other observations,

    P(use) = sum over c of w[use, c] * P(words | c)

If only the shares depend on c, that is again one `OneSense`, and keeps the quick methods.
"""

from itertools import product
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float
from numpyro import factor, handlers, plate, sample

from dwsi_ppl.errors import InputError
from dwsi_ppl.inference.structure.traces import (
    ModelFunction,
    Site,
    Trace,
    distribution,
    is_per_use,
    latents,
    log_terms,
    samples,
    trace_with,
)
from dwsi_ppl.inference.structure.unconstrained import at_unconstrained
from dwsi_ppl.models import Data, OneSense
from dwsi_ppl.models.distributions import TINY
from dwsi_ppl.models.likelihoods import Likelihood, PerUse, Words


def sites(trace: Trace) -> Trace:
    """Those that are to be summed out."""
    per_use = {name: site for name, site in latents(trace).items() if is_per_use(site)}
    found = {name: s for name, s in per_use.items() if distribution(s).support.is_discrete}
    for name, site in per_use.items() if found else ():
        if name not in found:
            raise InputError(f"the site '{name}' is continuous, beside a discrete site of each use")
        if not site["fn"].has_enumerate_support or jnp.ndim(site["value"]) != 1:
            raise InputError(f"the site '{name}' must be one of a few values for each use")
    return found


def summed_out(model: ModelFunction, data: Data) -> None:
    """The shared sites are passed on as they are. The uses' sites are replaced."""

    def is_hidden(site: Site) -> bool:
        return is_per_use(site) or site["name"] == "uses"

    with handlers.block(hide_fn=is_hidden), handlers.trace() as first:
        handlers.substitute(model, substitute_fn=_any_value)(data)
    shared = {n: s["value"] for n, s in first.items() if s["type"] != "plate" and not is_per_use(s)}
    discrete = sites(first)
    supports = (site["fn"].enumerate_support(expand=False).ravel() for site in discrete.values())
    combinations = jnp.array([*product(*supports)])

    def run(combination: Array) -> tuple[Array, Likelihood]:
        chosen = {n: jnp.full(len(data.words), combination[i]) for i, n in enumerate(discrete)}
        with handlers.block():
            trace = trace_with(at_unconstrained(model, {}), data, shared | chosen)
        others = (s for name, s in samples(trace).items() if is_per_use(s) and name != "words")
        terms = (log_terms(site).reshape(-1, len(data.words)).sum(0) for site in others)
        return sum(terms, jnp.zeros(())), distribution(trace["words"])

    log_weights, components = jax.vmap(run)(combinations)
    observed = [n for n, s in samples(first).items() if is_per_use(s) and s["is_observed"]]
    with plate("uses", len(data.words)):
        if others := [name for name in observed if name != "words"]:
            factor("+".join(others), jax.nn.logsumexp(log_weights, 0))
        mixture = Mixture(data, jax.nn.softmax(log_weights, 0), components)
        sample("words", _as_one_sense(mixture, run, combinations) or mixture, obs=data.words)


def _any_value(site: Site) -> Array | None:
    if site["type"] == "sample" and is_per_use(site) and not site["is_observed"]:
        return jnp.zeros(site["fn"].shape(), jnp.int32)
    return None


def _as_one_sense(mixture: "Mixture", run: Any, combinations: Array) -> OneSense | None:
    def of_words(combination: Array) -> tuple[Array, Array]:
        words = run(combination)[1]
        return words.word_probs, words.weights

    if type(mixture.components) is not OneSense:
        return None
    try:  # Without an axis for the results, vmap refuses any that depend on the combination.
        word_probs, weights = jax.vmap(of_words, out_axes=None)(combinations)
    except ValueError:
        return None
    return OneSense(mixture.data, mixture.mixture, word_probs, weights)


class Mixture(Likelihood):
    """Each use draws one of the `components`, whose arrays have a first axis for them."""

    pytree_data_fields = ("parts", "components")

    def __init__(self, data: Data, parts: Float[Array, "components uses"], components: Any) -> None:
        self.parts, self.components = parts, components
        overall = jnp.tensordot(parts.mean(1), components.word_probs, 1)
        super().__init__(data, (parts[..., None] * components.mixture).sum(0), overall)

    def log_prob(self, value: Words) -> Array:
        return jax.nn.logsumexp(self._joint(value), 0)

    def sense_probs(self, words: Words) -> PerUse:
        of_each = jax.vmap(lambda component: component.sense_probs(words))(self.components)
        return (jax.nn.softmax(self._joint(words), 0)[..., None] * of_each).sum(0)

    def sample_with_senses(self, key: Array) -> tuple[Words, Words]:
        choice_key, key = jax.random.split(key)
        chosen = jax.random.categorical(choice_key, jnp.log(self.parts), axis=0)
        words, senses = jax.vmap(lambda each: each.sample_with_senses(key))(self.components)
        uses = jnp.arange(len(chosen))
        return words[chosen, uses], senses[chosen, uses]

    def _joint(self, words: Words) -> Array:
        of_words = jax.vmap(lambda component: component.log_prob(words))(self.components)
        return jnp.log(self.parts + TINY) + of_words
