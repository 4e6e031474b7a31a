"""One step of stochastic collapsed variational inference (SCVB0; Foulds et al. 2013).

The word probabilities are integrated out, and only soft counts n are kept. A step takes one
minibatch out of the counts, scores its uses with what remains, and adds it back:

    theta[w, k] = (n[w, k] + smoothing[w]) / (n[k] + sum of smoothing)
    P(use has sense k) ∝ share[period, k] * product over its words w of P(w | k) ** slot weight

`Priors` says how P(w | k) follows from theta. During these steps, no use is scored by counts that
hold it. On ten-word contexts that decides between finding senses and finding nothing, and it makes
the likelihood a cross-validated one. Each minibatch's last contribution is remembered (Hughes &
Sudderth 2013), so there is no learning rate.

A target's chains step together. Arrays end in [chains, senses], so that one look-up of a word
serves them all.
"""

from collections.abc import Callable
from functools import partial
from operator import itemgetter
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax.scipy.special import gammaln
from jaxtyping import Array, Bool, Float

from dwsi_ppl.inference.device.batches import batch_max
from dwsi_ppl.inference.device.exports import exportable
from dwsi_ppl.inference.padding import AnyArray
from dwsi_ppl.inference.words import token_senses
from dwsi_ppl.inference.words.minibatches import Minibatches
from dwsi_ppl.inference.words.priors import Priors
from dwsi_ppl.models.distributions import TINY
from dwsi_ppl.models.likelihoods import normalised, sum_slots, urn

PerUse = Float[Array, "uses chains senses"]
PerPeriod = Float[Array, "periods chains senses"]
Alive = Bool[Array, "chains senses"]  # Which senses each chain has.


@exportable
class Counts(NamedTuple):
    """The sufficient statistics."""

    words: AnyArray  # [vocabulary, chains x senses]
    tokens: AnyArray  # [chains, senses]
    uses: AnyArray  # [periods, chains, senses]
    encodings: AnyArray  # [features + 1, chains, senses]: sums, then the number of encoded uses

    @classmethod
    def zeros(cls, words: int, periods: int, data: Minibatches, alive: Alive) -> "Counts":
        sizes = (), (periods,), data.encodings.shape[-1:]
        return cls(jnp.zeros((words, alive.size)), *(jnp.zeros((*n, *alive.shape)) for n in sizes))

    def map(self, function: Callable[..., Array], *others: "Counts") -> "Counts":
        """`function` sees every field as [..., chains, senses]."""
        opened = (c._replace(words=c.words.reshape(-1, *c.tokens.shape)) for c in (self, *others))
        mapped = jax.tree.map(function, *opened)
        return mapped._replace(words=mapped.words.reshape(self.words.shape))


class Scored(NamedTuple):
    """A minibatch's senses. The first two fields are what it adds to the counts."""

    tokens: Float[Array, "slots uses chains senses"] | None  # None if each counts as its use does.
    occurs: PerUse  # The probability that a use has the sense at all.
    probabilities: AnyArray  # [uses, chains, senses]. The search keeps None.
    log_likelihood: Float[Array, "uses chains 1"]
    drawn: AnyArray = None  # [uses, chains, senses]: the tokens drawn for each sense, if they mix


class SweepState(NamedTuple):
    counts: Counts
    alive: Alive
    scored: Scored  # Of every minibatch, along a first axis.


class Predictive(NamedTuple):
    """The posterior predictive distribution of words, given some counts."""

    priors: Priors  # Its tables have a column for each sense of each chain, or one for all.
    mass: Array  # The sum of the smoothing.
    counts: Counts
    smoothing_factor: Array | float = 1.0

    @classmethod
    def of(cls, priors: Priors, counts: Counts) -> "Predictive":
        def for_all_chains(table: Array) -> Array:
            return table if table.shape[1] == 1 else jnp.tile(table, len(counts.tokens))

        return cls(priors.map_word_tables(for_all_chains), priors.smoothing.sum(0), counts)

    def token_probs(self, words: Array) -> tuple[Array, Array | None]:
        """[*words, chains x senses]: P(word | sense), and the part of it that is no background."""
        priors, counts = self.priors, self.counts
        mass = (counts.tokens.clip(0) + self.smoothing_factor * self.mass).ravel()
        seen = counts.words[words].clip(0)
        theta = (seen + self.smoothing_factor * priors.smoothing[words]) * (1 / mass)
        if priors.scale is None:
            return theta, None
        from_sense = priors.scale[words] * theta
        probs = from_sense + priors.background[words] + TINY
        return probs, from_sense / probs


