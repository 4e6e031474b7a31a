"""Finding the senses: start with too many, and merge them one pair at a time down to one.

The search gives each use one sense. It is only an initialiser: every model starts from a point on
its path, and no share or start that is reported comes from it.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.special import entr
from jaxtyping import Array

from dwsi_ppl.inference import sweeps
from dwsi_ppl.inference.exports import returned
from dwsi_ppl.inference.problem import BLOCK, EMPTY, Controls, Numbers, Problem, map_uses, pad
from dwsi_ppl.inference.programs import LANES, run_together, stack
from dwsi_ppl.inference.sense_count import COUNT_RULES, Paths
from dwsi_ppl.inference.sweeps import Priors, State, Update
from dwsi_ppl.models import Data
from dwsi_ppl.models.distributions import TINY
from dwsi_ppl.models.likelihoods import normalised

FIRST_SWEEPS, SWEEPS_PER_MERGE = 12, 2
VECTOR_AXES = 16
WORDS_BESIDE_MEANINGS = 0.3  # their weight; at full weight they would find subjects and eras
TIME_STEPS = 40  # on which `smooth_shares` works


def smooth_shares(uses: Array, alive: Array, priors: Priors) -> Array:
    """A short cut to the shares under the onset model's walk: the kernel that smooths it best."""
    steps = jnp.arange(TIME_STEPS)
    reach = TIME_STEPS * jnp.sqrt(2.5 / uses.sum().clip(1))
    nearby = jnp.exp(-jnp.abs(steps[:, None] - steps) / reach) @ uses
    return normalised(alive * nearby + 2 * sweeps.pooled_shares(uses, alive, priors)[0])


_TIMELESS = Update(sweeps.pooled_shares, sweeps.one_sense)
_TIMED = Update(smooth_shares, sweeps.one_sense, timeless=True)


def search(
    problems: Sequence[Problem], priors: Sequence[Priors], controls: Controls, timed: bool
) -> list[Paths]:
    """For each problem, the paths of its restarts. The problems' uses must be shuffled."""
    samples = list(map(_sample, problems, priors))
    jobs = [job for sample in samples for job in _jobs(*sample, controls)]
    largest = max(
        sweeps.footprint(p.shape, p.words.shape[1], controls.max_senses) for p, _ in samples
    )
    paths = iter(run_together(_search, (_TIMED if timed else _TIMELESS,), jobs, largest))
    return [
        Paths._make(
            [
                *stack([_unbatched(next(paths), problem) for _ in range(controls.restarts)]),
                float(((problem.words != EMPTY) * prior.nearness).sum()),
            ],
        )
        for problem, prior in samples
    ]


@returned
class _Path(NamedTuple):
    """One restart's part of `Paths`."""

    labels: Numbers
    sizes: Numbers
    fit: Numbers
    held_out: Numbers


def _sample(problem: Problem, priors: Priors) -> tuple[Problem, Priors]:
    """The first uses, with the words that they repeat, and priors alike for all senses."""
    size, nearness = BLOCK, priors.nearness
    if problem.substitutes is not None and problem.encodings is not None:
        size = min(size, np.isfinite(problem.encodings[:, 0]).sum())
        nearness = nearness * np.float32(WORDS_BESIDE_MEANINGS)
    first = problem.take(slice(size))
    common = np.argsort(-first.counts, kind="stable")[:BLOCK]
    common = np.sort(common[: max((first.counts >= 2).sum(), 1)])
    ids = np.full(problem.vocabulary_size + 1, EMPTY, np.int32)  # the last serves EMPTY itself
    ids[common] = range(len(common))
    offsets = first.year - first.year.min()
    sample = replace(
        first,
        words=ids[first.words],
        vocabulary_size=len(common),
        period=offsets * TIME_STEPS // (offsets.max() + 1),
        period_count=TIME_STEPS,
        vectors=None,
        origin=None,
    )
    smoothing = pad(priors.smoothing[common].mean(1, keepdims=True), sample.shape.vocabulary, 1)
    spreads = (np.float32(np.mean(s)) for s in (priors.centre_spread, priors.use_spread))
    alike = Priors(smoothing, None, None, nearness, 0.0, *spreads)
    return _with_vector_view(sample, problem), alike


def _with_vector_view(sampled: Problem, problem: Problem) -> Problem:
    """Word vectors link uses that share no word: their sum stands in for a use's encoding."""
    if problem.vectors is None or problem.encodings is not None:
        return sampled
    present = problem.words[: len(sampled)] != EMPTY
    centred = problem.vectors - np.average(problem.vectors, 0, problem.counts)
    slots = zip(problem.words[: len(sampled)].T, present.T, strict=True)
    sums = sum(centred[words] * real[:, None] for words, real in slots)
    sums = sums / np.sqrt(present.sum(1, keepdims=True))
    sums -= sums.mean(0)
    view = sums @ np.linalg.eigh(sums.T @ sums).eigenvectors[:, -VECTOR_AXES:]
    return replace(sampled, encodings=(view / max(view.std(), 1e-6)).astype(np.float32))


