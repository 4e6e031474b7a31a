"""Collapsed stochastic steps (Hoffman et al. 2013; Foulds et al. 2013), with memoised counts.

The uses are split at random into minibatches. A step takes one minibatch out of the soft counts,
scores it with what remains, and puts it back. So no use vouches for itself, which on ten-word
contexts decides between finding senses and finding nothing, and the likelihood that falls out is
cross-validated.
"""

from collections.abc import Callable
from functools import partial
from operator import itemgetter
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.special import gammaln
from jaxtyping import Array, Bool, Float

from dwsi_ppl.inference.exports import returned
from dwsi_ppl.inference.problem import Numbers, Shape, map_uses, pad
from dwsi_ppl.inference.programs import LANES
from dwsi_ppl.models import Data, stick_breaking
from dwsi_ppl.models.distributions import TINY
from dwsi_ppl.models.likelihoods import normalised, over_slots, urn

FEWEST_BATCHES = 8


@returned
class Priors(NamedTuple):
    """The numbers that collapsed steps read from a model. An axis may have length 1.

    A word's probability in a sense is `own` times its Dirichlet probability, plus `borrowed`.
    """

    smoothing: Numbers  # [vocabulary, senses]: the Dirichlet's concentration
    own: Numbers = None  # [vocabulary, senses]; None for 1, with nothing borrowed
    borrowed: Numbers = None
    nearness: Numbers = 1.0  # a weight per slot
    centre_mean: Numbers = 0.0  # [features, senses], as are the spreads
    centre_spread: Numbers = 1.0
    use_spread: Numbers = 1.25
    shares: Numbers = None  # [periods, senses]; an urn's concentration if senses mix


@returned
class Counts(NamedTuple):
    words: Numbers  # [vocabulary, senses]
    tokens: Numbers  # [senses]
    uses: Numbers  # [periods, senses]
    encodings: Numbers  # [features + 1, senses]: sums, and last the number of encoded uses


class Scored(NamedTuple):
    """What a minibatch adds to the counts, and how it was scored."""

    tokens: Float[Array, "#slots uses senses"]  # one row serves all slots if they share a sense
    uses: Float[Array, "uses senses"]  # the probability that a use has the sense at all
    probabilities: Float[Array, "uses senses"]
    log_likelihood: Float[Array, "uses"]


class State(NamedTuple):
    counts: Counts
    alive: Bool[Array, "senses"]
    scored: Scored  # of every minibatch


class Update(NamedTuple):
    """The places where conjugate models differ."""

    shares: Callable[[Array, Array, Priors], Array]
    score: Callable[[Data, Array, Array, Priors], Scored]
    timeless: bool = False  # time helps to place a use, but its reported scores leave time out


def given_shares(uses: Array, alive: Array, priors: Priors) -> Array:
    return priors.shares * alive


def pooled_shares(uses: Array, alive: Array, priors: Priors) -> Array:
    """The posterior mean under uniform sticks, the same in every period."""
    totals = uses.sum(0) * alive
    onwards = totals[::-1].cumsum()[::-1]
    return jnp.broadcast_to(stick_breaking((1 + totals) / (2 + onwards), alive), uses.shape)


def one_sense(batch: Data, shares: Array, token_probs: Array, priors: Priors) -> Scored:
    joint = jnp.log(shares) + over_slots(_weights(batch, priors) * jnp.log(token_probs))
    log_likelihood = jax.nn.logsumexp(joint, axis=-1)
    senses = jnp.exp(joint - log_likelihood[:, None])
    return Scored(senses[None], senses, senses, log_likelihood)


def mixed_senses(batch: Data, shares: Array, token_probs: Array, priors: Priors) -> Scored:
    tokens, log_likelihood = urn(shares, token_probs, batch.present.T)
    return Scored(tokens, 1 - (1 - tokens).prod(0), normalised(over_slots(tokens)), log_likelihood)


