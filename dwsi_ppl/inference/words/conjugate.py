"""The conjugate sites: their priors, read at a target's own shape, and their posteriors."""

from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array
from numpyro import handlers
from numpyro.distributions import Beta

from dwsi_ppl.arrays import normalised
from dwsi_ppl.inference import sweeps
from dwsi_ppl.inference.batches import Batched
from dwsi_ppl.inference.exports import returned
from dwsi_ppl.inference.plan import Plan
from dwsi_ppl.inference.problem import Problem, pad, sense_mask
from dwsi_ppl.inference.sense_count import Sticks
from dwsi_ppl.inference.supports import placed, traced_at
from dwsi_ppl.inference.sweeps import Counts, Priors
from dwsi_ppl.inference.traces import Trace, bare, prior_mixture, traced
from dwsi_ppl.models import Data

_SMOOTHING = 0.5  # with which to sketch the words of a model that has no Dirichlet for them


returned(Sticks)  # its own file needs no JAX


@returned
class Reading(NamedTuple):
    priors: Priors  # `shares` is the mixture at a neutral point, of which an urn needs the total
    sticks: Sticks

    def for_senses(self, senses: int) -> Priors:
        """With the sense axis cut to that of `sense_mask`."""
        width = len(sense_mask(senses))
        cut = {n: v[:, :width] for n, v in self.priors._asdict().items() if np.ndim(v) == 2}
        return self.priors._replace(**cut)

    def for_words(self, words: np.ndarray, length: int) -> "Reading":
        """With only these words, padded to `length`."""
        cut = {name: pad(table[words], length) for name, table in _word_tables(self.priors).items()}
        return self._replace(priors=self.priors._replace(**cut))


def read(plan: Plan, problems: Sequence[Problem], senses: int) -> list[Reading]:
    """The model's numbers for up to `senses`. Sites that are not conjugate get stand-ins."""
    jobs = ((p.by_period(p.shape, sense_mask(max(senses, p.senses or 0))),) for p in problems)
    program = Batched(
        _read, (plan,), lambda data: 12 * data.senses.size * data.vocabulary.size, hasty=True
    )
    return [own._replace(priors=_narrowed(own.priors)) for own in program(jobs)]


def _word_tables(priors: Priors) -> dict[str, np.ndarray]:
    tables = {name: getattr(priors, name) for name in ("smoothing", "own", "borrowed")}
    return {name: table for name, table in tables.items() if table is not None}


def _narrowed(priors: Priors) -> Priors:
    """One column serves where all senses have the same."""
    alike = {name: own for name, own in _word_tables(priors).items() if (own == own[:, :1]).all()}
    return priors._replace(**{name: table[:, :1].copy() for name, table in alike.items()})


def _read(plan: Plan, data: Data) -> Reading:
    trace = traced_at(plan.model.model, data, {})
    size, words = (len(data.senses), len(data.vocabulary)), bare(trace["words"]["fn"])

    def columns(array: Array | float, shape: tuple[int, ...] = size) -> Array:
        return jnp.broadcast_to(jnp.asarray(array, float), shape).T

    def word_probs_at(value: float) -> Array:
        fixed = handlers.substitute(
            placed(plan.model.model, {}), {"word_probs": jnp.full(size, value)}
        )
        return columns(bare(traced(fixed, data, {})["words"]["fn"]).word_probs)

    nearness = words.weights[0] if hasattr(words, "weights") else jnp.ones(len(data.distance))
    priors = Priors(columns(_SMOOTHING), nearness=nearness, shares=prior_mixture(trace))
    if plan.roles.plain_words:
        priors = priors._replace(smoothing=columns(bare(trace["word_probs"]["fn"]).concentration))
        if words.word_probs is not trace["word_probs"]["value"]:
            borrowed = word_probs_at(0.0)
            priors = priors._replace(own=word_probs_at(1.0) - borrowed, borrowed=borrowed)
    if "centres" in trace and "encodings" in trace and not plan.roles.not_conjugate:
        prior, shape = bare(trace["centres"]["fn"]), trace["centres"]["value"].shape
        priors = priors._replace(
            centre_mean=columns(prior.loc, shape),
            centre_spread=columns(prior.scale, shape),
            use_spread=columns(bare(trace["encodings"]["fn"]).spread, shape),
        )
    priors = priors._replace(smoothing=priors.smoothing * data.vocabulary[:, None])
    return Reading(priors, _sticks(plan, trace, data))


def _sticks(plan: Plan, trace: Trace, data: Data) -> Sticks:
    """Sticks of another family, or under a hyperprior, get the Beta with their moments."""
    site = trace.get("sticks")
    if site is None or jnp.shape(site["value"]) != data.senses.shape:
        return Sticks()
    if "sticks" in plan.roles.rootless and type(prior := bare(site["fn"])) is Beta:
        return Sticks(prior.concentration1, prior.concentration0)

    def draw(key: Array) -> Array:
        return traced(handlers.seed(plan.model.model, key), data, {})["sticks"]["value"]

    draws = jax.vmap(draw)(jax.random.split(jax.random.key(0), 2000))
    mean = draws.mean(0).clip(1e-6, 1 - 1e-6)
    total = (mean * (1 - mean) / (draws.var(0) + 1e-12) - 1).clip(1e-6)
    return Sticks(mean * total, (1 - mean) * total)


class Words(NamedTuple):
    """The posterior of `word_probs` and `centres`, without padding."""

    concentration: np.ndarray  # [senses, vocabulary]
    centres: np.ndarray | None  # [2, senses, features]: means and deviations

    @classmethod
    def of(cls, priors: Priors, counts: Counts, senses: int, vocabulary: int) -> "Words":
        concentration = (counts.words.clip(0) + priors.smoothing)[:vocabulary, :senses].T
        if not len(counts.encodings):
            return cls(concentration, None)
        centres = np.stack(sweeps.centres(counts.encodings, priors))
        return cls(concentration, centres.swapaxes(1, 2)[:, :senses])

    def mean(self) -> dict[str, np.ndarray]:
        centres = {} if self.centres is None else {"centres": self.centres[0]}
        return {"word_probs": normalised(self.concentration), **centres}

    def sample(self, rng: np.random.Generator) -> dict[str, np.ndarray]:
        weights = rng.standard_gamma(self.concentration, dtype=np.float32)
        centres = {name: draws[0] for name, draws in self.sample_centres(rng, 1).items()}
        return {"word_probs": normalised(weights), **centres}

    def sample_centres(self, rng: np.random.Generator, draws: int) -> dict[str, np.ndarray]:
        if self.centres is None:
            return {}
        mean, deviation = self.centres
        return {"centres": mean + deviation * rng.standard_normal((draws, *mean.shape), np.float32)}

    def log_prior_ratio(self, priors: Priors, values: dict[str, np.ndarray]) -> float:
        """The log of prior over posterior density at padded `values`, up to a constant."""
        senses, vocabulary = self.concentration.shape
        counts = self.concentration - priors.smoothing[:vocabulary, :senses].T
        logs = np.log(values["word_probs"][:senses, :vocabulary] + np.float32(1e-30))
        ratio = -(counts * logs).sum(dtype=float)
        if self.centres is not None:
            centres, (mean, deviation) = values["centres"][:senses], self.centres
            prior = (centres - priors.centre_mean.T[:senses]) / priors.centre_spread.T[:senses]
            ratio += (np.square((centres - mean) / deviation) - np.square(prior)).sum() / 2
        return float(ratio)
