"""Fitting conjugate word sites: sweeps of collapsed steps (step.py), until the senses settle.

The sweeps cover a target's first block of uses. By then one step is enough to place a use, so the
rest of a large target is streamed past once. Smoothing that is meant for the whole vocabulary would
drown a rare sense early in that stream. So it grows with the vocabulary seen, up to the model's.
"""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from dwsi_ppl.arrays import normalised, sums, word_counts
from dwsi_ppl.inference.device import programs
from dwsi_ppl.inference.device.batches import Batched, Job, batch_max
from dwsi_ppl.inference.device.exports import exportable
from dwsi_ppl.inference.padding import BLOCK, AnyArray, pad_shares, pad_to, sense_mask
from dwsi_ppl.inference.problem import Problem
from dwsi_ppl.inference.words import step
from dwsi_ppl.inference.words.minibatches import Batching, Minibatches
from dwsi_ppl.inference.words.priors import Priors
from dwsi_ppl.inference.words.step import Alive, Counts, Predictive, Scored, SweepState
from dwsi_ppl.models.likelihoods import sum_slots
from dwsi_ppl.rules import CountRules, StoppingRules


class WordTask(NamedTuple):
    """What the word sites of a target's chains are fitted from."""

    uses: Problem  # They are shuffled.
    priors: Priors
    initial: np.ndarray  # [chains, first uses, senses]: probabilities, or zeros if there are none
    shares: np.ndarray  # [chains, periods, senses]: 0 for a sense that a chain lacks

    @classmethod
    def starting_at(cls, uses: Problem, priors: Priors, initial: np.ndarray) -> "WordTask":
        """The first shares are each period's counts, pulled towards the overall shares."""
        period = uses.period[: initial.shape[1]]
        counts = np.stack([sums(period, chain, uses.period_count) for chain in initial])
        shares = normalised(counts + 5 * normalised(counts.sum(1, keepdims=True) + 1))
        return cls(uses, priors, initial, priors.total_shares(uses) * shares)

    @property
    def senses(self) -> int:
        return self.initial.shape[-1]

    def with_rare_shares_raised(self, rules: CountRules) -> "WordTask":
        """Scale up each sense that the smoothing would drown. A period keeps its total.

        With few soft counts a sense's words are nearly uniform, and so it gets fewer still.
        """
        smoothing = _smoothing_factors(self.uses)[0] * self.priors.smoothing.sum(0).mean()
        tokens = max(self.uses.lengths[:BLOCK].sum(), 1)
        least = min(float(rules.raised_tokens * smoothing / tokens), rules.most_raised_share)
        overall = normalised(self.shares.sum(1, keepdims=True))
        raised = self.shares * np.maximum(least / overall.clip(1e-9), 1)
        return self._replace(shares=normalised(raised) * self.shares.sum(-1, keepdims=True))


class Stopping(NamedTuple):
    max_steps: int
    undo_decline: bool = False  # If a sweep scores below the first, revert it and stop.
    with_evidence: bool = False


@exportable
class CollapsedFit(NamedTuple):
    """All fields but the counts have the chains first."""

    counts: Counts
    probabilities: AnyArray  # [uses, senses]: each use is scored without its minibatch
    drawn: AnyArray  # [uses, senses]: the tokens drawn for each, if senses mix
    first_objective: AnyArray  # The held-out log likelihood in the first sweep,
    objective: AnyArray  # and in the last.
    evidence: AnyArray  # The first block's log marginal likelihood given the shares, if senses mix.
    steps: AnyArray
    converged: AnyArray
    got_worse: AnyArray

    def chain(self, number: int) -> "CollapsedFit":
        counts = Counts(
            self.counts.words.reshape(-1, *self.counts.tokens.shape)[:, number],
            *(table[..., number, :] for table in self.counts[1:]),
        )
        return CollapsedFit(counts, *(None if x is None else x[number] for x in self[1:]))


def fit_first_block(
    tasks: Sequence[tuple[WordTask, Stopping]], mixed: bool, rules: StoppingRules
) -> list[CollapsedFit]:
    def batching(task: WordTask) -> Batching:
        return Batching.evenly(min(len(task.uses), BLOCK))

    def job(task: WordTask, stopping: Stopping) -> Job:
        initial = task.initial[:, :BLOCK].swapaxes(0, 1)
        initial = pad_to(initial, (*initial.shape[:-1], len(sense_mask(task.senses))))
        data, factor = batching(task).minibatches(task.uses), _smoothing_factors(task.uses)[0]
        return data, *_priors_and_alive(task), factor, batching(task).split(initial), stopping

    fits = Batched(_fit, (mixed, rules), _nbytes)(job(*pair) for pair in tasks)
    return [
        fit._replace(
            probabilities=_by_chain_and_use(fit.probabilities, task, batching(task)),
            drawn=_by_chain_and_use(fit.drawn, task, batching(task)),
        )
        for (task, _), fit in zip(tasks, fits, strict=True)
    ]


