"""From problems to posteriors.

The search gives each chain a start, unless the problem brings one. Then the word sites and the
share sites take turns, each given the other: briefly on the first uses, to get near, then in full.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from dwsi_ppl.inference import (
    chains,
    conjugate,
    evidence,
    nuts,
    predictor,
    programs,
    search,
    second_look,
    shares,
    starts,
)
from dwsi_ppl.inference.chains import Chain, Task
from dwsi_ppl.inference.plan import Plan
from dwsi_ppl.inference.posterior import Posterior, Sampled, posterior, request, variational
from dwsi_ppl.inference.problem import BLOCK, Controls, Problem


def infer(plan: Plan, problems: Sequence[Problem], controls: Controls) -> list[Posterior | None]:
    """Each problem's posterior, or None if it diverged.

    Every use must have a word. Either all problems bring their own `start`, or none does.
    """
    if plan.merges_down and problems[0].start is None:  # the number asked for comes in afterwards
        problems = [replace(problem, senses=None) for problem in problems]
    if not plan.roles.entangled:
        programs.in_background(shares.compile_ahead, plan, problems[0], controls.restarts)
    orders = [starts.training_order(plan, problem, controls.seed) for problem in problems]
    training = [problem.take(order) for problem, order in zip(problems, orders, strict=True)]
    readings = conjugate.read(plan, training, controls.max_senses)
    if problems[0].start is None:
        timed = plan.model.options.whole_senses
        paths = search.search(training, [reading.priors for reading in readings], controls, timed)
        chosen = starts.choose(plan, training, readings, paths, controls)
        looked = second_look.with_rare_senses(training, readings, chosen, controls, timed)
        for n, (order, start) in looked.items():
            orders[n], training[n], chosen[n] = orders[n][order], training[n].take(order), start
    else:
        training = list(map(starts.with_anchors, training))
        chosen = list(map(starts.given, training, readings))
    problems, training = (
        [problem.whitened(start.whitening) for problem, start in zip(own, chosen, strict=True)]
        for own in (problems, training)
    )

    tasks = [
        Task(problem, reading, start.probabilities, start.shares(problem, reading))
        for problem, reading, start in zip(training, readings, chosen, strict=True)
    ]
    fitted = (_together if plan.roles.entangled else _in_turns)(plan, tasks, controls)
    if plan.path == "nuts":
        fitted = [
            own and nuts.sample(plan, p, own, controls.seed)
            for p, own in zip(training, fitted, strict=True)
        ]
    asked = {n: request(plan, problems[n], own) for n, own in enumerate(fitted) if own}
    outcomes = predictor.at_points(predictor.outcome, plan, [*asked.values()])
    tables = predictor.word_probs(plan, [*asked.values()])
    return [
        own and posterior(plan, order, start, own, asked[n], outcomes.pop(0), tables.pop(0))
        for n, (order, start, own) in enumerate(zip(orders, chosen, fitted, strict=True))
    ]


def compile_ahead(plan: Plan, problem: Problem, controls: Controls) -> None:
    """The programs with which problems of this shape begin."""
    (reading,) = conjugate.read(plan, [problem], controls.max_senses)
    search.compile_ahead(problem, reading.priors, controls, plan.model.options.whole_senses)


def _together(plan: Plan, tasks: Sequence[Task], controls: Controls) -> list[Sampled | None]:
    fitted = chains.by_gradient(plan, [task._replace(shares=None) for task in tasks], controls)
    return [
        variational(plan, *pair, None, controls.seed) for pair in zip(tasks, fitted, strict=True)
    ]


def _in_turns(plan: Plan, tasks: Sequence[Task], controls: Controls) -> list[Sampled | None]:
    problems = [task.problem for task in tasks]

    def share_draws(
        states: list[shares.State], fitted: list[list[Chain]], final: bool
    ) -> list[shares.Drawn]:
        seen = [
            [_evidence(plan, p, chain) for chain in own]
            for p, own in zip(problems, fitted, strict=True)
        ]
        return shares.sample(plan, problems, states, seen, controls.seed, final)

    states = [shares.init(plan, t.problem, t.starts.shape[-1], controls.restarts) for t in tasks]
    # A search that knew nothing of time leaves more for the turns to do.
    timeless = plan.has_period_shares and not plan.model.options.whole_senses
    for _ in range(5 if timeless else 1):
        sketched = chains.by_sweeps(plan, tasks, controls, final=False)
        near = share_draws(states, sketched, final=False)
        states = [drawn.state for drawn in near]
        tasks = [
            task._replace(
                starts=np.stack([chain.probabilities for chain in own]),
                shares=drawn.mixture.mean(1),
            )
            for task, own, drawn in zip(tasks, sketched, near, strict=True)
        ]
    if plan.collapsed:
        fitted = chains.by_sweeps(plan, tasks, controls, final=True)
    else:
        fitted = chains.by_gradient(plan, tasks, controls)
    drawn = share_draws(states, fitted, final=True)
    return [
        variational(plan, *row, controls.seed) for row in zip(tasks, fitted, drawn, strict=True)
    ]


def _evidence(plan: Plan, problem: Problem, chain: Chain) -> evidence.Evidence:
    uses = problem.take(slice(len(chain.probabilities)))
    table = chain.shares[: problem.period_count]
    probabilities = np.fmax(chain.probabilities, 0, order="F")  # a chain that diverged has NaN
    weights = evidence.independence(probabilities, uses.period, uses.document)
    period, table = (0 * uses.period, table[:1]) if plan.roles.timeless else (uses.period, table)
    if chain.occurs is None:
        held = np.bincount(period[:BLOCK], weights[:BLOCK], len(table))[:, None] * table
        return evidence.of_one_sense(probabilities, table, period, weights, held)
    counts = probabilities * problem.lengths[: len(uses), None]
    return evidence.of_urn(counts, chain.occurs, table, period, weights, uses.words.shape[1])
