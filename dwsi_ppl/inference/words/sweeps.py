"""Collapsed stochastic steps (Hoffman et al. 2013; Foulds et al. 2013), with memoised counts.

The uses are split at random into minibatches. A step takes one minibatch out of the soft counts,
scores it with what remains, and puts it back. So no use vouches for itself, which on ten-word
contexts decides between finding senses and finding nothing, and the likelihood that falls out is
cross-validated.

A target's chains step together. Arrays end in [chains, senses], so that one look-up of a word
serves them all.
"""

from collections.abc import Callable
from functools import partial
from operator import itemgetter
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float

from dwsi_ppl.inference import devices, quick
from dwsi_ppl.inference.batches import most
from dwsi_ppl.inference.exports import returned
from dwsi_ppl.inference.minibatches import Minibatches
from dwsi_ppl.inference.problem import Numbers
from dwsi_ppl.models import stick_breaking
from dwsi_ppl.models.distributions import TINY
from dwsi_ppl.models.likelihoods import normalised, over_slots, urn

PerUse = Float[Array, "uses chains senses"]
PerPeriod = Float[Array, "periods chains senses"]
Alive = Bool[Array, "chains senses"]


@returned
class Priors(NamedTuple):
    """The numbers that collapsed steps read from a model. An axis may have length 1.

    A word's probability in a sense is `own` times its Dirichlet probability, plus `borrowed`.
    """

    smoothing: Numbers  # [vocabulary, senses]: the Dirichlet's concentration; 0 for padding
    own: Numbers = None  # [vocabulary, senses]; None for 1, with nothing borrowed
    borrowed: Numbers = None
    nearness: Numbers = 1.0  # a weight per slot; in a program, None if all are 1
    centre_mean: Numbers = 0.0  # [features, senses], as are the spreads
    centre_spread: Numbers = 1.0
    use_spread: Numbers = 1.25
    shares: Numbers = None  # [periods, senses]; an urn's concentration if senses mix

    def at_slots(self, slots: np.ndarray) -> "Priors":
        return self._replace(nearness=None if (self.nearness == 1).all() else self.nearness[slots])


@returned
class Counts(NamedTuple):
    words: Numbers  # [vocabulary, chains x senses]
    tokens: Numbers  # [chains, senses]
    uses: Numbers  # [periods, chains, senses]
    encodings: Numbers  # [features + 1, chains, senses]: sums, and last the number of encoded uses

    def map(self, function: Callable[..., Array], *others: "Counts") -> "Counts":
        """`function` sees every field as [..., chains, senses]."""
        opened = (c._replace(words=c.words.reshape(-1, *c.tokens.shape)) for c in (self, *others))
        mapped = jax.tree.map(function, *opened)
        return mapped._replace(words=mapped.words.reshape(self.words.shape))


class Scored(NamedTuple):
    """What a minibatch adds to the counts, and how it was scored."""

    tokens: Float[Array, "slots uses chains senses"] | None  # None if each counts as its use does
    uses: PerUse  # the probability that a use has the sense at all
    probabilities: Numbers  # [uses, chains, senses]; None in a state that need not keep them
    log_likelihood: Float[Array, "uses chains 1"]


class State(NamedTuple):
    counts: Counts
    alive: Alive
    scored: Scored  # of every minibatch


class Update(NamedTuple):
    """The places where conjugate models differ."""

    shares: Callable[[PerPeriod, Alive, Priors], PerPeriod]
    score: Callable[[Minibatches, PerUse, "Lookup"], Scored]
    timeless: bool = False  # time helps to place a use, but its reported scores leave time out


class Lookup(NamedTuple):
    """The priors with a column for each sense of each chain, and the counts to add to them."""

    priors: Priors
    mass: Array  # the total of the smoothing
    counts: Counts
    growth: Array | float = 1.0  # a factor on the smoothing

    @classmethod
    def of(cls, priors: Priors, counts: Counts) -> "Lookup":
        def tiled(table: Array | None) -> Array | None:
            alike = table is None or table.shape[1] == 1
            return table if alike else jnp.tile(table, len(counts.tokens))  # type: ignore[arg-type]

        tables = {name: tiled(getattr(priors, name)) for name in ("smoothing", "own", "borrowed")}
        return cls(priors._replace(**tables), priors.smoothing.sum(0), counts)

    def token_probs(self, words: Array) -> tuple[Array, Array | None]:
        """[*words, chains x senses]: probabilities, and the part that is the sense's own."""
        priors, counts = self.priors, self.counts
        mass = (counts.tokens.clip(0) + self.growth * self.mass).ravel()
        seen = _rows(counts.words, words).clip(0)
        probs = (seen + self.growth * _rows(priors.smoothing, words)) * (1 / mass)
        if priors.own is None:
            return probs, None
        own = _rows(priors.own, words) * probs
        either = own + _rows(priors.borrowed, words) + TINY
        return either, own / either


def given_shares(uses: PerPeriod, alive: Alive, priors: Priors) -> PerPeriod:
    """Here the priors' shares have an axis for the chains."""
    return priors.shares * alive


