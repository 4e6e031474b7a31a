"""The steps of a fit, from problems to posteriors. docs/reference/inference.md explains each.

Every step takes a whole group of targets, so that one call to the device serves them all.
"""

from collections.abc import Sequence

import numpy as np

from dwsi_ppl.inference import draws, nuts
from dwsi_ppl.inference.init.initialisation import (
    GivenSenses,
    initialise_by_search,
    initialise_from_senses,
)
from dwsi_ppl.inference.padding import BLOCK
from dwsi_ppl.inference.posterior import Posterior, posteriors
from dwsi_ppl.inference.problem import Problem
from dwsi_ppl.inference.shares import likelihood, sampler
from dwsi_ppl.inference.shares.sampler import SamplerState, ShareDraws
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

    shares: Sequence[ShareDraws | None]
    if plan.fits_jointly:
        chains, shares = fit_words(plan, tasks, settings), [None] * len(tasks)
    else:
        chains, shares = _words_and_shares_in_turn(plan, tasks, settings)

    drawn = [
        draws.draw(plan, task.uses, of_task, sampled, settings.seed)
        for task, of_task, sampled in zip(tasks, chains, shares, strict=True)
    ]
    if plan.inference == "nuts":
        drawn = [nuts.resample(plan, t.uses, drawn[n], settings.seed) for n, t in enumerate(tasks)]
    return posteriors(plan, problems, inits, drawn, settings)


def _words_and_shares_in_turn(
    plan: Plan, tasks: list[WordTask], settings: Settings
) -> tuple[list[list[Chain]], list[ShareDraws]]:
    """Two passes, which are no joint sampler: a brief pilot, and then one in full.

    The words are fitted at the pilot's mean shares. The shares are then drawn given what those
    words say of each use, and the words are not fitted again.
    """
    problems = [task.uses for task in tasks]

    def sample(
        states: list[SamplerState], chains: list[list[Chain]], final: bool
    ) -> list[ShareDraws]:
        cells = [[_cells(plan, p, c) for c in chains[n]] for n, p in enumerate(problems)]
        return sampler.sample(plan, problems, states, cells, settings.seed, final)

    states = [sampler.initial_state(plan, t.uses, t.senses, settings.restarts) for t in tasks]
    swept = one_sweep(plan, tasks, settings)
    pilot = sample(states, swept, final=False)
    tasks = [
        task._replace(
            initial=np.stack([c.probabilities for c in chains]), shares=drawn.shares.mean(1)
        )
        for task, chains, drawn in zip(tasks, swept, pilot, strict=True)
    ]
    chains = fit_words(plan, tasks, settings)
    return chains, sample([drawn.state for drawn in pilot], chains, final=True)


def _cells(plan: Plan, problem: Problem, chain: Chain) -> likelihood.Cells:
    """What the uses that a chain has scored say of the shares."""
    uses = problem.take(slice(len(chain.probabilities)))
    probabilities = np.fmax(chain.probabilities, 0)  # A chain that diverged has NaN.
    weights = likelihood.use_weights(probabilities, uses.period, uses.document)
    period, shares = uses.period, chain.shares[: uses.period_count]
    if plan.roles.timeless:
        period, shares = np.zeros_like(period), shares[:1]
    if chain.occurs is not None:
        tokens = probabilities * uses.lengths[:, None]
        return likelihood.of_urn(tokens, chain.occurs, shares, period, weights, uses.words.shape[1])
    # The shares come from the pilot run, which saw only the first block.
    expected_uses = np.bincount(period[:BLOCK], weights[:BLOCK], len(shares))[:, None] * shares
    return likelihood.of_one_sense(probabilities, shares, period, weights, expected_uses)
