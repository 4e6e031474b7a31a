"""Collapsed stochastic steps (Hoffman et al. 2013; Foulds et al. 2013), with memoised counts.

The uses are dealt at random into minibatches. A step takes one minibatch out of the soft counts,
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
from jaxtyping import Array, Bool, Float, Int

from dwsi_ppl.inference.problem import Numbers, Shape, map_uses, pad
from dwsi_ppl.inference.programs import LANES
from dwsi_ppl.models import Data, stick_breaking
from dwsi_ppl.models.distributions import TINY
from dwsi_ppl.models.likelihoods import normalised, urn

FEWEST_BATCHES = 8
TIME_STEPS = 40  # on which `smooth_shares` works


class Priors(NamedTuple):
    """The numbers that collapsed steps read from a model. The defaults serve for sketches."""

    word_smoothing: Numbers = 0.5
    new_sense: Numbers = 1.0
    mixing: Numbers = 1.0
    share_smoothing: Numbers = 1.0
    drift: Numbers = 1.0
    background: Numbers = 0.0
    nearness: Numbers = 1.0  # a weight per slot
    centre_spread: Numbers = 1.0
    use_spread: Numbers = 1.25


class Counts(NamedTuple):
    words: Numbers  # [vocabulary, senses]
    tokens: Numbers  # [senses]
    uses: Numbers  # [periods, senses]
    encodings: Numbers  # [features+1, senses]: sums, and last the number of encoded uses


class Scored(NamedTuple):
    """What a minibatch adds to the counts, and how it was scored."""

    tokens: Float[Array, "#slots uses senses"]  # one row serves all slots if they share a sense
    uses: Float[Array, "uses senses"]
    probabilities: Float[Array, "uses senses"]
    log_likelihood: Float[Array, "uses"]


class State(NamedTuple):
    counts: Counts
    alive: Bool[Array, "senses"]
    scored: Scored  # of every minibatch


class Story(NamedTuple):
    """The places where conjugate models differ."""

    shares: Callable[[Array, Array, Priors], Array]
    score: Callable[[Data, Array, Array, Priors], Scored]
    blind: bool = False  # time helps to place a use, but its reported scores leave time out
    settled: float = 4e-3  # the part of the uses that may still change sense in the last sweep


def pooled_shares(uses: Array, alive: Array, priors: Priors) -> Array:
    """The posterior mean under stick-breaking, the same in every period."""
    totals = uses.sum(0) * alive
    onwards = totals[::-1].cumsum()[::-1]
    sticks = (1 + totals) / (1 + priors.new_sense + onwards)
    return jnp.broadcast_to(stick_breaking(sticks, alive), uses.shape)


def period_shares(uses: Array, alive: Array, priors: Priors) -> Array:
    return normalised((uses + priors.share_smoothing) * alive)


def smooth_shares(uses: Array, alive: Array, priors: Priors) -> Array:
    """Shares under a random walk, by the exponential kernel that smooths such a walk best."""
    steps = jnp.arange(TIME_STEPS)
    reach = TIME_STEPS * jnp.sqrt(2.5 / uses.sum().clip(1)) / priors.drift
    nearby = jnp.exp(-jnp.abs(steps[:, None] - steps) / reach) @ uses[:TIME_STEPS]
    return normalised(alive * nearby + 2 * pooled_shares(uses, alive, priors)[0])


def one_sense(batch: Data, shares: Array, token_probs: Array, priors: Priors) -> Scored:
    joint = jnp.log(shares) + (_weights(batch, priors) * jnp.log(token_probs)).sum(0)
    log_likelihood = jax.nn.logsumexp(joint, axis=-1)
    senses = jnp.exp(joint - log_likelihood[:, None])
    return Scored(senses[None], senses, senses, log_likelihood)


def one_sense_or_background(
    batch: Data, shares: Array, token_probs: Array, priors: Priors
) -> Scored:
    own = (1 - priors.background) * token_probs
    either = own + priors.background * batch.frequency[batch.words.T, None] + TINY
    scored = one_sense(batch, shares, either, priors)
    return scored._replace(tokens=scored.tokens * own / either)


def mixed_senses(batch: Data, shares: Array, token_probs: Array, priors: Priors) -> Scored:
    tokens, log_likelihood = urn(priors.mixing * shares, token_probs, batch.present.T)
    tables = 1 - (1 - tokens).prod(0)  # the chance that a use has the sense at all
    return Scored(tokens, tables, normalised(tokens.sum(0)), log_likelihood)


def seating(uses: int, shape: Shape) -> np.ndarray:
    """[batches, batch size]: which use sits where, in order. Empty seats hold `uses`."""
    size = shape.uses // 16
    batches = max(-(-uses // size), FEWEST_BATCHES)
    edges = np.arange(batches + 1) * uses // batches
    seats = edges[:-1, None] + np.arange(size)
    return pad(np.where(seats < edges[1:, None], seats, uses), shape.uses // size, uses)


def deal(per_use: np.ndarray, seats: np.ndarray, empty: int = 0) -> np.ndarray:
    return pad(per_use, len(per_use) + 1, empty)[seats]


def undeal(dealt: np.ndarray, seats: np.ndarray, uses: int) -> np.ndarray:
    return dealt.reshape(-1, *dealt.shape[2:])[np.argsort(seats, axis=None)[:uses]]


def footprint(shape: Shape, slots: int, senses: int) -> int:
    return 16 * senses * (shape.vocabulary + slots * shape.uses)


def no_counts(data: Data) -> Counts:
    features = 0 if data.encodings is None else data.encodings.shape[-1] + 1
    sizes = (len(data.vocabulary),), (), (len(data.periods),), (features,)
    return Counts(*(np.zeros((*size, len(data.senses)), np.float32) for size in sizes))


def init(
    story: Story,
    data: Data,
    priors: Priors,
    counts: Counts,
    alive: Array,
    labels: Int[Array, "batches uses"],
) -> State:
    """Add the uses to `counts` under their labels. A label of -1 adds nothing yet."""
    senses = jax.nn.one_hot(labels, len(alive))
    first = map_uses(itemgetter(0), data)
    like = jax.eval_shape(partial(_score, story), first, priors, counts, alive)
    tokens = jnp.broadcast_to(senses[:, None], (len(labels), *like.tokens.shape))
    scored = Scored(tokens, senses, senses, jnp.zeros(labels.shape))

    def add(index: int, counts: Counts) -> Counts:
        return _added(counts, priors, *_batch(data, scored, index), 1)

    return State(jax.lax.fori_loop(0, batches(data), add, counts), alive, scored)


def sweep(story: Story, data: Data, priors: Priors, state: State, moving: Array) -> State:
    """One step for each minibatch. Nothing changes unless the restart is still `moving`."""

    # Each step reads the next one's rows after writing its own, or XLA would copy all rows.
    def step(index: int, carry: tuple[State, Data, Scored]) -> tuple[State, Data, Scored]:
        state, batch, stale = carry
        others = _added(state.counts, priors, batch, stale, -1.0 * moving)
        fresh = _score(story, batch, priors, others, state.alive)
        fresh = jax.tree.map(partial(jnp.where, moving), fresh, stale)
        scored = jax.tree.map(lambda rows, row: rows.at[index].set(row), state.scored, fresh)
        counts = _added(others, priors, batch, fresh, 1.0 * moving)
        return State(counts, state.alive, scored), *_batch(data, scored, index + 1)

    return jax.lax.fori_loop(0, batches(data), step, (state, *_batch(data, state.scored, 0)))[0]


def batches(data: Data) -> Array:
    """How many minibatches to visit: padding is skipped unless another lane fills it."""
    last = jnp.where(data.present.any((1, 2)), jnp.arange(len(data.present)), 0).max()
    return jax.lax.pmax(last + 1, LANES)


def _batch(data: Data, scored: Scored, index: int) -> tuple[Data, Scored]:
    return map_uses(itemgetter(index), data), jax.tree.map(itemgetter(index), scored)


def _score(story: Story, batch: Data, priors: Priors, counts: Counts, alive: Array) -> Scored:
    mass = counts.tokens.clip(0) + priors.word_smoothing * batch.vocabulary.sum()
    token_probs = (counts.words[batch.words.T].clip(0) + priors.word_smoothing) * (1 / mass)
    shares = story.shares(counts.uses.clip(0), alive, priors)[batch.period]
    informed, viewed = _view(batch, shares, counts.encodings, priors)
    scored = story.score(batch, informed, token_probs, priors)
    if story.blind:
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


def _added(
    counts: Counts, priors: Priors, batch: Data, scored: Scored, sign: Array | int
) -> Counts:
    weights, uses = sign * _weights(batch, priors), sign * scored.uses
    tokens = weights * scored.tokens
    per_use = weights.sum(0) * scored.tokens[0] if len(scored.tokens) == 1 else tokens.sum(0)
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
    """The posterior mean [features, senses] and deviation [senses] of the senses' centres."""
    weight = encodings[-1] + (priors.use_spread / priors.centre_spread) ** 2
    return encodings[:-1] / weight, priors.use_spread / weight**0.5


def _view(batch: Data, shares: Array, sums: Array, priors: Priors) -> tuple[Array, Array | float]:
    """The shares once the encodings are seen, and their log likelihood up to a constant."""
    if batch.encodings is None or batch.encoded is None:
        return shares, 0.0
    means, _ = centres(sums, priors)
    evidence = (batch.encodings @ means - (means**2).sum(0) / 2) / priors.use_spread**2
    joint = jnp.log(shares) + batch.encoded[:, None] * evidence
    return jax.nn.softmax(joint, axis=-1), jax.nn.logsumexp(joint, axis=-1)


def _features(data: Data) -> Array:
    if data.encodings is None or data.encoded is None:
        return jnp.zeros((*data.period.shape, 0))
    return jnp.concatenate([data.encodings, data.encoded[..., None]], axis=-1)
