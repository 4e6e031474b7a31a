"""Which cluster takes which place, in a model whose senses are not exchangeable.

If a prior lets only the second sense die, the dying cluster must be second, and no sampler would
carry it there. So with the uses' senses held fixed, we climb by swaps of two clusters on

    the mean log posterior density of the share sites, in a short chain
    + the words' Dirichlet-multinomial likelihood, or else the ELBO after gradient steps
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations
from operator import itemgetter

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array
from scipy.special import gammaln

from dwsi_ppl.arrays import EMPTY, NO_LABEL, normalised, one_hot, sums
from dwsi_ppl.inference.device.batches import Batched
from dwsi_ppl.inference.device.programs import run
from dwsi_ppl.inference.padding import sense_mask
from dwsi_ppl.inference.problem import Problem
from dwsi_ppl.inference.shares import likelihood, slices
from dwsi_ppl.inference.shares.kernel import WARM_UP, Kernel, Position, SamplerState, Setup
from dwsi_ppl.inference.shares.strata import Strata
from dwsi_ppl.inference.structure.inspection import inspect
from dwsi_ppl.inference.structure.plan import Plan
from dwsi_ppl.inference.words import gradient
from dwsi_ppl.inference.words.collapsed import WordTask
from dwsi_ppl.inference.words.priors import read_priors, word_priors
from dwsi_ppl.models import Data
from dwsi_ppl.settings import Settings

_STEPS = 4 * WARM_UP


def best_order(
    plan: Plan, uses: Problem, labels: np.ndarray, senses: int, settings: Settings
) -> np.ndarray:
    """The cluster for each place, given the `labels` of the first uses. Some may have NO_LABEL."""
    order = tuple(range(senses))
    if plan.is_built_in or senses == 1:
        return np.array(order)
    found = inspect(plan, uses)
    by_shares = bool(found.shares_differ) and not plan.fits_jointly
    by_words = bool(found.words_differ or (found.shares_differ and plan.fits_jointly))
    labelled = np.flatnonzero(labels != NO_LABEL)
    uses = replace(uses.take(labelled), given_labels=None)
    members, scores = one_hot(labels[labelled], senses), dict[tuple[int, ...], float]()

    while (by_shares or by_words) and (untried := [o for o in _near(order) if o not in scores]):
        tables, total = [members[:, list(each)] for each in untried], np.zeros(len(untried))
        if by_shares:
            total += _of_shares(plan, uses, tables, settings)
        if by_words:
            total += (_of_words if plan.collapsed else _elbos)(plan, uses, tables, settings)
        scores |= zip(untried, np.nan_to_num(total, nan=-np.inf).tolist(), strict=True)
        order = max(scores, key=scores.__getitem__)
    return np.array(order)


def _near(order: tuple[int, ...]) -> list[tuple[int, ...]]:
    """The order itself, and each that swaps two of its entries."""
    swaps = ({a: b, b: a} for a, b in combinations(order, 2))
    return [order, *(tuple(swap.get(entry, entry) for entry in order) for swap in swaps)]


def _of_shares(
    plan: Plan, uses: Problem, tables: Sequence[np.ndarray], settings: Settings
) -> list[float]:
    """All orders get the same random numbers, so that like ones get like scores."""
    strata = Strata.of(plan, uses, tables[0].shape[1])
    state, size = SamplerState.initial(plan, strata, 1), len(strata.period)

    def cells(members: np.ndarray) -> likelihood.Cells:
        shares = np.tile(normalised(members.sum(0) + 1), (size, 1))
        if not plan.mixed:
            return likelihood.of_counts(sums(strata.of_use, members, size), shares)
        tokens, weights = members * uses.lengths[:, None], np.ones(len(uses))
        return likelihood.of_urn(tokens, shares, strata.of_use, weights, uses.words.shape[1])

    seed = uses.jax_seed(settings.seed)
    jobs = ((Setup.of(plan, strata, [cells(members)], state), seed) for members in tables)
    return Batched(_mean_log_posterior, (plan,), optimise=False)(jobs)


def _of_words(plan: Plan, uses: Problem, tables: Sequence[np.ndarray], _: Settings) -> list[float]:
    senses, size = tables[0].shape[1], uses.vocabulary_size
    data = plan.one_use_per_period(uses, uses.shape, sense_mask(senses))
    smoothing, slot_weights = run(_word_prior, (plan,), data, optimise=False)
    smoothing, (use, slot) = (
        smoothing[:size, :senses].astype(float),
        np.nonzero(uses.words != EMPTY),
    )

    def log_marginal(members: np.ndarray) -> float:
        """The terms that hold only the prior are the same in every order."""
        seen = smoothing + sums(
            uses.words[use, slot], members[use] * slot_weights[slot, None], size
        )
        return gammaln(seen).sum() - gammaln(seen.sum(0)).sum()

    return list(map(log_marginal, tables))


def _elbos(
    plan: Plan, uses: Problem, tables: Sequence[np.ndarray], settings: Settings
) -> list[float]:
    (priors,) = read_priors(plan, [uses], settings.max_senses)
    tasks = [WordTask.starting_at(uses, priors, members[None]) for members in tables]
    return [float(fit.objective) for (fit,) in gradient.fit(plan, tasks, settings)]


# The functions from here on are programs.


def _word_prior(plan: Plan, data: Data) -> tuple[Array, Array]:
    priors = word_priors(plan, data, {})
    return priors.smoothing, priors.slot_weights


def _mean_log_posterior(plan: Plan, setup: Setup, seed: Array) -> Array:
    kernel, cells = Kernel.of(plan, setup), jax.tree.map(itemgetter(0), setup.cells)
    noise = slices.uniforms(jax.random.key(seed), (_STEPS, kernel.noise_size))

    def step(position: Position, number: Array) -> tuple[Position, Array]:
        position = kernel.step(noise[number], position, cells, 0, number < WARM_UP)
        return position, kernel.density.log_posterior(position.scalars, position.paths, cells)

    return jax.lax.scan(step, kernel.first(), jnp.arange(_STEPS))[1][WARM_UP:].mean()