def stream_the_rest(
    tasks: Sequence[WordTask], fits: Sequence[CollapsedFit], mixed: bool
) -> list[CollapsedFit]:
    """Add each target's other uses to the fit of its first block, a stretch at a time."""
    fits, done = list(fits), [min(len(task.uses), BLOCK) for task in tasks]
    scored = [[(fit.probabilities, fit.drawn)] for fit in fits]
    factors = [_smoothing_factors(task.uses) for task in tasks]
    large = [n for n, task in enumerate(tasks) if len(task.uses) > BLOCK]
    priors = {n: programs.upload(_priors_and_alive(tasks[n])) for n in large}
    stream = Batched(_stream, (mixed,), _nbytes, resident=1)

    def job(n: int, batching: Batching) -> Job:
        factor = factors[n].take((done[n] + batching.rows[:, 0]) // BLOCK, mode="clip")
        data = batching.minibatches(tasks[n].uses, done[n])
        return data, *priors[n], factor, fits[n].counts

    while unfinished := [n for n in large if done[n] < len(tasks[n].uses)]:
        stretches = {n: _next_stretch(tasks[n].uses, done[n]) for n in unfinished}
        jobs = ((n, job(n, batching)) for n, batching in stretches.items())
        for n, (counts, *tables) in stream.by_key(jobs):
            scored[n].append(tuple(_by_chain_and_use(t, tasks[n], stretches[n]) for t in tables))
            steps = fits[n].steps + stretches[n].filled.sum()
            fits[n] = fits[n]._replace(counts=counts, steps=steps)
            done[n] += stretches[n].uses
    for n in large:
        probabilities, drawn = jax.tree.map(lambda *rows: np.concatenate(rows, 1), *scored[n])
        counts = programs.download(fits[n].counts)
        fits[n] = fits[n]._replace(counts=counts, probabilities=probabilities, drawn=drawn)
    return fits


def _smoothing_factors(uses: Problem) -> np.ndarray:
    """For each block of uses, the part of the vocabulary that has been seen twice by its end."""
    seen, repeated = np.zeros(uses.vocabulary_size, int), []
    for first in range(0, len(uses), BLOCK):
        seen += word_counts(uses.words[first : first + BLOCK], len(seen))
        repeated.append(max((seen > 1).sum(), 1))
    return np.array(repeated, np.float32) / np.float32(repeated[-1])


def _next_stretch(uses: Problem, done: int) -> Batching:
    """As many uses as one call takes. A target with a larger vocabulary tends to have more."""
    blocks = max(uses.shape.vocabulary // BLOCK, 2)
    return Batching.evenly(min(len(uses) - done, blocks * BLOCK), blocks)


def _priors_and_alive(task: WordTask) -> tuple[Priors, AnyArray]:
    """In these priors, `shares` are the task's own, as [periods, chains, senses]."""
    mask = sense_mask(task.senses)
    shares = np.stack([pad_shares(table, task.uses.shape, mask) for table in task.shares], 1)
    priors = task.priors.for_senses(task.senses).for_minibatches(task.uses)
    return priors._replace(shares=shares), shares.any(0)


def _by_chain_and_use(batched: AnyArray, task: WordTask, batching: Batching) -> AnyArray:
    if batched is None:
        return None
    return batching.join(batched)[..., : task.senses].swapaxes(0, 1).copy()


def _nbytes(data: Minibatches, priors: Priors, alive: np.ndarray, *_: AnyArray) -> int:
    return 5 * data.words.size + 8 * alive.size * (data.period.size + len(priors.smoothing))


# The functions from here on run inside programs.


def _score(
    mixed: bool, draw: AnyArray, batch: Minibatches, predictive: Predictive, alive: Alive
) -> Scored:
    return step.score(
        batch, (predictive.priors.shares * alive)[batch.period], predictive, mixed, draw
    )


class _SweepLoop(NamedTuple):
    """All fields but the state are [chains]."""

    state: SweepState
    first_objective: Array
    steps: Array
    moved: Array  # The part of the uses that changed sense in the last sweep.
    got_worse: Array


def _fit(
    mixed: bool,
    rules: StoppingRules,
    data: Minibatches,
    priors: Priors,
    alive: Alive,
    smoothing_factor: Array,
    initial: Array,
    stopping: Stopping,
) -> CollapsedFit:
    real, settled = data.present.any(1), rules.settled_if_mixed if mixed else rules.settled
    priors = priors._replace(smoothing=smoothing_factor * priors.smoothing)
    no_counts = Counts.zeros(len(priors.smoothing), len(priors.shares), data, alive)
    predictive = Predictive.of(priors, no_counts)

    def is_active(loop: _SweepLoop) -> Array:
        return (loop.steps < stopping.max_steps) & (loop.moved > settled)  # NaN ends a chain too.

    def sweep(loop: _SweepLoop) -> _SweepLoop:
        active, before, is_first = is_active(loop), loop.state, loop.steps == 0
        after = step.sweep(
            partial(_score, mixed, ~batch_max(jnp.asarray(stopping.with_evidence))),
            data,
            predictive,
            before,
        )
        objective = _objective(after)
        first = jnp.where(is_first, objective, loop.first_objective)
        undone = active & stopping.undo_decline & (objective < first)
        changed = after.scored.probabilities.argmax(-1) != before.scored.probabilities.argmax(-1)
        moved = jnp.where(is_first, 1, changed.sum((0, 1)) / real.sum() * ~undone)
        moved = jnp.where(jnp.isfinite(objective), moved, jnp.nan)
        return _SweepLoop(
            _select_chains(active & ~undone, after, before),
            first,
            loop.steps + active * real.any(-1).sum(),
            jnp.where(active, moved, loop.moved),
            loop.got_worse | undone & (first - objective > rules.noise * data.present.sum()),
        )

    zeros, state = (
        jnp.zeros(len(alive)),
        step.initial_state(data, predictive, alive, initial, mixed),
    )
    loop = _SweepLoop(state, zeros, zeros.astype(int), zeros + 1, zeros.astype(bool))
    loop = jax.lax.while_loop(lambda loop: batch_max(is_active(loop).any()), sweep, loop)
    return CollapsedFit(
        counts=loop.state.counts,
        probabilities=loop.state.scored.probabilities,
        drawn=loop.state.scored.drawn,
        first_objective=loop.first_objective,
        objective=_objective(loop.state),
        evidence=_evidence(data, predictive, loop.state, stopping.with_evidence) if mixed else None,
        steps=loop.steps,
        converged=(loop.moved <= settled) & ~loop.got_worse,
        got_worse=loop.got_worse,
    )


def _objective(state: SweepState) -> Array:
    return state.scored.log_likelihood.sum((0, 1, 3))


def _select_chains(condition: Array, first: SweepState, second: SweepState) -> SweepState:
    def select(one: Array, other: Array) -> Array:
        return jnp.where(condition[:, None], one, other)

    scored = jax.tree.map(select, first.scored, second.scored)
    return SweepState(first.counts.map(select, second.counts), first.alive, scored)


def _evidence(
    data: Minibatches, predictive: Predictive, state: SweepState, wanted: AnyArray
) -> Array:
    """The log marginal likelihood of mixed senses, halfway between two biased estimates.

    The variational bound takes the tokens' senses as independent, and is too low. The chain rule
    scores each minibatch by those before it, whose senses were set with all in view, and is
    too high.
    """
    priors = predictive.priors

    def add(number: Array, carry: tuple[Counts, Counts, Array]) -> tuple[Counts, Counts, Array]:
        earlier, whole, total = carry
        batch, scored = step.minibatch((data, state.scored), number)
        others = step.add_counts(whole, priors, batch, scored, sign=-1)
        logs = jnp.log(predictive._replace(counts=others).token_probs(batch.words)[0])
        # The objective and the marginal likelihood both hold this term, and the bound has it once.
        counted_twice = sum_slots(scored.tokens * logs.reshape(scored.tokens.shape)).sum((0, 2))
        by_chain_rule = _score(True, False, batch, predictive._replace(counts=earlier), state.alive)
        return (
            step.add_counts(earlier, priors, batch, scored),
            step.add_counts(others, priors, batch, scored),
            total + by_chain_rule.log_likelihood.sum((0, 2)) - counted_twice,
        )

    total = step.log_marginal(predictive, state) + _objective(state)
    batches = step.batch_count(data) * batch_max(wanted)
    return jax.lax.fori_loop(0, batches, add, (predictive.counts, state.counts, total))[2] / 2


def _stream(
    mixed: bool, data: Minibatches, priors: Priors, alive: Alive, factors: Array, counts: Counts
) -> tuple[Counts, Array, Array | None]:
    """The new counts, and the uses' `probabilities` and `drawn`."""
    predictive = Predictive.of(priors, counts)

    def add(number: Array, carry: tuple) -> tuple:
        counts, *tables = carry
        batch = step.minibatch(data, number)
        so_far = predictive._replace(counts=counts, smoothing_factor=factors[number])
        scored = _score(mixed, True, batch, so_far, alive)
        rows = [scored.probabilities, scored.drawn]
        tables = jax.tree.map(lambda table, row: table.at[number].set(row), tables, rows)
        return step.add_counts(counts, priors, batch, scored), *tables

    zeros = jnp.zeros((*data.period.shape, *alive.shape))
    first = counts, zeros, zeros if mixed else None
    return jax.lax.fori_loop(0, step.batch_count(data), add, first)
