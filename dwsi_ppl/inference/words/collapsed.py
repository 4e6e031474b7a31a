"""Collapsed steps for the conjugate word sites: sweeps, until the senses stop moving.

The first block of uses settles the senses. After it one look places a use, so the rest of a large
target streams past once. Smoothing meant for the whole vocabulary would drown a rare sense early
in that stream. So it grows with the words seen, and the last block has the model's own.
"""

from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from dwsi_ppl.inference import minibatches, quick, sweeps
from dwsi_ppl.inference.batches import Batched, most
from dwsi_ppl.inference.exports import returned
from dwsi_ppl.inference.minibatches import Deal, Minibatches
from dwsi_ppl.inference.problem import BLOCK, Numbers, Problem, padded_shares, padded_to, sense_mask
from dwsi_ppl.inference.sweeps import Counts, Lookup, Priors, State, Update
from dwsi_ppl.models.likelihoods import over_slots

# The part of the uses that may still change sense in the last sweep. Where senses mix, many more
# sweeps would let a rare sense creep into a topic for the words that all share.
SETTLED, MIXED_SETTLED = 4e-3, 0.02
NOISE = 5e-3  # nats per word by which a sweep's likelihood may fall and the fit still be at rest


class Job(NamedTuple):
    """The chains of one target."""

    problem: Problem
    priors: Priors  # cut to `sense_mask`
    starts: np.ndarray  # [chains, first uses, senses]: probabilities, or zeros if there are none
    shares: np.ndarray  # [chains, periods, senses]: 0 for a sense that a chain lacks
    weighed: bool = False  # whether its `evidence` is wanted


@returned
class Fitted(NamedTuple):
    """A job, when it stopped. All fields but the counts have the chains first."""

    counts: Counts
    probabilities: Numbers  # [uses, senses]: each use scored without its own minibatch
    occurs: Numbers  # the same for a use's having the sense at all; None without mixing
    held_out: Numbers  # log likelihood in the first sweep and in the last
    evidence: Numbers  # the first block's log marginal likelihood given the shares, if senses mix
    steps: Numbers
    converged: Numbers
    got_worse: Numbers

    def chain(self, number: int) -> "Fitted":
        counts = Counts(
            self.counts.words.reshape(-1, *self.counts.tokens.shape)[:, number],
            *(own[..., number, :] for own in self.counts[1:]),
        )
        return Fitted(counts, *(None if own is None else own[number] for own in self[1:]))


def fit(jobs: Sequence[Job], mixed: bool, max_steps: Sequence[int], final: bool) -> list[Fitted]:
    """A `final` fit never ends below its start."""
    deals = [Deal.of(min(len(job.problem), BLOCK), job.problem.shape.uses) for job in jobs]
    arguments = (
        (
            deal.minibatches(job.problem),
            *_model(job),
            job.problem.growth[0],
            deal.dealt(_widened(job.starts[:, :BLOCK].swapaxes(0, 1))),
            steps,
            final,
            job.weighed,
        )
        for job, deal, steps in zip(jobs, deals, max_steps, strict=True)
    )
    results = Batched(_fit, (_update(mixed),), _moved)(arguments)
    return [
        fitted._replace(**_in_order(job, deal, fitted.probabilities, fitted.occurs))
        for job, deal, fitted in zip(jobs, deals, results, strict=True)
    ]


def stream(jobs: Sequence[Job], fits: Sequence[Fitted], mixed: bool) -> list[Fitted]:
    """The `fits` of the first blocks, with all other uses added."""
    fits, done = list(fits), [min(len(job.problem), BLOCK) for job in jobs]
    stretches = [[{"probabilities": own.probabilities, "occurs": own.occurs}] for own in fits]
    while waiting := [n for n, job in enumerate(jobs) if done[n] < len(job.problem)]:
        deals = {n: _stretch(jobs[n].problem, done[n]) for n in waiting}
        arguments = ((n, _streamed(jobs[n], deals[n], done[n], fits[n].counts)) for n in waiting)
        for n, (counts, *scored) in Batched(_stream, (_update(mixed),), _moved).each(arguments):
            stretches[n].append(_in_order(jobs[n], deals[n], *scored))
            fits[n] = fits[n]._replace(counts=counts, steps=fits[n].steps + deals[n].filled.sum())
            done[n] += deals[n].uses
    return [
        fitted._replace(**jax.tree.map(lambda *parts: np.concatenate(parts, 1), *own))
        for fitted, own in zip(fits, stretches, strict=True)
    ]


