"""The fast path: sweeps of collapsed steps, until the senses stop moving.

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
from dwsi_ppl.inference.problem import (
    BLOCK,
    EMPTY,
    Effort,
    Numbers,
    Problem,
    map_uses,
    pad,
    round_up,
)
from dwsi_ppl.inference.programs import LANES, run_together
from dwsi_ppl.inference.selection import Start
from dwsi_ppl.inference.sweeps import Counts, Priors, State, Story
from dwsi_ppl.models import Data


class Fitted(NamedTuple):
    """One restart, when it stopped."""

    counts: Counts
    probabilities: Numbers  # [uses, senses]: each use scored without its own minibatch
    held_out: Numbers  # log likelihood in the first sweep and in the last
    steps: Numbers
    converged: Numbers


def fit(
    story: Story,
    priors: Priors,
    problems: Sequence[Problem],
    starts: Sequence[Sequence[Start]],
    effort: Effort,
) -> list[list[Fitted]]:
    """For each problem, each restart's fit. The first block decides whether it converged."""
    blocks: list[list[list[Fitted]]] = [[[] for _ in restarts] for restarts in starts]
    largest = max(sweeps.footprint(p.shape, p.words.shape[1], 8) for p in problems)
    schedules = [_block_priors(problem, priors) for problem in problems]
    for first in range(0, max(map(len, problems)), BLOCK):
        jobs, lanes = [], []
        for problem, restarts, done, schedule in zip(
            problems, starts, blocks, schedules, strict=True
        ):
            if (uses := min(len(problem) - first, BLOCK)) > 0:
                seats = sweeps.seating(uses, problem.shape)
                data = _dealt_block(problem, slice(first, first + uses), seats, restarts)
                for start, earlier in zip(restarts, done, strict=True):
                    labels = sweeps.deal(pad(start.labels[first:], uses, -1), seats, -1)
                    alive = np.arange(len(data.senses)) < start.senses
                    # The first block settles the senses, after which one sweep places a use.
                    counts = earlier[-1].counts if earlier else sweeps.no_counts(data)
                    steps = 1 if first else effort.max_steps
                    jobs.append((data, schedule[first], counts, alive, labels, steps))
                    lanes.append((earlier, seats, uses))
        results = run_together(_fit, (story,), jobs, largest)
        for (earlier, seats, uses), fitted in zip(lanes, results, strict=True):
            # Only the newest counts matter, and keeping all would grow with the target.
            earlier[-1:] = [block._replace(counts=Counts(*[None] * 4)) for block in earlier[-1:]]
            probabilities = sweeps.undeal(fitted.probabilities, seats, uses)
            earlier.append(fitted._replace(probabilities=probabilities))
    return [[_joined(parts) for parts in restarts] for restarts in blocks]


def _block_priors(problem: Problem, priors: Priors) -> dict[int, Priors]:
    """For each block, by its first use. The last block has the model's own.

    Smoothing meant for the whole vocabulary would drown a rare sense in the first blocks. So it
    grows with the part of the vocabulary that has been seen twice.
    """
    seen, repeated = np.zeros(problem.vocabulary_size, int), {}
    for first in range(0, len(problem), BLOCK):
        words = problem.words[first : first + BLOCK]
        seen += np.bincount(words[words != EMPTY], minlength=len(seen))
        repeated[first] = max(int((seen > 1).sum()), 1)
    whole = max(repeated.values())
    return {
        first: priors._replace(word_smoothing=np.float32(priors.word_smoothing * (count / whole)))
        for first, count in repeated.items()
    }


def one_sense_held_out(problem: Problem, priors: Priors) -> float:
    """What `Fitted.held_out` would be with a single sense."""
    counts, total = np.zeros(problem.vocabulary_size), 0.0

    def tally(uses: np.ndarray) -> np.ndarray:
        weights = ((words := problem.words[uses]) != EMPTY) * priors.nearness
        return np.bincount(words.clip(0).ravel(), weights.ravel(), len(counts))

    background = priors.background * problem.counts / problem.counts.sum()
    for first, block_priors in _block_priors(problem, priors).items():
        uses = min(len(problem) - first, BLOCK)
        batches = [tally(first + row[row < uses]) for row in sweeps.seating(uses, problem.shape)]
        if not first:  # later blocks are scored in one sweep, before their own words count
            counts = counts + sum(batches)
        for own in batches:
            others = counts - own * (not first) + block_priors.word_smoothing
            total += own @ np.log((1 - priors.background) * others / others.sum() + background)
            counts = counts + own * bool(first)
    return total


def _dealt_block(problem: Problem, uses: slice, seats: np.ndarray, starts: Sequence[Start]) -> Data:
    senses = round_up(max(start.senses for start in starts), 8, 2)
    data = problem.data(problem.shape, np.ones(senses, bool), uses)
    return map_uses(partial(sweeps.deal, seats=seats), data)


def _joined(blocks: Sequence[Fitted]) -> Fitted:
    return Fitted(
        blocks[-1].counts,
        np.concatenate([block.probabilities for block in blocks]),
        np.sum([block.held_out for block in blocks], axis=0),
        np.sum([block.steps for block in blocks], axis=0),
        blocks[0].converged,
    )


class _Progress(NamedTuple):
    state: State
    first: Array
    steps: Array
    movement: Array


def _fit(
    story: Story,
    data: Data,
    priors: Priors,
    counts: Counts,
    alive: Array,
    labels: Array,
    max_steps: Array,
) -> Fitted:
    real = data.present.any(-1)

    def moving(progress: _Progress) -> Array:
        return (progress.steps < max_steps) & (
            progress.movement > story.settled
        )  # false for NaN too

    def any_moving(progress: _Progress) -> Array:
        return jax.lax.pmax(moving(progress).astype(int), LANES) > 0

    def sweep(progress: _Progress) -> _Progress:
        active, before = moving(progress), progress.state
        after = sweeps.sweep(story, data, priors, before, active)
        changed = after.scored.probabilities.argmax(-1) != before.scored.probabilities.argmax(-1)
        moved = jnp.where(progress.steps == 0, 1, changed.sum() / real.sum())
        moved = jnp.where(jnp.isfinite(after.counts.tokens.sum()), moved, jnp.nan)
        return _Progress(
            after,
            jnp.where(progress.steps == 0, after.scored.log_likelihood.sum(), progress.first),
            progress.steps + active * real.any(-1).sum(),
            jnp.where(active, moved, progress.movement),
        )

    state = sweeps.init(story, data, priors, counts, alive, labels)
    begun = _Progress(state, jnp.zeros(()), jnp.zeros((), int), jnp.ones(()))
    state, first, steps, movement = jax.lax.while_loop(any_moving, sweep, begun)
    held_out = jnp.stack([first, state.scored.log_likelihood.sum()])
    return Fitted(
        state.counts, state.scored.probabilities, held_out, steps, movement <= story.settled
    )
