"""Collapsed steps for the conjugate word sites: sweeps, until the senses stop moving.

A large target is taken a block of uses at a time, each on top of the counts of those before it.
So memory and compiled shapes are bounded, and every use is counted once.
"""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from dwsi_ppl.inference import sweeps
from dwsi_ppl.inference.exports import returned
from dwsi_ppl.inference.problem import (
    BLOCK,
    EMPTY,
    Numbers,
    Problem,
    map_uses,
    pad,
    padded_shares,
    sense_mask,
)
from dwsi_ppl.inference.programs import LANES, run_together
from dwsi_ppl.inference.sweeps import Counts, Priors, State, Update
from dwsi_ppl.models import Data

# The part of the uses that may still change sense in the last sweep. Where senses mix, many more
# sweeps would let a rare sense creep into a topic for the words that all share.
SETTLED, MIXED_SETTLED = 4e-3, 0.02
NOISE = 5e-3  # nats per word by which a sweep's likelihood may fall and the fit still be at rest


class Job(NamedTuple):
    """One restart of one target."""

    problem: Problem
    priors: Priors  # cut to `sense_mask`
    start: np.ndarray  # [first uses, senses]: probabilities, or zeros where there are none yet
    shares: np.ndarray  # [periods, senses]


@returned
class Fitted(NamedTuple):
    """A job, when it stopped."""

    counts: Counts
    probabilities: Numbers  # [uses, senses]: each use scored without its own minibatch
    occurs: Numbers  # the same for a use's having the sense at all; None without mixing
    held_out: Numbers  # log likelihood in the first sweep and in the last
    evidence: Numbers  # the first block's log marginal likelihood given the shares, if senses mix
    steps: Numbers
    converged: Numbers
    got_worse: Numbers


