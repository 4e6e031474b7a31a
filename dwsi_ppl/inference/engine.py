"""The steps of a fit, from problems to posteriors. docs/reference/inference.md explains each.

Every step takes a whole group of targets, so that one call to the device serves them all.
"""

from collections.abc import Sequence

import numpy as np

from dwsi_ppl.inference import draws, gibbs, nuts
from dwsi_ppl.inference.draws import ChainDraws
from dwsi_ppl.inference.init.initialisation import (
    GivenSenses,
    initialise_by_search,
    initialise_from_senses,
)
from dwsi_ppl.inference.padding import BLOCK
from dwsi_ppl.inference.posterior import Posterior, posteriors
from dwsi_ppl.inference.problem import Problem
from dwsi_ppl.inference.rounds import Draws
from dwsi_ppl.inference.shares import likelihood, sampler
from dwsi_ppl.inference.shares.kernel import SamplerState
from dwsi_ppl.inference.shares.sampler import ShareTask
from dwsi_ppl.inference.shares.strata import Strata
from dwsi_ppl.inference.structure.plan import Plan
from dwsi_ppl.inference.words.chain import Chain, fit_words, one_sweep
from dwsi_ppl.inference.words.collapsed import WordTask
from dwsi_ppl.settings import Settings


def infer(
    plan: Plan,
    problems: Sequence[Problem],
    settings: Settings,
    given: Sequence[GivenSenses] | None = None,
) -> list[Posterior | None]:
    """Each problem's posterior, or None if it diverged. `given` senses replace the search."""
    if given is None:
        inits = initialise_by_search(plan, problems, settings)
    else:
        inits = initialise_from_senses(plan, problems, given, settings)
    tasks = [init.word_task() for init in inits]

    drawn = _draw(plan, tasks, settings)
    if plan.then_nuts:
        drawn = [nuts.resample(plan, t.uses, drawn[n], settings) for n, t in enumerate(tasks)]
    return posteriors(plan, problems, inits, drawn, settings)


def _draw(plan: Plan, tasks: list[WordTask], settings: Settings) -> list[list[ChainDraws]]:
    if plan.method == "gibbs":
        return gibbs.sample(plan, tasks, fit_words(plan, tasks, settings), settings)
    shares: Sequence[Draws | None]
    if plan.fits_jointly:
        chains, shares = fit_words(plan, tasks, settings), [None] * len(tasks)
    else:
        chains, shares = _words_and_shares_in_turn(plan, tasks, settings)
    return [
        draws.draw(plan, task.uses, of_task, sampled, settings)
        for task, of_task, sampled in zip(tasks, chains, shares, strict=True)
    ]


def _words_and_shares_in_turn(
    plan: Plan, tasks: list[WordTask], settings: Settings
) -> tuple[list[list[Chain]], list[Draws]]:
    """Two passes, which are no joint sampler: a brief pilot, and then one in full.

    The words are fitted at the pilot's mean shares. The shares are then drawn given what those
    words say of each use, and the words are not fitted again.
    """
    strata = [
        Strata.of(plan, t.uses, plan.places(t.uses, t.senses, settings.max_senses)) for t in tasks
    ]

    def share_tasks(fitted: list[list[Chain]], states: Sequence[SamplerState]) -> list[ShareTask]:
        return [
            ShareTask(t.uses, t.senses, s, [_cells(plan, t.uses, s, c) for c in chains], state)
            for t, s, chains, state in zip(tasks, strata, fitted, states, strict=True)
        ]

    swept = one_sweep(plan, tasks, settings)
    first = [SamplerState.initial(plan, of_task, settings.restarts) for of_task in strata]
    pilot = sampler.pilot(plan, share_tasks(swept, first), settings.seed)
    at_pilot = [
        task._replace(
            initial=np.stack([c.probabilities for c in chains]), shares=drawn.shares.mean(1)
        )
        for task, chains, (_, drawn) in zip(tasks, swept, pilot, strict=True)
    ]
    if plan.mixed:
        at_pilot = [task.with_rare_shares_raised(settings.rules.sense_count) for task in at_pilot]
    chains = fit_words(plan, at_pilot, settings)
    return chains, sampler.sample(
        plan, share_tasks(chains, [state for state, _ in pilot]), settings
    )


def _cells(plan: Plan, problem: Problem, strata: Strata, chain: Chain) -> likelihood.Cells:
    """What the uses that a chain has scored say of the shares."""

    def with_empty_place(table: np.ndarray) -> np.ndarray:
        return np.pad(table, ((0, 0), (0, strata.senses.sum() - table.shape[1])))

    uses = problem.take(slice(len(chain.probabilities)))
    probabilities = with_empty_place(np.fmax(chain.probabilities, 0))  # A diverged chain has NaN.
    weights = likelihood.use_weights(probabilities, uses.period, uses.document)
    period, shares = strata.of_use[: len(uses)], with_empty_place(chain.shares[strata.period])
    if chain.drawn is not None:
        tokens = with_empty_place(chain.drawn)
        return likelihood.of_urn(tokens, shares, period, weights, uses.words.shape[1])
    # The shares come from the pilot run, which saw only the first block.
    expected_uses = np.bincount(period[:BLOCK], weights[:BLOCK], len(shares))[:, None] * shares
    return likelihood.of_one_sense(probabilities, shares, period, weights, expected_uses)
