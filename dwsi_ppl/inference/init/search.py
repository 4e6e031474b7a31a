"""The search: greedy agglomerative clustering of a target's first uses, under a mixture model.

Each restart gives the uses `max_senses` random clusters, and then repeats two things until one
cluster is left. It takes a few collapsed sweeps (words/step.py), and it merges the two most
confused clusters, which are those whose columns of P(cluster | use) have the highest cosine.

The result is a `MergeHistory` with one solution for each number of clusters. The search only
initialises a fit: sense_count.py picks a solution, and no reported share or start comes from here.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from dwsi_ppl.arrays import EMPTY, NO_LABEL
from dwsi_ppl.inference.device.batches import Batched, Job, batch_max
from dwsi_ppl.inference.device.exports import exportable
from dwsi_ppl.inference.init import smoother
from dwsi_ppl.inference.init.smoother import TIME_STEPS
from dwsi_ppl.inference.padding import BLOCK, AnyArray, pad_rows
from dwsi_ppl.inference.problem import Problem
from dwsi_ppl.inference.structure.plan import Plan
from dwsi_ppl.inference.words import step
from dwsi_ppl.inference.words.minibatches import Batching, Minibatches
from dwsi_ppl.inference.words.priors import Priors
from dwsi_ppl.inference.words.step import Alive, Counts, Predictive, Scored, SweepState
from dwsi_ppl.models.distributions import TINY
from dwsi_ppl.rules import SearchRules
from dwsi_ppl.settings import Settings

_VECTOR_AXES = 16


class MergeHistory(NamedTuple):
    """Each restart's solutions. Solution k has k + 1 clusters, and a restart may skip some."""

    labels: np.ndarray  # [restarts, solutions, searched uses]
    sizes: np.ndarray  # [restarts, solutions, clusters]
    # The log marginal likelihood without the prior of the sizes, or -inf for a skipped solution.
    log_marginal: np.ndarray  # [restarts, solutions]
    held_out: np.ndarray  # [restarts, solutions, minibatches]: the log likelihood
    words: float  # The weighted number of words that the search saw.

    @property
    def reached(self) -> np.ndarray:
        return self.log_marginal > -np.inf

    @property
    def total_held_out(self) -> np.ndarray:
        """[restarts, solutions]"""
        return np.where(self.reached, self.held_out.sum(-1), -np.inf)

    def solution(self, restart: int, number: int) -> np.ndarray:
        """[searched uses]: each one's cluster, where 0 is the largest, or NO_LABEL."""
        rank = np.argsort(np.argsort(-self.sizes[restart, number], kind="stable"))
        return np.append(rank, NO_LABEL)[self.labels[restart, number]]


class Searched(NamedTuple):
    """A target after the search."""

    problem: Problem  # Its uses are shuffled, and the search saw the first.
    priors: Priors
    history: MergeHistory


def search(
    plan: Plan, problems: Sequence[Problem], priors: Sequence[Priors], settings: Settings
) -> list[Searched]:
    """The problems' uses must be shuffled."""
    if not problems:
        return []
    rules = settings.rules.search
    walk_variance = smoother.walk_variance(plan) if plan.searches_in_time else None
    samples = [_sample(*pair) for pair in zip(problems, priors, strict=True)]
    results = Batched(_search, (rules,))(
        (*_job(*sample, settings), walk_variance) for sample in samples
    )
    history = [_history(result, *sample) for result, sample in zip(results, samples, strict=True)]
    return list(map(Searched, problems, priors, history))


def _sample(problem: Problem, priors: Priors) -> tuple[Problem, Priors]:
    """The first uses with the words that they repeat, and the model's priors for those.

    Clusters have no fixed places, so the priors are averaged over the senses. The background
    is left out, since with it every token would need counts of its own.
    """
    head, words = problem.head(BLOCK)
    elapsed = head.time - head.time.min()
    sample = replace(
        head, period=elapsed * TIME_STEPS // (elapsed.max() + 1), period_count=TIME_STEPS
    )
    if problem.vectors is not None and problem.encodings is None:
        sample = replace(sample, encodings=_summed_vectors(problem, len(sample)))
    return sample, Priors(
        smoothing=pad_rows(priors.smoothing[words].mean(1, keepdims=True), BLOCK),
        slot_weights=priors.slot_weights,
        centre_spread=np.float32(np.mean(priors.centre_spread)),
        use_spread=np.float32(np.mean(priors.use_spread)),
    )