def fit(jobs: Sequence[Job], mixed: bool, max_steps: int, final: bool) -> list[Fitted]:
    """A `final` fit takes all uses, and never ends below its start. Else only the first block."""
    update = Update(sweeps.given_shares, sweeps.mixed_senses if mixed else sweeps.one_sense)
    blocks: list[list[Fitted]] = [[] for _ in jobs]
    largest = max(sweeps.footprint(j.problem.shape, j.problem.words.shape[1], 8) for j in jobs)
    problems = {id(job.problem): job.problem for job in jobs}
    growth = {key: _vocabulary_growth(problem) for key, problem in problems.items()}
    for first in range(0, max(map(len, problems.values())) if final else 1, BLOCK):
        waiting = {key: p for key, p in problems.items() if len(p) > first}
        batched = {key: _batched_block(problem, first) for key, problem in waiting.items()}
        lanes = [
            (job, done)
            for job, done in zip(jobs, blocks, strict=True)
            if id(job.problem) in waiting
        ]
        arguments = []
        for job, done in lanes:
            data, places = batched[id(job.problem)]
            senses: Numbers = sense_mask(job.start.shape[1])
            data = data._replace(senses=senses)
            priors = job.priors._replace(
                smoothing=job.priors.smoothing * growth[id(job.problem)][first // BLOCK],
                shares=padded_shares(job.shares, job.problem.shape, senses),
            )
            start = pad(pad(job.start[first:].T, len(senses)).T, places.max() + 1)[places]
            counts = done[-1].counts if done else sweeps.no_counts(data)
            # The first block settles the senses, after which one sweep places a use.
            steps = 1 if first else max_steps
            arguments.append((data, priors, counts, np.float32(start), steps, final))
        results = run_together(_fit, (update,), arguments, largest)
        for (job, done), fitted in zip(lanes, results, strict=True):
            # Only the newest counts matter, and keeping all would grow with the target.
            done[-1:] = [block._replace(counts=Counts(*[None] * 4)) for block in done[-1:]]
            done.append(_unbatched(fitted, job, batched[id(job.problem)][1], first))
    return list(map(_joined, blocks))


def _vocabulary_growth(problem: Problem) -> np.ndarray:
    """For each block, the part of the vocabulary that has been seen twice.

    Smoothing meant for the whole vocabulary would drown a rare sense in the first blocks. So it
    grows with this, and the last block has the model's own.
    """
    seen, repeated = np.zeros(problem.vocabulary_size, int), []
    for first in range(0, len(problem), BLOCK):
        words = problem.words[first : first + BLOCK]
        seen += np.bincount(words[words != EMPTY], minlength=len(seen))
        repeated.append(max((seen > 1).sum(), 1))
    return np.array(repeated, np.float32) / np.float32(repeated[-1])


def _batched_block(problem: Problem, first: int) -> tuple[Data, np.ndarray]:
    places = sweeps.minibatches(min(len(problem) - first, BLOCK), problem.shape)
    data = problem.data(problem.shape, None, slice(first, first + BLOCK))
    return map_uses(partial(sweeps.batched, places=places), data), places


def _unbatched(fitted: Fitted, job: Job, places: np.ndarray, first: int) -> Fitted:
    def in_order(rows: np.ndarray | None) -> np.ndarray | None:
        uses = min(len(job.problem) - first, BLOCK)
        return (
            None
            if rows is None
            else sweeps.unbatched(rows[..., : job.start.shape[1]], places, uses)
        )

    return fitted._replace(
        probabilities=in_order(fitted.probabilities), occurs=in_order(fitted.occurs)
    )


def _joined(blocks: Sequence[Fitted]) -> Fitted:
    first = blocks[0]
    return first._replace(
        counts=blocks[-1].counts,
        probabilities=np.concatenate([block.probabilities for block in blocks]),
        occurs=None if first.occurs is None else np.concatenate([b.occurs for b in blocks]),
        steps=sum(block.steps for block in blocks),
    )


class _Progress(NamedTuple):
    state: State
    first: Array  # the first sweep's log likelihood
    steps: Array
    movement: Array
    lost: Array  # whether a sweep fell far below the first


def _fit(
    update: Update,
    data: Data,
    priors: Priors,
    counts: Counts,
    start: Array,
    max_steps: Array,
    final: Array,
) -> Fitted:
    real, mixed = data.present.any(-1), update.score is sweeps.mixed_senses
    settled = MIXED_SETTLED if mixed else SETTLED

    def moving(progress: _Progress) -> Array:
        return (progress.steps < max_steps) & (progress.movement > settled)  # false for NaN too

    def any_moving(progress: _Progress) -> Array:
        return jax.lax.pmax(moving(progress).astype(int), LANES) > 0

    def step(progress: _Progress) -> _Progress:
        active, before, begun = moving(progress), progress.state, progress.steps > 0
        after = sweeps.sweep(update, data, priors, before, active)
        changed = after.scored.probabilities.argmax(-1) != before.scored.probabilities.argmax(-1)
        objective = after.scored.log_likelihood.sum()
        first = jnp.where(begun, progress.first, objective)
        fallen = final & (objective < first)  # then the sweep is undone, and is the last
        moved = jnp.where(begun, changed.sum() / real.sum() * ~fallen, 1)
        moved = jnp.where(jnp.isfinite(objective), moved, jnp.nan)
        return _Progress(
            jax.tree.map(partial(jnp.where, fallen), before, after),
            first,
            progress.steps + active * real.any(-1).sum(),
            jnp.where(active, moved, progress.movement),
            progress.lost | fallen & (first - objective > NOISE * data.present.sum()),
        )

    state = sweeps.init(update, data, priors, counts, data.senses, start)
    begun = _Progress(state, jnp.zeros(()), jnp.zeros((), int), jnp.ones(()), jnp.array(False))
    state, first, steps, movement, lost = jax.lax.while_loop(any_moving, step, begun)
    return Fitted(
        state.counts,
        state.scored.probabilities,
        state.scored.uses if mixed else None,
        jnp.stack([first, state.scored.log_likelihood.sum()]),
        _evidence(update, data, priors, state) if mixed else None,
        steps,
        (movement <= settled) & ~lost,
        lost,
    )


def _evidence(update: Update, data: Data, priors: Priors, state: State) -> Array:
    """The log marginal likelihood, halfway between two estimates that err in opposite ways.

    The variational bound takes the tokens' senses as independent, and is too low. The chain rule
    scores each minibatch by those before it, whose senses were set with all in view: too high.
    """

    def add(earlier: Counts, number: Array) -> tuple[Counts, tuple[Array, Array]]:
        batch, scored = sweeps.minibatch(data, state.scored, number)
        others = sweeps.added(state.counts, priors, batch, scored, -1)
        tokens = (scored.tokens * jnp.log(sweeps.token_probs(batch, priors, others)[0])).sum()
        foreseen = sweeps.score(update, batch, priors, earlier, state.alive).log_likelihood.sum()
        return sweeps.added(earlier, priors, batch, scored, 1), (tokens, foreseen)

    tokens, foreseen = jax.lax.scan(add, sweeps.no_counts(data), jnp.arange(len(data.words)))[1]
    of_senses = state.scored.log_likelihood.sum() - tokens.sum()
    bound = sweeps.log_marginal(data, priors, state.counts, state.alive) + of_senses
    return (bound + foreseen.sum()) / 2