def minibatches(uses: int, shape: Shape) -> np.ndarray:
    """[batches, batch size]: which use goes where, in order. An empty place holds `uses`."""
    size = shape.uses // 16
    batches = max(-(-uses // size), FEWEST_BATCHES)
    edges = np.arange(batches + 1) * uses // batches
    places = edges[:-1, None] + np.arange(size)
    return pad(np.where(places < edges[1:, None], places, uses), shape.uses // size, uses)


def batched(per_use: np.ndarray, places: np.ndarray, empty: int = 0) -> np.ndarray:
    return pad(per_use, len(per_use) + 1, empty)[places]


def unbatched(rows: np.ndarray, places: np.ndarray, uses: int) -> np.ndarray:
    return rows.reshape(-1, *rows.shape[2:])[np.argsort(places, axis=None)[:uses]]


def footprint(shape: Shape, slots: int, senses: int) -> int:
    return 16 * senses * (shape.vocabulary + slots * shape.uses)


def no_counts(data: Data) -> Counts:
    features = 0 if data.encodings is None else data.encodings.shape[-1] + 1
    sizes = (len(data.vocabulary),), (), (len(data.periods),), (features,)
    return Counts(*(np.zeros((*size, len(data.senses)), np.float32) for size in sizes))


def init(
    update: Update,
    data: Data,
    priors: Priors,
    counts: Counts,
    alive: Array,
    senses: Float[Array, "batches uses senses"],
) -> State:
    """Add the uses to `counts` with these probabilities. A row of zeros adds nothing yet."""
    first = map_uses(itemgetter(0), data)
    like = jax.eval_shape(partial(score, update), first, priors, counts, alive)
    tokens = jnp.broadcast_to(senses[:, None], (len(senses), *like.tokens.shape))
    scored = Scored(tokens, senses, senses, jnp.zeros(senses.shape[:2]))

    def add(index: int, counts: Counts) -> Counts:
        return added(counts, priors, *minibatch(data, scored, index), 1)

    return State(jax.lax.fori_loop(0, batches(data), add, counts), alive, scored)


def sweep(update: Update, data: Data, priors: Priors, state: State, moving: Array) -> State:
    """One step for each minibatch. Nothing changes unless the restart is still `moving`."""

    # Each step reads the next one's rows after writing its own, or XLA would copy all rows.
    def step(index: int, carry: tuple[State, Data, Scored]) -> tuple[State, Data, Scored]:
        state, batch, stale = carry
        others = added(state.counts, priors, batch, stale, -1.0 * moving)
        fresh = score(update, batch, priors, others, state.alive)
        fresh = jax.tree.map(partial(jnp.where, moving), fresh, stale)
        scored = jax.tree.map(lambda rows, row: rows.at[index].set(row), state.scored, fresh)
        counts = added(others, priors, batch, fresh, 1.0 * moving)
        return State(counts, state.alive, scored), *minibatch(data, scored, index + 1)

    return jax.lax.fori_loop(0, batches(data), step, (state, *minibatch(data, state.scored, 0)))[0]


def batches(data: Data) -> Array:
    """How many minibatches to visit: padding is skipped unless another lane fills it."""
    last = jnp.where(data.present.any((1, 2)), jnp.arange(len(data.present)), 0).max()
    return jax.lax.pmax(last + 1, LANES)


def minibatch(data: Data, scored: Scored, index: Array | int) -> tuple[Data, Scored]:
    return map_uses(itemgetter(index), data), jax.tree.map(itemgetter(index), scored)


def token_probs(batch: Data, priors: Priors, counts: Counts) -> tuple[Array, Array | None]:
    """[slots, uses, senses]: each token's probability, and the part that is the sense's own."""
    words = batch.words.T
    mass = counts.tokens.clip(0) + batch.vocabulary @ priors.smoothing
    probs = (counts.words[words].clip(0) + priors.smoothing[words]) * (1 / mass)
    if priors.own is None:
        return probs, None
    own = priors.own[words] * probs
    either = own + priors.borrowed[words] + TINY
    return either, own / either


def log_marginal(data: Data, priors: Priors, counts: Counts, alive: Array) -> Array:
    """The log marginal likelihood of the soft word counts."""
    words, prior = counts.words.clip(0), priors.smoothing
    mass = data.vocabulary @ prior
    fit = data.vocabulary @ gammaln(words + prior) - data.vocabulary @ gammaln(prior)
    return (fit + gammaln(mass) - gammaln(words.sum(0) + mass)).sum(where=alive)


def score(update: Update, batch: Data, priors: Priors, counts: Counts, alive: Array) -> Scored:
    probs, own = token_probs(batch, priors, counts)
    shares = update.shares(counts.uses.clip(0), alive, priors)[batch.period]
    informed, viewed = _view(batch, shares, counts.encodings, priors)
    scored = update.score(batch, informed, probs, priors)
    if own is not None:
        scored = scored._replace(tokens=scored.tokens * own)
    if update.timeless:
        pooled = pooled_shares(counts.uses.clip(0), alive, priors)[0]
        timeless = scored.probabilities * pooled / (shares + TINY)
        viewed += jnp.log(timeless.sum(-1))
        scored = scored._replace(probabilities=normalised(timeless))
    real = batch.present.any(-1)
    return Scored(
        scored.tokens,
        scored.uses * real[:, None],
        scored.probabilities * real[:, None],
        (scored.log_likelihood + viewed) * real,
    )


def added(counts: Counts, priors: Priors, batch: Data, scored: Scored, sign: Array | int) -> Counts:
    weights, uses = sign * _weights(batch, priors), sign * scored.uses
    tokens = weights * scored.tokens
    per_use = weights.sum(0) * scored.tokens[0] if len(scored.tokens) == 1 else over_slots(tokens)
    return Counts(
        _add_rows(counts.words, batch.words.T, tokens),
        counts.tokens + jnp.ones(len(per_use)) @ per_use,
        _add_rows(counts.uses, batch.period, uses),
        counts.encodings + _features(batch).T @ uses,
    )


def _add_rows(table: Array, indices: Array, rows: Array) -> Array:
    """`table.at[indices].add(rows)`, in the one layout that XLA takes without copying the rows."""
    layout = jax.lax.ScatterDimensionNumbers((1, 2), (), (0,))
    updates = rows.reshape(indices.size, 1, -1)
    return jax.lax.scatter_add(table, indices.reshape(-1, 1), updates, layout)


def _weights(batch: Data, priors: Priors) -> Float[Array, "slots uses 1"]:
    return (batch.present * priors.nearness).T[..., None]


def centres(encodings: Numbers, priors: Priors) -> tuple[Numbers, Numbers]:
    """The posterior mean and deviation of the senses' centres, each [features, senses]."""
    prior_weight = (priors.use_spread / priors.centre_spread) ** 2
    weight = encodings[-1] + prior_weight
    mean = (encodings[:-1] + prior_weight * priors.centre_mean) / weight
    return mean, priors.use_spread / weight**0.5 + 0 * mean


def _view(batch: Data, shares: Array, sums: Array, priors: Priors) -> tuple[Array, Array | float]:
    """The shares once the encodings are seen, and their log likelihood up to a constant."""
    if batch.encodings is None or batch.encoded is None:
        return shares, 0.0
    means, _ = centres(sums, priors)
    precision = jnp.broadcast_to(priors.use_spread**-2.0, means.shape)
    evidence = batch.encodings @ (precision * means) - (precision * means**2).sum(0) / 2
    # Taken against the first sense's spread, which leaves nothing where all have the same.
    evidence -= batch.encodings**2 @ (precision - precision[:, :1]) / 2
    evidence += jnp.log(precision / precision[:, :1]).sum(0) / 2
    joint = jnp.log(shares) + batch.encoded[:, None] * evidence
    return jax.nn.softmax(joint, axis=-1), jax.nn.logsumexp(joint, axis=-1)


def _features(data: Data) -> Array:
    if data.encodings is None or data.encoded is None:
        return jnp.zeros((*data.period.shape, 0))
    return jnp.concatenate([data.encodings, data.encoded[..., None]], axis=-1)