def _summed_vectors(problem: Problem, uses: int) -> np.ndarray:
    """Word vectors link uses that share no word. The main axes of their sum serve as encodings."""
    assert problem.vectors is not None
    words, present = problem.words[:uses], problem.words[:uses] != EMPTY
    centred = problem.vectors - np.average(problem.vectors, 0, problem.word_counts)
    sums = sum(centred[slot] * real[:, None] for slot, real in zip(words.T, present.T, strict=True))
    sums = sums / np.sqrt(present.sum(1, keepdims=True))
    sums -= sums.mean(0)
    encodings = sums @ np.linalg.eigh(sums.T @ sums).eigenvectors[:, -_VECTOR_AXES:]
    return (encodings / max(encodings.std(), 1e-6)).astype(np.float32)


def _job(sample: Problem, priors: Priors, settings: Settings) -> Job:
    clusters = max(settings.max_senses, sample.senses_wanted or 0)
    batching = Batching.evenly(len(sample))
    streams = (sample.rng(settings.seed, restart) for restart in range(settings.restarts))
    labels = np.stack([rng.permutation(len(sample)) % clusters for rng in streams], axis=-1)
    return (
        batching.minibatches(sample)._replace(labels=None),
        priors.for_minibatches(sample),
        np.ones((settings.restarts, clusters), bool),
        batching.split(labels.astype(np.int8), NO_LABEL),
    )


@exportable
class _Solution(NamedTuple):
    """The fields of `MergeHistory`, with the restarts last. The program stacks them by solution."""

    labels: AnyArray
    sizes: AnyArray
    log_marginal: AnyArray
    held_out: AnyArray


def _history(solutions: _Solution, sample: Problem, priors: Priors) -> MergeHistory:
    batching = Batching.evenly(len(sample))
    return MergeHistory(
        labels=batching.join(np.moveaxis(solutions.labels, 0, 2)).T,
        sizes=solutions.sizes.transpose(2, 0, 1),
        log_marginal=solutions.log_marginal.T,
        held_out=solutions.held_out[:, batching.filled].transpose(2, 0, 1),
        words=float(((sample.words != EMPTY) * priors.slot_weights).sum()),
    )


# The functions from here on run inside a program.


def _search(
    rules: SearchRules,
    data: Minibatches,
    priors: Priors,
    alive: Alive,
    labels: Array,
    walk_variance: Array | None,
) -> _Solution:
    numbers = jnp.arange(alive.shape[1])
    predictive = Predictive.of(priors, Counts.zeros(len(priors.smoothing), TIME_STEPS, data, alive))

    def sweep(_: int, state: SweepState) -> SweepState:
        return step.sweep(partial(_score, walk_variance), data, predictive, state)

    def sweep_and_merge(
        carry: tuple[SweepState, _Solution, int],
    ) -> tuple[SweepState, _Solution, int]:
        state, history, sweeps = carry
        state = jax.lax.fori_loop(0, sweeps, sweep, state)
        reached = numbers[:, None] == state.alive.sum(-1) - 1  # A finished restart reaches none.

        def recorded(rows: Array, new: Array) -> Array:
            return jnp.where(jnp.expand_dims(reached, range(1, new.ndim)), new, rows)

        history = jax.tree.map(recorded, history, _solution(data, predictive, state))
        return _with_fewer_clusters(state, rules), history, rules.sweeps_per_merge

    start = jax.nn.one_hot(labels, len(numbers))
    state = step.initial_state(data, predictive, alive, start, mixed=False)
    # With one sense for each use, `occurs` equals `probabilities`, so only the first is carried.
    state = state._replace(scored=state.scored._replace(probabilities=None))
    like = jax.eval_shape(_solution, data, predictive, state)
    history = jax.tree.map(lambda row: jnp.zeros((len(numbers), *row.shape), row.dtype), like)
    first = state, history._replace(log_marginal=history.log_marginal - jnp.inf), rules.first_sweeps
    return jax.lax.while_loop(lambda c: batch_max(c[0].alive.any()), sweep_and_merge, first)[1]