def _update(mixed: bool) -> Update:
    return Update(sweeps.given_shares, sweeps.mixed_senses if mixed else sweeps.one_sense)


def _moved(data: Minibatches, priors: Priors, alive: np.ndarray, *_: Numbers) -> int:
    return 5 * data.words.size + 8 * alive.size * (data.period.size + len(priors.smoothing))


def _model(job: Job) -> tuple[Priors, Numbers]:
    """The priors, and which senses each chain has."""
    senses = sense_mask(job.starts.shape[-1])
    shares = np.stack([padded_shares(own, job.problem.shape, senses) for own in job.shares], 1)
    priors = job.priors.at_slots(minibatches.slots(job.problem))
    return priors._replace(shares=shares), shares.any(0)


def _widened(per_sense: np.ndarray) -> np.ndarray:
    return padded_to(per_sense, (*per_sense.shape[:-1], len(sense_mask(per_sense.shape[-1]))))


def _stretch(problem: Problem, first: int) -> Deal:
    """As many uses as one call takes. A larger vocabulary foretells more."""
    blocks = max(problem.shape.vocabulary // BLOCK, 2)
    return Deal.of(min(len(problem) - first, blocks * BLOCK), BLOCK, blocks)


def _streamed(job: Job, deal: Deal, first: int, counts: Counts) -> tuple:
    growth = job.problem.growth.take((first + deal.places[:, 0]) // BLOCK, mode="clip")
    return deal.minibatches(job.problem, first), *_model(job), growth, counts


def _in_order(job: Job, deal: Deal, probabilities: Numbers, occurs: Numbers) -> dict[str, Numbers]:
    def gathered(rows: Numbers) -> Numbers:
        return deal.gathered(rows)[..., : job.starts.shape[-1]].swapaxes(0, 1).copy()

    return jax.tree.map(gathered, {"probabilities": probabilities, "occurs": occurs})


class _Progress(NamedTuple):
    """All but the state are [chains]."""

    state: State
    first: Array  # the first sweep's log likelihood
    steps: Array
    movement: Array
    lost: Array  # whether a sweep fell far below the first


def _fit(
    update: Update,
    data: Minibatches,
    priors: Priors,
    alive: Array,
    growth: Array,
    start: Array,
    max_steps: Array,
    final: Array,
    weighed: Array,
) -> Fitted:
    real, mixed = data.present.any(1), update.score is sweeps.mixed_senses
    settled = MIXED_SETTLED if mixed else SETTLED
    priors = priors._replace(smoothing=growth * priors.smoothing)
    nothing = sweeps.no_counts(len(priors.smoothing), len(priors.shares), data, alive)
    lookup = Lookup.of(priors, nothing)

    def moving(progress: _Progress) -> Array:
        return (progress.steps < max_steps) & (progress.movement > settled)  # false for NaN too

    def step(progress: _Progress) -> _Progress:
        active, before, begun = moving(progress), progress.state, progress.steps > 0
        after = sweeps.sweep(update, data, lookup, before)
        changed = after.scored.probabilities.argmax(-1) != before.scored.probabilities.argmax(-1)
        objective = _objective(after)
        first = jnp.where(begun, progress.first, objective)
        fallen = active & final & (objective < first)  # then the sweep is undone, and is the last
        moved = jnp.where(begun, changed.sum((0, 1)) / real.sum() * ~fallen, 1)
        moved = jnp.where(jnp.isfinite(objective), moved, jnp.nan)
        return _Progress(
            _by_chain(active & ~fallen, after, before),
            first,
            progress.steps + active * real.any(-1).sum(),
            jnp.where(active, moved, progress.movement),
            progress.lost | fallen & (first - objective > NOISE * data.present.sum()),
        )

    zeros = jnp.zeros(len(alive))
    state = sweeps.init(update, data, lookup, alive, start)
    begun = _Progress(state, zeros, zeros.astype(int), zeros + 1, zeros.astype(bool))
    ended = jax.lax.while_loop(lambda progress: most(moving(progress).any()), step, begun)
    return Fitted(
        ended.state.counts,
        ended.state.scored.probabilities,
        ended.state.scored.uses if mixed else None,
        jnp.stack([ended.first, _objective(ended.state)], axis=1),
        _evidence(update, data, lookup, ended.state, weighed) if mixed else None,
        ended.steps,
        (ended.movement <= settled) & ~ended.lost,
        ended.lost,
    )


def _objective(state: State) -> Array:
    return state.scored.log_likelihood.sum((0, 1, 3))


def _by_chain(condition: Array, first: State, second: State) -> State:
    def chosen(one: Array, other: Array) -> Array:
        return jnp.where(condition[:, None], one, other)

    counts = first.counts.map(chosen, second.counts)
    return State(counts, first.alive, jax.tree.map(chosen, first.scored, second.scored))


def _evidence(
    update: Update, data: Minibatches, lookup: Lookup, state: State, weighed: Array
) -> Array:
    """The log marginal likelihood, halfway between two estimates that err in opposite ways.

    The variational bound takes the tokens' senses as independent, and is too low. The chain rule
    scores each minibatch by those before it, whose senses were set with all in view: too high.
    """

    def add(number: Array, carry: tuple[Counts, Counts, Array]) -> tuple[Counts, Counts, Array]:
        earlier, whole, total = carry
        batch, scored = sweeps.minibatch((data, state.scored), number)
        others = sweeps.added(whole, lookup.priors, batch, scored, -1)
        logs = quick.log(lookup._replace(counts=others).token_probs(batch.words)[0])
        assert scored.tokens is not None
        of_words = over_slots(scored.tokens * logs.reshape(scored.tokens.shape)).sum((0, 2))
        foreseen = sweeps.score(update, batch, lookup._replace(counts=earlier), state.alive)
        return (
            sweeps.added(earlier, lookup.priors, batch, scored, 1),
            sweeps.added(others, lookup.priors, batch, scored, 1),
            total + foreseen.log_likelihood.sum((0, 2)) - of_words,
        )

    bound = sweeps.log_marginal(lookup, state.counts, state.alive) + _objective(state)
    begun = lookup.counts, state.counts, jnp.zeros_like(bound)
    return (bound + jax.lax.fori_loop(0, sweeps.batches(data) * most(weighed), add, begun)[2]) / 2


def _stream(
    update: Update, data: Minibatches, priors: Priors, alive: Array, growth: Array, counts: Counts
) -> tuple[Counts, Array, Array | None]:
    lookup, mixed = Lookup.of(priors, counts), update.score is sweeps.mixed_senses

    def step(number: Array, carry: tuple) -> tuple:
        counts, *rows = carry
        batch = sweeps.minibatch(data, number)
        grown = lookup._replace(counts=counts, growth=growth[number])
        scored = sweeps.score(update, batch, grown, alive)
        new = [scored.probabilities, scored.uses if mixed else None]
        rows = jax.tree.map(lambda rows, row: rows.at[number].set(row), rows, new)
        return sweeps.added(counts, priors, batch, scored, 1), *rows

    blank = jnp.zeros((*data.period.shape, *alive.shape))
    return jax.lax.fori_loop(
        0, sweeps.batches(data), step, (counts, blank, blank if mixed else None)
    )
