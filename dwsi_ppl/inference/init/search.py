"""Finding the senses: start with too many, and merge them one pair at a time down to one.

The search gives each use one sense. It is only an initialiser: every model starts from a point on
its path, and no share or start that is reported comes from it.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from dwsi_ppl.arrays import EMPTY
from dwsi_ppl.inference import minibatches, quick, sweeps
from dwsi_ppl.inference.batches import Batched, most
from dwsi_ppl.inference.exports import returned
from dwsi_ppl.inference.minibatches import Deal, Minibatches
from dwsi_ppl.inference.problem import BLOCK, Controls, Numbers, Problem, pad
from dwsi_ppl.inference.sense_count import COUNT_RULES, Paths
from dwsi_ppl.inference.sweeps import Lookup, Priors, State, Update
from dwsi_ppl.models.distributions import TINY
from dwsi_ppl.models.likelihoods import normalised

FIRST_SWEEPS, SWEEPS_PER_MERGE = 12, 2
VECTOR_AXES = 16
WORDS_BESIDE_MEANINGS = 0.3  # their weight; at full weight they would find subjects and eras
TIME_STEPS = 40  # on which `smooth_shares` works


def smooth_shares(uses: Array, alive: Array, priors: Priors) -> Array:
    """A short cut to the shares under the onset model's walk: the kernel that smooths it best."""
    steps = jnp.arange(TIME_STEPS)
    total = jnp.nanmax(uses.sum((0, 2)))  # the same in all chains that have not finished
    reach = TIME_STEPS * jnp.sqrt(2.5 / total.clip(1))
    nearby = jnp.tensordot(jnp.exp(-jnp.abs(steps[:, None] - steps) / reach), uses, 1)
    return normalised(alive * nearby + 2 * sweeps.pooled_shares(uses, alive, priors)[0])


_TIMELESS = Update(sweeps.pooled_shares, sweeps.one_sense)
_TIMED = Update(smooth_shares, sweeps.one_sense, timeless=True)


def search(
    problems: Sequence[Problem], priors: Sequence[Priors], controls: Controls, timed: bool
) -> list[Paths]:
    """For each problem, the paths of its restarts. The problems' uses must be shuffled."""
    samples = list(map(_sample, problems, priors))
    paths = _program(timed)([_job(*sample, controls) for sample in samples])
    return [_paths(path, *sample) for path, sample in zip(paths, samples, strict=True)]


def compile_ahead(problem: Problem, priors: Priors, controls: Controls, timed: bool) -> None:
    _program(timed).compile(_job(*_sample(problem, priors), controls))


def _program(timed: bool) -> Batched:
    return Batched(_search, (_TIMED if timed else _TIMELESS,))


@returned
class _Path(NamedTuple):
    """The fields of `Paths`, with the solutions first and the restarts last."""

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
    first, common = problem.first(size)
    offsets = first.time - first.time.min()
    period = offsets * TIME_STEPS // (offsets.max() + 1)
    sample = replace(first, period=period, period_count=TIME_STEPS)
    smoothing = pad(priors.smoothing[common].mean(1, keepdims=True), sample.shape.uses)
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


def _job(problem: Problem, priors: Priors, controls: Controls) -> tuple:
    senses = max(controls.max_senses, problem.senses or 0)
    deal = Deal.of(len(problem), problem.shape.uses)
    streams = (problem.rng(controls.seed, restart) for restart in range(controls.restarts))
    labels = np.stack([rng.permutation(len(problem)) % senses for rng in streams], axis=-1)
    priors = priors.at_slots(minibatches.slots(problem))
    alive = np.ones((controls.restarts, senses), bool)
    data = deal.minibatches(problem)._replace(labels=None)
    return data, priors, alive, deal.dealt(labels.astype(np.int8), -1)


def _paths(path: _Path, problem: Problem, priors: Priors) -> Paths:
    deal = Deal.of(len(problem), problem.shape.uses)
    return Paths(
        deal.gathered(np.moveaxis(path.labels, 0, 2)).T,
        path.sizes.transpose(2, 0, 1),
        path.fit.T,
        path.held_out[:, deal.filled].transpose(2, 0, 1),
        float(((problem.words != EMPTY) * priors.nearness).sum()),
    )