# How a minibatch is scored under the `Predictive`. The search and the fit each have their own.
Scorer = Callable[[Minibatches, Predictive, Alive], Scored]


def score(
    batch: Minibatches, shares: PerUse, predictive: Predictive, mixed: bool, draw: AnyArray = False
) -> Scored:
    """Score a minibatch, given each use's prior `shares`.

    If `mixed`, each token has a sense. The words count it softly, and `draw` also draws one.
    """
    if batch.labels is not None:
        labels = batch.labels[:, None, None]
        shares *= (labels < 0) | (labels == jnp.arange(shares.shape[-1]))
    shares, of_encodings = _given_encodings(batch, shares, predictive)
    if mixed:
        scored = _mixed_senses(batch, shares, predictive, draw)
    else:
        scored = _one_sense(batch, shares, predictive)
    real = batch.present.any(0)[:, None, None]
    return Scored(
        scored.tokens,
        scored.occurs * real,
        scored.probabilities * real,
        (scored.log_likelihood + of_encodings) * real,
        scored.drawn,
    )


def _one_sense(batch: Minibatches, shares: PerUse, predictive: Predictive) -> Scored:
    def add_slot(total: Array, slot: tuple[Array, Array]) -> tuple[Array, Array | None]:
        words, weights = slot
        probs, from_sense = predictive.token_probs(words)
        return total + weights * jnp.log(probs), from_sense

    slots = batch.words, _token_weights(batch, predictive.priors)
    joint, from_sense = jax.lax.scan(add_slot, _flat(jnp.log(shares)), slots, unroll=5)
    senses, log_likelihood = _softmax(joint.reshape(shares.shape))
    tokens = None if from_sense is None else (from_sense * _flat(senses)).reshape(-1, *senses.shape)
    return Scored(tokens, senses, senses, log_likelihood)


def _mixed_senses(
    batch: Minibatches, shares: PerUse, predictive: Predictive, draw: AnyArray
) -> Scored:
    probs, from_sense = predictive.token_probs(batch.words)
    shape = len(probs), *shares.shape
    present = jnp.broadcast_to(batch.present[..., None], shape[:-1])
    tokens, log_likelihood = urn(shares, probs.reshape(shape), present)
    probabilities = normalised(sum_slots(tokens))

    def drawn() -> Array:
        key, main = jax.random.key(batch.words.sum()), probabilities.argmax(-1)
        return token_senses.counts(key, shares, probs.reshape(shape), present, main)

    return Scored(
        tokens=tokens if from_sense is None else tokens * from_sense.reshape(shape),
        occurs=1 - (1 - tokens).prod(0),
        probabilities=probabilities,
        log_likelihood=log_likelihood[..., None],
        drawn=jax.lax.cond(draw, drawn, lambda: 0 * probabilities),
    )


def _given_encodings(batch: Minibatches, shares: PerUse, predictive: Predictive) -> tuple[Any, Any]:
    """The shares once the encodings are seen, and their log likelihood up to a constant."""
    priors, sums = predictive.priors, predictive.counts.encodings
    if not len(sums):
        return shares, 0.0
    encodings, is_encoded = batch.encodings[:, :-1], batch.encodings[:, -1:]

    @partial(jax.vmap, in_axes=1, out_axes=1)
    def log_normal(sums: Array) -> Array:
        means, _ = centres(sums, priors)
        precision = jnp.broadcast_to(priors.use_spread**-2.0, means.shape)
        terms = encodings @ (precision * means) - (precision * means**2).sum(0) / 2
        # These terms are relative to the first sense, and so vanish if all have the same spread.
        terms -= encodings**2 @ (precision - precision[:, :1]) / 2
        return is_encoded * (terms + jnp.log(precision / precision[:, :1]).sum(0) / 2)

    return _softmax(jnp.log(shares) + log_normal(sums))


def centres(sums: AnyArray, priors: Priors) -> tuple[AnyArray, AnyArray]:
    """The normal posterior of one chain's centres: means and deviations [features, senses]."""
    prior_uses = (priors.use_spread / priors.centre_spread) ** 2
    uses = sums[-1] + prior_uses
    mean = (sums[:-1] + prior_uses * priors.centre_mean) / uses
    return mean, priors.use_spread / uses**0.5 + 0 * mean


