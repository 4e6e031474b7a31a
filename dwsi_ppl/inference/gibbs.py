"""Gibbs sampling with each use's or token's sense drawn, for words that are conjugate.

Collapsed steps keep soft counts, which are the means of counts. A hyperparameter depends on how
counts vary, and would be biased by them. So here a sweep draws, each from its full conditional,

    1. the words' hyperparameters, and then the words, given the counts (words/conditional.py)
    2. the share sites, given the counts (shares/kernel.py)
    3. the senses, given all those, by the model file's own likelihood

Only the last costs more for more uses. The chains start from the collapsed steps, which also gives
them one numbering of the senses.
"""

from collections.abc import Sequence
from dataclasses import replace
from operator import itemgetter
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from dwsi_ppl.arrays import EMPTY, normalised, one_hot, sums
from dwsi_ppl.inference.device import programs
from dwsi_ppl.inference.device.batches import Batched, Job, stack
from dwsi_ppl.inference.device.exports import exportable
from dwsi_ppl.inference.draws import ChainDraws, scored_draws, typical_draw
from dwsi_ppl.inference.fitted import ConjugatePosterior
from dwsi_ppl.inference.padding import AnyArray, Shape, pad_rows, pad_shares, round_up
from dwsi_ppl.inference.problem import Problem, Stream
from dwsi_ppl.inference.rounds import ROUND, Draws, until_mixed
from dwsi_ppl.inference.scoring import Point
from dwsi_ppl.inference.shares import likelihood, slices
from dwsi_ppl.inference.shares.kernel import WARM_UP, Kernel, Position, SamplerState, Setup
from dwsi_ppl.inference.shares.sampler import without_padding
from dwsi_ppl.inference.shares.slices import PseudoTarget
from dwsi_ppl.inference.shares.strata import Strata, mean_by_period, padded_periods
from dwsi_ppl.inference.structure.plan import Plan
from dwsi_ppl.inference.structure.traces import distribution, trace_with
from dwsi_ppl.inference.words import conditional, token_senses
from dwsi_ppl.inference.words.chain import Chain
from dwsi_ppl.inference.words.collapsed import WordTask
from dwsi_ppl.models import Data
from dwsi_ppl.models.distributions import choice
from dwsi_ppl.settings import Settings


@exportable
class _State(NamedTuple):
    """Where one chain stands between two rounds."""

    senses: AnyArray  # [uses, slots] if they mix, and else [uses, 1]
    hyperparameters: AnyArray  # Those of the words, unconstrained.
    pseudo_target: PseudoTarget
    sampler: SamplerState
    mean_shares: AnyArray  # [strata, senses], over the last round


class _Target(NamedTuple):
    uses: Problem
    senses: int
    shape: Shape
    strata: Strata
    weights: np.ndarray  # [uses]: what each counts for in the shares
    data: Data

    @classmethod
    def of(cls, plan: Plan, task: WordTask, best: Chain, settings: Settings) -> "_Target":
        uses = task.uses
        strata = Strata.of(plan, uses, plan.places(uses, task.senses, settings.max_senses))
        periods = padded_periods(uses)
        shape = Shape(round_up(len(uses), 1024, 2), round_up(uses.vocabulary_size, 256, 4), periods)
        documents = None if "document" in plan.extras else uses.document
        weights = likelihood.use_weights(np.fmax(best.probabilities, 0), strata.of_use, documents)
        data = plan.data(uses, shape, np.arange(len(strata.senses)) < task.senses)
        return cls(uses, task.senses, shape, strata, weights, data)

    def padded_uses(self) -> tuple[Data, np.ndarray, np.ndarray]:
        """With each one's stratum and weight."""
        stratum, rows = self.strata.of_use.astype(np.int32), self.shape.uses
        return self.data, pad_rows(stratum, rows), pad_rows(self.weights, rows)