def pooled_shares(uses: PerPeriod, alive: Alive, priors: Priors) -> PerPeriod:
    """The posterior mean under uniform sticks, the same in every period."""
    totals = uses.sum(0) * alive
    onwards = totals @ np.tri(alive.shape[1], dtype=np.float32)
    sticks = (1 + totals) / (2 + onwards)
    return jnp.broadcast_to(jax.vmap(stick_breaking)(sticks, alive), uses.shape)


def one_sense(batch: Minibatches, shares: PerUse, lookup: Lookup) -> Scored:
    def add(total: Array, slot: tuple[Array, Array]) -> tuple[Array, Array | None]:
        probs, own = lookup.token_probs(slot[0])
        return total + slot[1] * quick.log(probs), own

    prior = _flat(jnp.where(shares > 0, quick.log(shares), -jnp.inf))
    joint, own = jax.lax.scan(add, prior, (batch.words, _weights(batch, lookup.priors)), unroll=5)
    senses, log_likelihood = _softmax(joint.reshape(shares.shape))
    tokens = None if own is None else (own * _flat(senses)).reshape(-1, *senses.shape)
    return Scored(tokens, senses, senses, log_likelihood)


def mixed_senses(batch: Minibatches, shares: PerUse, lookup: Lookup) -> Scored:
    probs, own = lookup.token_probs(batch.words)
    shape = len(probs), *shares.shape
    present = jnp.broadcast_to(batch.present[..., None], shape[:-1])
    tokens, log_likelihood = urn(shares, probs.reshape(shape), present)
    return Scored(
        tokens if own is None else tokens * own.reshape(shape),
        1 - (1 - tokens).prod(0),
        normalised(over_slots(tokens)),
        log_likelihood[..., None],
    )


def no_counts(words: int, periods: int, data: Minibatches, alive: Numbers) -> Counts:
    sizes = (), (periods,), data.encodings.shape[-1:]
    return Counts(jnp.zeros((words, alive.size)), *(jnp.zeros((*n, *alive.shape)) for n in sizes))


def init(
    update: Update,
    data: Minibatches,
    lookup: Lookup,
    alive: Alive,
    senses: Float[Array, "batches uses chains senses"],
) -> State:
    """Add the uses to the counts with these probabilities. A row of zeros adds nothing yet."""
    apart = update.score is mixed_senses or lookup.priors.own is not None
    tokens = jnp.repeat(senses[:, None], data.words.shape[1], 1) if apart else None
    scored = Scored(tokens, senses, senses, jnp.zeros_like(senses[..., :1]))

    def add(index: int, counts: Counts) -> Counts:
        batch, rows = minibatch((data, scored), index)
        return added(counts, lookup.priors, batch, rows, 1)

    return State(jax.lax.fori_loop(0, batches(data), add, lookup.counts), alive, scored)


def sweep(update: Update, data: Minibatches, lookup: Lookup, state: State) -> State:
    """One step for each minibatch."""

    # Each step reads the next one's rows after writing its own, or XLA would copy all rows.
    def step(index: int, carry: tuple[State, Any]) -> tuple[State, Any]:
        state, (batch, stale) = carry
        others = added(state.counts, lookup.priors, batch, stale, -1)
        fresh = score(update, batch, lookup._replace(counts=others), state.alive)
        if stale.probabilities is None:
            fresh = fresh._replace(probabilities=None)
        scored = jax.tree.map(lambda rows, row: rows.at[index].set(row), state.scored, fresh)
        counts = added(others, lookup.priors, batch, fresh, 1)
        return State(counts, state.alive, scored), minibatch((data, scored), index + 1)

    return jax.lax.fori_loop(0, batches(data), step, (state, minibatch((data, state.scored), 0)))[0]


def batches(data: Minibatches) -> Array:
    """How many minibatches to visit: padding is skipped unless another target fills it."""
    return most(jnp.where(data.present.any((1, 2)), jnp.arange(len(data.present)) + 1, 0).max())


def minibatch(tree: Any, index: Array | int) -> Any:
    return jax.tree.map(itemgetter(index), tree)


def log_marginal(lookup: Lookup, counts: Counts, alive: Alive) -> Float[Array, "chains"]:
    """The log marginal likelihood of the soft word counts."""
    words, prior, mass = counts.words.clip(0), lookup.priors.smoothing + TINY, lookup.mass
    fit = (prior[:, 0] > TINY) @ (quick.log_gamma(words + prior) - quick.log_gamma(prior))
    level = quick.log_gamma(mass) - quick.log_gamma(counts.tokens.clip(0) + mass)
    return (fit.reshape(alive.shape) + level).sum(-1, where=alive)