def initial_state(
    data: Minibatches,
    predictive: Predictive,
    alive: Alive,
    senses: Float[Array, "batches uses chains senses"],
    mixed: bool,
) -> SweepState:
    """Add the uses to the counts with these probabilities. A row of zeros adds nothing."""
    by_token = mixed or predictive.priors.scale is not None
    tokens = jnp.repeat(senses[:, None], data.words.shape[1], 1) if by_token else None
    scored = Scored(
        tokens, senses, senses, jnp.zeros_like(senses[..., :1]), senses if mixed else None
    )

    def add(index: int, counts: Counts) -> Counts:
        return add_counts(counts, predictive.priors, *minibatch((data, scored), index))

    counts = jax.lax.fori_loop(0, batch_count(data), add, predictive.counts)
    return SweepState(counts, alive, scored)


def sweep(
    scorer: Scorer, data: Minibatches, predictive: Predictive, state: SweepState
) -> SweepState:
    """One step for each minibatch."""

    # A step reads the next minibatch after it writes its results, or XLA would copy all of them.
    def step(index: int, carry: tuple[SweepState, Any]) -> tuple[SweepState, Any]:
        state, (batch, old) = carry
        others = add_counts(state.counts, predictive.priors, batch, old, sign=-1)
        new = scorer(batch, predictive._replace(counts=others), state.alive)
        scored = jax.tree.map(lambda rows, row: rows.at[index].set(row), state.scored, new)
        counts = add_counts(others, predictive.priors, batch, new)
        return SweepState(counts, state.alive, scored), minibatch((data, scored), index + 1)

    first = state, minibatch((data, state.scored), 0)
    return jax.lax.fori_loop(0, batch_count(data), step, first)[0]


def add_counts(
    counts: Counts, priors: Priors, batch: Minibatches, scored: Scored, sign: int = 1
) -> Counts:
    """Add a minibatch to the counts, or with a `sign` of -1 take it out."""
    weights, uses = sign * _token_weights(batch, priors), _flat(scored.occurs)
    if scored.tokens is None:
        tokens, totals = uses[None], weights.sum((0, 2)) @ uses
    else:
        tokens = _flat(scored.tokens)
        totals = weights.ravel() @ tokens.reshape(weights.size, -1)
    words = jnp.where(batch.present, batch.words, len(counts.words))  # A scatter skips these.
    return Counts(
        _add_rows(counts.words, words, weights * tokens),
        counts.tokens + totals.reshape(counts.tokens.shape),
        _add_rows(_flat(counts.uses), batch.period, sign * uses).reshape(counts.uses.shape),
        counts.encodings + (batch.encodings.T @ (sign * uses)).reshape(counts.encodings.shape),
    )


def log_marginal(predictive: Predictive, state: SweepState) -> Float[Array, "chains"]:
    """The Dirichlet-multinomial log likelihood of the soft word counts."""
    words, prior = state.counts.words.clip(0), predictive.priors.smoothing + TINY
    of_words = (prior[:, 0] > TINY) @ (gammaln(words + prior) - gammaln(prior))
    of_totals = gammaln(predictive.mass) - gammaln(state.counts.tokens.clip(0) + predictive.mass)
    return (of_words.reshape(state.alive.shape) + of_totals).sum(-1, where=state.alive)


def batch_count(data: Minibatches) -> Array:
    """How many minibatches to visit. Padding is skipped, unless another target fills it."""
    is_filled = data.present.any((1, 2))
    return batch_max(jnp.where(is_filled, jnp.arange(len(is_filled)) + 1, 0).max())


def minibatch(tree: Any, index: Array | int) -> Any:
    return jax.tree.map(itemgetter(index), tree)


def _token_weights(batch: Minibatches, priors: Priors) -> Float[Array, "slots uses 1"]:
    return (batch.present * priors.slot_weights[:, None])[..., None]


def _softmax(logits: Array) -> tuple[Array, Array]:
    """The softmax, and the logarithm of its denominator."""
    top = logits.max(-1, keepdims=True)
    weights = jnp.exp(logits - top)
    total = weights.sum(-1, keepdims=True)
    return weights / total, top + jnp.log(total)


def _flat(array: Array) -> Array:
    """Join the chains and the senses into one axis."""
    return jax.lax.collapse(array, array.ndim - 2)


def _add_rows(table: Array, indices: Array, rows: Array) -> Array:
    return table.at[indices].add(rows, mode="drop")