def _search(
    update: Update, data: Minibatches, priors: Priors, alive: Array, labels: Array
) -> _Path:
    solutions = jnp.arange(alive.shape[1])
    lookup = Lookup.of(priors, sweeps.no_counts(len(priors.smoothing), TIME_STEPS, data, alive))

    def unfinished(carry: tuple[State, _Path, int]) -> Array:
        return most(carry[0].alive.any())

    def sweep(_: int, state: State) -> State:
        return sweeps.sweep(update, data, lookup, state)

    def move(carry: tuple[State, _Path, int]) -> tuple[State, _Path, int]:
        state, path, count = carry
        state = jax.lax.fori_loop(0, count, sweep, state)
        reached = solutions[:, None] == state.alive.sum(-1) - 1  # a finished restart adds none

        def recorded(rows: Array, new: Array) -> Array:
            return jnp.where(jnp.expand_dims(reached, range(1, new.ndim)), new, rows)

        path = jax.tree.map(recorded, path, _solution(data, lookup, state))
        return _simplified(state), path, SWEEPS_PER_MERGE

    state = sweeps.init(update, data, lookup, alive, jax.nn.one_hot(labels, len(solutions)))
    state = state._replace(scored=state.scored._replace(probabilities=None))
    like = jax.eval_shape(_solution, data, lookup, state)
    path = jax.tree.map(lambda row: jnp.zeros((len(solutions), *row.shape), row.dtype), like)
    path = path._replace(fit=path.fit - jnp.inf)
    return jax.lax.while_loop(unfinished, move, (state, path, FIRST_SWEEPS))[1]


@jax.jit  # only so that it is traced once
def _solution(data: Minibatches, lookup: Lookup, state: State) -> _Path:
    probabilities, real = state.scored.uses, data.present.any(1)[..., None]
    labels = jnp.where(real, probabilities.argmax(-1), -1).astype(jnp.int8)
    sizes = _totals(probabilities)
    entropy = -_totals(probabilities * quick.log(probabilities + TINY)).sum(-1)
    fit = sweeps.log_marginal(lookup, state.counts, state.alive) + entropy
    return _Path(labels, sizes.T, fit, state.scored.log_likelihood.sum((1, 3)))


def _totals(per_use: Array) -> Array:
    """The sum over minibatches and uses, as a product, which a CPU does quicker."""
    return jnp.tensordot(jnp.ones(per_use.shape[:2]), per_use, 2)


def _simplified(state: State) -> State:
    probabilities = jax.lax.collapse(state.scored.uses, 0, 2)
    alive, moves = jax.vmap(_next_senses, (1, 0))(probabilities, state.alive)

    def moved(counts: Array) -> Array:
        gone = jnp.take_along_axis(counts, jnp.expand_dims(moves[0], range(counts.ndim - 2)), -1)
        return alive * (counts + moves[1] * gone)

    scored = state.scored._replace(uses=moved(state.scored.uses))
    return State(state.counts.map(moved), alive, scored)


def _next_senses(probabilities: Array, alive: Array) -> tuple[Array, tuple[Array, Array]]:
    """Drop the senses that win too few uses. Failing any, merge the two most confused.

    Gives those that are left, the one that goes, and a mask of the one that takes its counts.
    """
    senses, ones = len(alive), jnp.ones(len(probabilities))
    best = (probabilities == probabilities.max(-1, keepdims=True)) & (probabilities > 0)
    wins = ones @ best.astype(float)
    kept = alive & (wins >= jnp.minimum(COUNT_RULES.fewest_uses, wins.max()))

    overlap, sizes = probabilities.T @ probabilities, ones @ probabilities
    # A sliver overlaps so little that two real senses would be merged before it.
    kept &= (sizes > COUNT_RULES.sliver * sizes.sum()) | (2 * overlap.diagonal() >= sizes)
    norms = jnp.sqrt(overlap.diagonal()) + TINY**0.5
    pairs = jnp.triu(alive[:, None] & alive, 1)
    into, gone = jnp.divmod(
        jnp.where(pairs, overlap / jnp.outer(norms, norms), -1).argmax(), senses
    )
    slots, dropping = jnp.arange(senses), (kept != alive).any()
    left = jnp.where(dropping, kept, alive & (slots != gone) & pairs.any())
    return left, (gone[None], ~dropping & (slots == into))