def score(update: Update, batch: Minibatches, lookup: Lookup, alive: Alive) -> Scored:
    priors, uses = lookup.priors, lookup.counts.uses.clip(0)
    shares = update.shares(uses, alive, priors)[batch.period]
    if batch.labels is not None:
        labels = batch.labels[:, None, None]
        shares *= (labels < 0) | (labels == jnp.arange(alive.shape[1]))
    informed, viewed = _view(batch, shares, lookup.counts.encodings, priors)
    scored = update.score(batch, informed, lookup)
    if update.timeless:
        timeless = scored.probabilities * pooled_shares(uses, alive, priors)[0] / (shares + TINY)
        viewed += jnp.log(timeless.sum(-1, keepdims=True))
        scored = scored._replace(probabilities=normalised(timeless))
    real = batch.present.any(0)[:, None, None]
    return Scored(
        scored.tokens,
        scored.uses * real,
        scored.probabilities * real,
        (scored.log_likelihood + viewed) * real,
    )


def added(counts: Counts, priors: Priors, batch: Minibatches, scored: Scored, sign: int) -> Counts:
    weights, uses = sign * _weights(batch, priors), sign * _flat(scored.uses)
    if scored.tokens is None:
        tokens, totals = _flat(scored.uses)[None], weights.sum((0, 2)) @ _flat(scored.uses)
    else:
        tokens = _flat(scored.tokens)
        totals = weights.ravel() @ tokens.reshape(weights.size, -1)
    words = jnp.where(batch.present, batch.words, len(counts.words))  # a scatter skips these
    return Counts(
        _add_tokens(counts.words, words, sign, priors.nearness, tokens),
        counts.tokens + totals.reshape(counts.tokens.shape),
        _add_rows(_flat(counts.uses), batch.period, uses).reshape(counts.uses.shape),
        counts.encodings + (batch.encodings.T @ uses).reshape(counts.encodings.shape),
    )


def _flat(array: Array) -> Array:
    """With chains and senses as one axis, which is long enough for vector instructions."""
    return jax.lax.collapse(array, array.ndim - 2)


def _rows(table: Array, indices: Array) -> Array:
    return table.at[indices].get(mode="promise_in_bounds", wrap_negative_indices=False)


def _add_rows(table: Array, indices: Array, rows: Array) -> Array:
    """`table.at[indices].add(rows)`, in the one layout that XLA takes without copying the rows."""
    layout = jax.lax.ScatterDimensionNumbers((1, 2), (), (0,))
    updates = rows.reshape(indices.size, 1, -1)
    return jax.lax.scatter_add(table, indices.reshape(-1, 1), updates, layout)


def _add_tokens(table: Array, words: Array, sign: int, nearness: Numbers, tokens: Array) -> Array:
    """`tokens` has a row for each slot, or one for all. A CPU's cache takes a slot at a time."""
    weights = jnp.full(len(words), sign, float) if nearness is None else sign * nearness
    if not devices.one_cpu():
        return _add_rows(table, words, weights[:, None, None] * tokens)
    alike = sign * tokens[0] if nearness is None and len(tokens) == 1 else None

    def add(slot: int, table: Array) -> Array:
        rows = weights[slot] * tokens[slot if len(tokens) > 1 else 0] if alike is None else alike
        return _add_rows(table, words[slot], rows)

    return jax.lax.fori_loop(0, len(words), add, table)


def _weights(batch: Minibatches, priors: Priors) -> Float[Array, "slots uses 1"]:
    nearness = 1.0 if priors.nearness is None else priors.nearness[:, None]
    return (batch.present * nearness)[..., None]


def _softmax(logits: Array) -> tuple[Array, Array]:
    """And the logarithm of its divisor."""
    top = logits.max(-1, keepdims=True)
    weights = jnp.exp(logits - top)
    total = weights.sum(-1, keepdims=True)
    return weights / total, top + jnp.log(total)


def centres(encodings: Numbers, priors: Priors) -> tuple[Numbers, Numbers]:
    """The posterior mean and deviation of one chain's centres, each [features, senses]."""
    prior_weight = (priors.use_spread / priors.centre_spread) ** 2
    weight = encodings[-1] + prior_weight
    mean = (encodings[:-1] + prior_weight * priors.centre_mean) / weight
    return mean, priors.use_spread / weight**0.5 + 0 * mean


def _view(batch: Minibatches, shares: PerUse, sums: Array, priors: Priors) -> tuple[Array, Any]:
    """The shares once the encodings are seen, and their log likelihood up to a constant."""
    if not len(sums):
        return shares, 0.0
    encodings, encoded = batch.encodings[:, :-1], batch.encodings[:, -1:]

    @partial(jax.vmap, in_axes=1, out_axes=1)
    def evidence(sums: Array) -> Array:
        means, _ = centres(sums, priors)
        precision = jnp.broadcast_to(priors.use_spread**-2.0, means.shape)
        terms = encodings @ (precision * means) - (precision * means**2).sum(0) / 2
        # Taken against the first sense's spread, which leaves nothing where all have the same.
        terms -= encodings**2 @ (precision - precision[:, :1]) / 2
        return encoded * (terms + jnp.log(precision / precision[:, :1]).sum(0) / 2)

    return _softmax(jnp.log(shares) + evidence(sums))
