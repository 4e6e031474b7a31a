"""The full conditionals of conjugate word sites, given each token's sense. gibbs.py uses them.

The hyperparameters h are drawn with the words and centres integrated out, since given those they
could hardly move. With n the tokens that a sense gave, and m those that its background gave,

    log p(h | counts) = log p(h) + log DirichletMultinomial(n | smoothing(h))
                        + sum of n * log scale(h) + m * log background(h)
                        + log of the encodings' normal marginal likelihood

This is exact, but for a model that has both a background and weights by slot. There a token is
given to one of the two, and then counts with its weight.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.special import betaln
from jaxtyping import Array, Float

from dwsi_ppl.inference.shares import slices
from dwsi_ppl.inference.shares.density import Shapes, length, unpack
from dwsi_ppl.inference.shares.slices import PseudoTarget
from dwsi_ppl.inference.structure.plan import Plan
from dwsi_ppl.inference.structure.probes import probe
from dwsi_ppl.inference.structure.traces import log_terms
from dwsi_ppl.inference.structure.unconstrained import log_jacobian, trace_at, unconstrained_shape
from dwsi_ppl.inference.words import step
from dwsi_ppl.inference.words.priors import Priors, word_priors
from dwsi_ppl.models import Data, MaskedDirichlet
from dwsi_ppl.models.distributions import TINY


class Counts(NamedTuple):
    of_senses: Float[Array, "vocabulary senses"]
    of_background: Float[Array, "vocabulary senses"] | None
    encodings: Float[Array, "features+1 senses"] | None  # Their sums, and then their number.
    squares: Float[Array, "features senses"] | None


def first_hyperparameters(plan: Plan, senses: int) -> np.ndarray:
    return np.zeros(length(_shapes(plan, senses)), np.float32)


def _shapes(plan: Plan, senses: int) -> Shapes:
    return probe(
        plan.model.model,
        plan.sizes._replace(sense=senses),
        lambda trace, _: tuple(
            (name, unconstrained_shape(trace[name])) for name in plan.roles.word_hyperparameters
        ),
    )


class Words:
    """It lives inside a program. Its methods take the hyperparameters as one free vector."""

    def __init__(self, plan: Plan, data: Data) -> None:
        self.plan, self.data, self.shapes = plan, data, _shapes(plan, len(data.senses))

    def priors(self, hyperparameters: Array) -> Priors:
        return word_priors(self.plan, self.data, unpack(hyperparameters, self.shapes))

    def count(self, key: Array, senses: Array, priors: Priors, theta: Array | None) -> Counts:
        """Without the senses' words `theta`, no token is put down to the background."""
        data, table = self.data, jnp.zeros_like(priors.smoothing)
        places, weights = (data.words, senses), data.present * priors.slot_weights
        of_background = None
        if priors.scale is not None:
            of_sense = 1.0 if theta is None else priors.scale * theta.T
            part = priors.background / (of_sense + priors.background + TINY)
            from_background = weights * jax.random.bernoulli(
                key, part[places] * (theta is not None)
            )
            of_background, weights = (
                table.at[places].add(from_background),
                weights - from_background,
            )
        counts = Counts(table.at[places].add(weights), of_background, None, None)
        if "centres" not in self.plan.word_sites:
            return counts
        assert data.encodings is not None and data.encoded is not None
        members = jax.nn.one_hot(senses[:, 0], len(data.senses)) * data.encoded[:, None]
        sums = jnp.vstack([data.encodings.T @ members, members.sum(0)])
        return counts._replace(encodings=sums, squares=data.encodings.T**2 @ members)

    def update(
        self, key: Array, hyperparameters: Array, counts: Counts, pseudo_target: PseudoTarget
    ) -> Array:
        if not (size := len(hyperparameters)):
            return hyperparameters

        def log_density(x: Array) -> Array:
            free = unpack(x, self.shapes)
            trace = trace_at(self.plan.model.model, self.data, free)
            prior = sum(log_terms(trace[name]).sum() for name in self.plan.roles.word_densities)
            return prior + log_jacobian(trace, free) + log_marginal(self.priors(x), counts)

        noise = slices.uniforms(key, (size, slices.TRIES + 1))
        return slices.step(noise, log_density, hyperparameters, pseudo_target)

    def draw(
        self, key: Array, hyperparameters: Array, counts: Counts
    ) -> tuple[dict[str, Array], Priors, tuple[Array, Array | None]]:
        """The values of all word sites, their priors, and the fields of a `ConjugatePosterior`."""
        trace = trace_at(self.plan.model.model, self.data, unpack(hyperparameters, self.shapes))
        priors, (word_key, centre_key) = self.priors(hyperparameters), jax.random.split(key)
        values = {name: trace[name]["value"] for name, _ in self.shapes}
        concentration = (priors.smoothing + counts.of_senses).T
        values["word_probs"] = MaskedDirichlet(concentration, self.data.vocabulary).sample(word_key)
        if counts.encodings is None:
            return values, priors, (concentration, None)
        mean, deviation = centres = jnp.stack(step.centres(counts.encodings, priors)).swapaxes(1, 2)
        values["centres"] = mean + deviation * jax.random.normal(centre_key, mean.shape)
        return values, priors, (concentration, centres)


def log_marginal(priors: Priors, counts: Counts) -> Array:
    """Up to a constant. Beta functions keep the digits that float32 would lose in large gammas."""

    def log_betas(smoothing: Array, seen: Array) -> Array:
        return betaln(smoothing + TINY, seen + (seen == 0)).sum(where=seen > 0)

    seen = counts.of_senses
    total = log_betas(priors.smoothing.sum(0), seen.sum(0)) - log_betas(priors.smoothing, seen)
    if counts.of_background is not None:
        total += (seen * jnp.log(priors.scale + TINY)).sum()
        total += (counts.of_background * jnp.log(priors.background + TINY)).sum()
    if counts.encodings is None or counts.squares is None:
        return total
    sums, uses = counts.encodings[:-1], counts.encodings[-1]
    mean, noise = sums / uses.clip(1), priors.use_spread**2
    of_mean = noise + uses * priors.centre_spread**2  # It is `uses` times the mean's variance.
    within = (counts.squares - sums * mean) / noise + (uses - 1) * jnp.log(noise)
    between = uses * (mean - priors.centre_mean) ** 2 / of_mean + jnp.log(of_mean)
    return total - (within + between).sum() / 2