def sample(
    plan: Plan, tasks: Sequence[WordTask], fitted: Sequence[list[Chain]], settings: Settings
) -> list[list[ChainDraws]]:
    """Each task's chains, which go on from those that were `fitted` by collapsed steps."""
    targets = [_Target.of(plan, t, c[0], settings) for t, c in zip(tasks, fitted, strict=True)]
    chains = range(settings.restarts)
    states = {
        (n, c): _first_state(
            plan, target, fitted[n][c], target.uses.rng(settings.seed, c, Stream.GIBBS)
        )
        for n, target in enumerate(targets)
        for c in chains
    }
    uses = [programs.upload(target.padded_uses()) for target in targets]
    means: dict[tuple[int, int], list[Any]] = {key: [] for key in states}
    last: dict[tuple[int, int], Draws] = {}

    def advance(numbers: Sequence[int], round_number: int) -> list[Draws]:
        def job(n: int, c: int) -> Job:
            seed = targets[n].uses.jax_seed(settings.seed, c, round_number, Stream.GIBBS)
            return *uses[n], _setup(plan, targets[n], states[n, c]), states[n, c], seed

        jobs = (((n, c), job(n, c)) for n in numbers for c in chains)
        for key, (state, mean, *drawn) in Batched(_sweeps, (plan,)).by_key(jobs):
            states[key], last[key] = state, Draws(*drawn)
            means[key].append(mean)
        padded = (stack([last[n, c] for c in chains]) for n in numbers)
        return [
            without_padding(plan, drawn, targets[n].uses, targets[n].senses)
            for n, drawn in zip(numbers, padded, strict=True)
        ]

    advance(range(len(targets)), 0)  # This round is the warm-up.
    return [
        [
            _chain_draws(
                plan,
                target,
                fitted[n][c],
                jax.tree.map(itemgetter(c), drawn),
                jax.tree.map(lambda *rounds: np.mean(rounds[1:], axis=0), *means[n, c]),
                typical_draw(last[n, c].sites),
                target.uses.rng(settings.seed, c, Stream.WORD_DRAWS),
            )
            for c in chains
        ]
        for n, (target, drawn) in enumerate(
            zip(targets, until_mixed(advance, len(targets), settings), strict=True)
        )
    ]


def _first_state(plan: Plan, target: _Target, chain: Chain, rng: np.random.Generator) -> _State:
    levels = rng.random((len(target.uses), target.uses.words.shape[1] if plan.mixed else 1, 1))
    senses = (levels > chain.probabilities.cumsum(1)[:, None, :-1]).sum(-1).astype(np.int8)
    size = len(target.strata.design.sizes), len(target.strata.senses)
    shares = pad_shares(chain.shares[target.strata.period], Shape(0, 0, size[0]), np.ones(size[1]))
    hyperparameters = conditional.first_hyperparameters(plan, size[1])
    return _State(
        pad_rows(senses, target.shape.uses),
        hyperparameters,
        PseudoTarget.wide(hyperparameters),
        SamplerState.initial(plan, target.strata, 1),
        shares,
    )


def _setup(plan: Plan, target: _Target, state: _State) -> Setup:
    """The sweeps keep these cells, and change only their weights."""
    uses, strata, weights = target.uses, target.strata, target.weights
    shares = state.mean_shares[: len(strata.period)]
    senses = one_hot(state.senses[: len(uses)], shares.shape[1])
    if plan.mixed:
        tokens, slots = (senses * (uses.words != EMPTY)[..., None]).sum(1), uses.words.shape[1]
        cells = likelihood.of_urn(tokens, shares, strata.of_use, weights, slots)
    else:
        counts = sums(strata.of_use, weights[:, None] * senses[:, 0], len(shares))
        cells = likelihood.of_counts(counts, normalised(shares))
    return Setup.of(plan, strata, [cells], state.sampler)


def _chain_draws(
    plan: Plan,
    target: _Target,
    chain: Chain,
    drawn: Draws,
    mean: tuple[np.ndarray, np.ndarray | None],
    typical: dict[str, np.ndarray],
    rng: np.random.Generator,
) -> ChainDraws:
    """`mean` is that of the words' conditional posteriors, and `typical` one draw of all sites.

    How the collapsed steps ended no longer matters. The verdict asks whether the chains mixed.
    """
    concentration, centres = mean
    values = typical | {"word_probs": normalised(concentration)}
    if centres is not None:
        values["centres"], centres = centres[0], centres[:, : target.senses]
    names, shares = list(plan.shared_sites), None
    if not plan.roles.why_by_use:  # A table of the mean shares then stands for the share sites.
        names = plan.word_sites
        shares = pad_shares(drawn.shares.mean(0), target.shape, target.strata.senses)
    point = Point(target.data.senses, {name: values[name] for name in names}, {}, shares)
    chain = chain._replace(
        mean=point,
        convergence=replace(chain.convergence, converged=True, got_worse=False),
        shape=target.shape,
        conjugate=ConjugatePosterior(
            concentration[: target.senses, : target.uses.vocabulary_size], centres
        ),
    ).with_divergences(drawn.diverged)
    points = [
        chain.given(drawn.shares[n])
        .with_values({name: v[n] for name, v in drawn.sites.items() if name in point.values})
        .draw_words(chain.conjugate, rng)
        for n in scored_draws(target.uses, len(drawn.shares))
    ]
    sites = {name: drawn.sites[name] for name in plan.axes if name in drawn.sites}
    return ChainDraws(chain, sites, drawn.shares, points, {})