def _jobs(problem: Problem, priors: Priors, controls: Controls) -> list[tuple]:
    senses = max(controls.max_senses, problem.senses or 0)
    places = sweeps.minibatches(len(problem), problem.shape)
    data = problem.data(problem.shape._replace(periods=TIME_STEPS), np.ones(senses, bool))
    data = map_uses(partial(sweeps.batched, places=places), data)
    streams = (problem.rng(controls.seed, restart) for restart in range(controls.restarts))
    labels = (rng.permutation(len(problem)) % senses for rng in streams)
    return [(data, priors, sweeps.batched(row, places, -1)) for row in labels]


def _unbatched(path: _Path, problem: Problem) -> _Path:
    places = sweeps.minibatches(len(problem), problem.shape)
    labels = sweeps.unbatched(np.moveaxis(path.labels, 0, -1), places, len(problem)).T
    return path._replace(labels=labels, held_out=path.held_out[:, places[:, 0] < len(problem)])


def _search(update: Update, data: Data, priors: Priors, labels: Array) -> _Path:
    def unfinished(carry: tuple[State, _Path, int]) -> Array:
        return jax.lax.pmax(carry[0].alive.sum(), LANES) > 0

    def sweep(_: int, state: State) -> State:
        return sweeps.sweep(update, data, priors, state, jnp.array(True))

    def move(carry: tuple[State, _Path, int]) -> tuple[State, _Path, int]:
        state, path, count = carry
        state = jax.lax.fori_loop(0, count, sweep, state)
        senses = state.alive.sum()
        row = jnp.where(senses > 0, senses - 1, len(data.senses))  # a finished restart adds none
        solution = _solution(data, priors, state)
        path = jax.tree.map(lambda rows, new: rows.at[row].set(new, mode="drop"), path, solution)
        return _simplified(state), path, SWEEPS_PER_MERGE

    senses = jax.nn.one_hot(labels, len(data.senses))
    state = sweeps.init(update, data, priors, sweeps.no_counts(data), data.senses, senses)
    path = jax.tree.map(
        lambda row: jnp.zeros((len(data.senses), *row.shape), row.dtype),
        _solution(data, priors, state),
    )
    path = path._replace(fit=path.fit - jnp.inf)
    return jax.lax.while_loop(unfinished, move, (state, path, FIRST_SWEEPS))[1]


def _solution(data: Data, priors: Priors, state: State) -> _Path:
    probabilities = state.scored.uses
    labels = jnp.where(data.present.any(-1), probabilities.argmax(-1), -1).astype(jnp.int8)
    sizes = probabilities.sum((0, 1))
    fit = sweeps.log_marginal(data, priors, state.counts, state.alive) + entr(probabilities).sum()
    return _Path(labels, sizes, fit, state.scored.log_likelihood.sum(-1))


def _simplified(state: State) -> State:
    """Drop the senses that win too few uses. Failing any, merge the two most confused."""
    senses = len(state.alive)
    probabilities = state.scored.uses.reshape(-1, senses)
    wins = (probabilities == probabilities.max(-1, keepdims=True)).sum(0, where=probabilities > 0)
    kept = state.alive & (wins >= jnp.minimum(COUNT_RULES.fewest_uses, wins.max()))

    overlap, sizes = probabilities.T @ probabilities, probabilities.sum(0)
    # A sliver overlaps so little that two real senses would be merged before it.
    kept &= (sizes > COUNT_RULES.sliver * sizes.sum()) | (2 * overlap.diagonal() >= sizes)
    norms = jnp.sqrt(overlap.diagonal()) + TINY**0.5
    pairs = jnp.triu(state.alive[:, None] & state.alive, 1)
    into, gone = jnp.divmod(
        jnp.where(pairs, overlap / jnp.outer(norms, norms), -1).argmax(), senses
    )
    slots = jnp.arange(senses)

    dropping = (kept != state.alive).any()
    alive = jnp.where(dropping, kept, state.alive & (slots != gone) & pairs.any())

    def moved(counts: Array) -> Array:
        return alive * (counts + ~dropping * (slots == into) * counts[..., gone, None])

    scored = state.scored._replace(tokens=moved(state.scored.tokens), uses=moved(state.scored.uses))
    return State(jax.tree.map(moved, state.counts), alive, scored)
