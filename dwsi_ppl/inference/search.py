"""Finding the senses: start with too many, and merge them one pair at a time down to one.

The search gives each use one sense. Every model starts from a point on its path.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.special import entr, gammaln
from jaxtyping import Array

from dwsi_ppl.inference import sweeps
from dwsi_ppl.inference.problem import BLOCK, EMPTY, Effort, Numbers, Problem, map_uses
from dwsi_ppl.inference.programs import LANES, run_together
from dwsi_ppl.inference.sweeps import Priors, State, Story
from dwsi_ppl.models import Data
from dwsi_ppl.models.distributions import TINY

FIRST_SWEEPS, SWEEPS_PER_MERGE = 12, 2
FEWEST_USES = 2  # a sense that wins fewer is dropped
VECTOR_AXES = 16
TIMELESS = Story(sweeps.pooled_shares, sweeps.one_sense)
TIMED = Story(sweeps.smooth_shares, sweeps.one_sense, blind=True)


class Path(NamedTuple):
    """One restart's solutions. Row k has k + 1 senses, and its evidence is -inf if none had."""

    labels: Numbers  # [solutions, uses]
    sizes: Numbers  # [solutions, senses]
    evidence: Numbers  # [solutions]
    held_out: Numbers  # [solutions, batches]: log likelihood


def search(
    story: Story, problems: Sequence[Problem], priors: Priors, effort: Effort
) -> list[list[Path]]:
    """For each problem, the path of each restart. The problems' uses must be shuffled."""
    samples = [_with_vector_view(sample(problem), problem) for problem in problems]
    jobs = [job for problem in samples for job in _jobs(problem, priors, effort)]
    largest = max(sweeps.footprint(p.shape, p.words.shape[1], effort.max_senses) for p in samples)
    paths = iter(run_together(_search, (story,), jobs, largest))
    return [[_undealt(next(paths), problem) for _ in range(effort.restarts)] for problem in samples]


def sample(problem: Problem) -> Problem:
    """The first uses, with the words that occur twice among them."""
    first = problem.take(slice(BLOCK))
    common = np.argsort(-first.counts, kind="stable")[:BLOCK]
    common = np.sort(common[: max((first.counts >= 2).sum(), 1)])
    ids = np.full(problem.vocabulary_size + 1, EMPTY, np.int32)  # the last serves EMPTY itself
    ids[common] = range(len(common))
    first = on_time_grid(first)
    return replace(first, words=ids[first.words], vocabulary_size=len(common), vectors=None)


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


def on_time_grid(problem: Problem) -> Problem:
    """With the steps that `smooth_shares` expects in place of the user's periods."""
    offsets = problem.year - problem.year.min()
    steps = offsets * sweeps.TIME_STEPS // (offsets.max() + 1)
    return replace(problem, period=steps, period_count=sweeps.TIME_STEPS)


def _jobs(problem: Problem, priors: Priors, effort: Effort) -> list[tuple]:
    senses = max(effort.max_senses, problem.senses or 0)
    seats = sweeps.seating(len(problem), problem.shape)
    data = problem.data(problem.shape._replace(periods=sweeps.TIME_STEPS), np.ones(senses, bool))
    streams = (problem.rng(effort.seed, restart) for restart in range(effort.restarts))
    labels = [sweeps.deal(rng.permutation(len(problem)) % senses, seats, -1) for rng in streams]
    data = map_uses(partial(sweeps.deal, seats=seats), data)
    return [(data, priors, row) for row in labels]


def _undealt(path: Path, problem: Problem) -> Path:
    seats = sweeps.seating(len(problem), problem.shape)
    labels = sweeps.undeal(np.moveaxis(path.labels, 0, -1), seats, len(problem)).T
    return path._replace(labels=labels, held_out=path.held_out[:, seats[:, 0] < len(problem)])


def _search(story: Story, data: Data, priors: Priors, labels: Array) -> Path:
    def unfinished(carry: tuple[State, Path, int]) -> Array:
        return jax.lax.pmax(carry[0].alive.sum(), LANES) > 0

    def sweep(_: int, state: State) -> State:
        return sweeps.sweep(story, data, priors, state, jnp.array(True))

    def move(carry: tuple[State, Path, int]) -> tuple[State, Path, int]:
        state, path, count = carry
        state = jax.lax.fori_loop(0, count, sweep, state)
        senses = state.alive.sum()
        row = jnp.where(senses > 0, senses - 1, len(data.senses))  # a finished restart adds none
        solution = _solution(data, priors, state)
        path = jax.tree.map(lambda rows, new: rows.at[row].set(new, mode="drop"), path, solution)
        return _simplified(state), path, SWEEPS_PER_MERGE

    state = sweeps.init(story, data, priors, sweeps.no_counts(data), data.senses, labels)
    path = jax.tree.map(
        lambda row: jnp.zeros((len(data.senses), *row.shape), row.dtype),
        _solution(data, priors, state),
    )
    path = path._replace(evidence=path.evidence - jnp.inf)
    return jax.lax.while_loop(unfinished, move, (state, path, FIRST_SWEEPS))[1]


def _solution(data: Data, priors: Priors, state: State) -> Path:
    probabilities = state.scored.uses
    labels = jnp.where(data.present.any(-1), probabilities.argmax(-1), -1).astype(jnp.int8)
    sizes = probabilities.sum((0, 1))

    # The log marginal likelihood of the soft counts: words, then a Chinese restaurant process.
    words, prior = state.counts.words.clip(0), priors.word_smoothing
    mass = prior * data.vocabulary.sum()
    fit = (gammaln(words + prior) - gammaln(prior)).sum(0, where=data.vocabulary[:, None])
    fit += gammaln(mass) - gammaln(words.sum(0) + mass)
    seating = jnp.log(priors.new_sense) + gammaln(sizes.clip(1))
    evidence = (fit + seating).sum(where=state.alive) + entr(probabilities).sum()
    return Path(labels, sizes, evidence, state.scored.log_likelihood.sum(-1))


def _simplified(state: State) -> State:
    """Drop the senses that win too few uses. Failing any, merge the two most confused."""
    senses = len(state.alive)
    probabilities = state.scored.uses.reshape(-1, senses)
    wins = (probabilities == probabilities.max(-1, keepdims=True)).sum(0, where=probabilities > 0)
    kept = state.alive & (wins >= jnp.minimum(FEWEST_USES, wins.max()))

    overlap = probabilities.T @ probabilities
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