def _score(
    walk_variance: Array | None, batch: Minibatches, predictive: Predictive, alive: Alive
) -> Scored:
    """With a `walk_variance`, a use's date helps to place it. Its likelihood leaves the date out.

    Otherwise the eras of one sense would gain likelihood as clusters, by their dates alone.
    """
    uses = predictive.counts.uses.clip(0)
    overall = smoother.overall_shares(uses, alive)
    if walk_variance is None:
        shares = jnp.broadcast_to(overall, (len(batch.period), *overall.shape))
        return step.score(batch, shares, predictive, mixed=False)._replace(probabilities=None)
    shares = smoother.shares_by_time(uses, alive, walk_variance)[batch.period]
    scored = step.score(batch, shares, predictive, mixed=False)
    undated = jnp.log((scored.occurs * overall / (shares + TINY)).sum(-1, keepdims=True))
    log_likelihood = scored.log_likelihood + jnp.where(
        batch.present.any(0)[:, None, None], undated, 0
    )
    return scored._replace(probabilities=None, log_likelihood=log_likelihood)


@jax.jit  # This is only so that it is traced once.
def _solution(data: Minibatches, predictive: Predictive, state: SweepState) -> _Solution:
    probabilities, real = state.scored.occurs, data.present.any(1)[..., None]
    entropy = -(probabilities * jnp.log(probabilities + TINY)).sum((0, 1, 3))
    return _Solution(
        labels=jnp.where(real, probabilities.argmax(-1), NO_LABEL).astype(jnp.int8),
        sizes=probabilities.sum((0, 1)).T,
        log_marginal=step.log_marginal(predictive, state) + entropy,
        held_out=state.scored.log_likelihood.sum((1, 3)),
    )


def _with_fewer_clusters(state: SweepState, rules: SearchRules) -> SweepState:
    probabilities = jax.lax.collapse(state.scored.occurs, 0, 2)
    alive, gone, into = jax.vmap(partial(next_move, rules), (1, 0))(probabilities, state.alive)

    def moved(counts: Array) -> Array:
        index = jnp.expand_dims(gone[:, None], range(counts.ndim - 2))
        return alive * (counts + into * jnp.take_along_axis(counts, index, -1))

    scored = state.scored._replace(occurs=moved(state.scored.occurs))
    return SweepState(state.counts.map(moved), alive, scored)


def next_move(rules: SearchRules, probabilities: Array, alive: Array) -> tuple[Array, Array, Array]:
    """Drop the clusters that have too few uses. If there are none, merge the two most confused.

    Returns a mask of those that are left, the one that is merged, and a mask of the one it joins.
    """
    is_best = (probabilities == probabilities.max(-1, keepdims=True)) & (probabilities > 0)
    wins, sizes, overlap = is_best.sum(0), probabilities.sum(0), probabilities.T @ probabilities
    kept = alive & (wins >= jnp.minimum(rules.fewest_uses, wins.max()))
    # A tiny cluster that is unsure of its uses overlaps so little with any other that two real
    # senses would be merged before it.
    kept &= (sizes > rules.sliver * sizes.sum()) | (2 * overlap.diagonal() >= sizes)

    norms, pairs = jnp.sqrt(overlap.diagonal()) + TINY**0.5, jnp.triu(alive[:, None] & alive, 1)
    cosines = jnp.where(pairs, overlap / jnp.outer(norms, norms), -1)
    into, gone = jnp.divmod(cosines.argmax(), len(alive))
    clusters, is_dropping = jnp.arange(len(alive)), (kept != alive).any()
    left = jnp.where(is_dropping, kept, alive & (clusters != gone) & pairs.any())
    return left, gone, ~is_dropping & (clusters == into)