# The functions from here on run inside a program.


def _sweeps(
    plan: Plan, data: Data, stratum: Array, weights: Array, setup: Setup, state: _State, seed: Array
) -> tuple:
    """One chain's round. It returns the new state, the words' mean, and the fields of `Draws`."""
    kernel, cells = Kernel.of(plan, setup), jax.tree.map(itemgetter(0), setup.cells)
    words = conditional.Words(plan, data)
    noise_key, sweep_key = jax.random.split(jax.random.key(seed))
    noise = slices.uniforms(noise_key, (WARM_UP + ROUND, kernel.noise_size))

    def sweep(carry: tuple, number: Array) -> tuple[tuple, tuple]:
        senses, counts, hyperparameters, position, total = carry
        keys = jax.random.split(jax.random.fold_in(sweep_key, number), 4)
        hyperparameters = words.update(keys[0], hyperparameters, counts, state.pseudo_target)
        values, priors, posterior = words.draw(keys[1], hyperparameters, counts)

        of_senses = _cell_weights(plan, data, senses, stratum, weights, cells.weights.shape[1])
        position = kernel.step(
            noise[number], position, cells._replace(weights=of_senses), 0, number < WARM_UP
        )
        sites, shares = kernel.density.values(position.scalars, position.paths)

        view = distribution(trace_with(plan.given_shares(shares, stratum), data, values)["words"])
        senses = _new_senses(plan, keys[2], view, senses)
        counts = words.count(keys[3], senses, priors, values["word_probs"])
        total = jax.tree.map(
            lambda sum_, new: sum_ + (number >= WARM_UP) * new / ROUND, total, (posterior, shares)
        )
        sites |= {name: value for name, value in values.items() if name != "word_probs"}
        drawn = sites, _by_period(plan, setup, shares), position, hyperparameters
        return (senses, counts, hyperparameters, position, total), drawn

    counts = words.count(sweep_key, state.senses, words.priors(state.hyperparameters), None)
    posterior = jax.eval_shape(lambda: words.draw(sweep_key, state.hyperparameters, counts)[2])
    first = (
        state.senses,
        counts,
        state.hyperparameters,
        kernel.first(),
        jax.tree.map(jnp.zeros_like, (posterior, state.mean_shares)),
    )
    (senses, _, hyperparameters, last, (posterior, mean_shares)), drawn = jax.lax.scan(
        sweep, first, jnp.arange(WARM_UP + ROUND)
    )
    sites, shares, history, of_words = jax.tree.map(lambda rows: rows[WARM_UP:], drawn)
    one_chain: tuple[Position, Position] = jax.tree.map(lambda x: x[None], (history, last))
    kept = jnp.ones(ROUND, bool)
    sampler = SamplerState.after(one_chain[0], kept, one_chain[1])
    after = _State(
        senses, hyperparameters, PseudoTarget.like(of_words[None], kept), sampler, mean_shares
    )
    return after, posterior, sites, shares, history.diverged


def _new_senses(plan: Plan, key: Array, view: Any, senses: Array) -> Array:
    """From the model's distribution of the words. An urn draws each token given the others."""
    levels, words = jax.random.uniform(key, senses.T.shape), view.data.words
    if not plan.mixed:
        return choice(levels[0], view.sense_probs(words))[:, None].astype(senses.dtype)
    tokens = jax.nn.one_hot(senses.T, len(view.data.senses)) * view.data.present.T[..., None]
    tokens = token_senses.redrawn(levels[None], view.mixture, view.token_probs(words), tokens)
    return tokens.argmax(-1).T.astype(senses.dtype)


def _cell_weights(
    plan: Plan, data: Data, senses: Array, stratum: Array, weights: Array, strata: int
) -> Array:
    """[cells, strata], in the order of `likelihood.of_counts` or of `likelihood.of_urn`."""
    by_use = jax.nn.one_hot(senses, len(data.senses))
    if plan.mixed:
        tokens = (by_use * data.present[..., None]).sum(1)
        earlier = jnp.arange(senses.shape[1])
        of_all = -1.0 * (tokens.sum(1)[:, None, None] > earlier)
        by_use = jnp.concatenate([tokens[..., None] > earlier, of_all], axis=1)
    return jax.ops.segment_sum(
        weights[:, None] * by_use.reshape(len(senses), -1), stratum, strata
    ).T


def _by_period(plan: Plan, setup: Setup, shares: Array) -> Array:
    if not plan.roles.why_by_use:
        return shares
    fields, sizes = setup.design
    return mean_by_period(shares, sizes, fields["period"], len(fields["periods"]))
