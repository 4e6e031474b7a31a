"""Moves that add senses to a mixed-sense model or drop them, judged by its own evidence."""

import numpy as np
from scipy.special import softmax, xlogy

from dwsi_ppl.arrays import normalised
from dwsi_ppl.inference import collapsed
from dwsi_ppl.inference.alignment import certain
from dwsi_ppl.inference.conjugate import Reading
from dwsi_ppl.inference.problem import BLOCK, Problem
from dwsi_ppl.inference.sense_count import Choice, Paths, with_senses

REACH = 2  # senses that one move may add or drop


def climb(
    problem: Problem, reading: Reading, paths: Paths, choice: Choice, max_steps: int
) -> Choice:
    """From the search's `choice`, split or merge senses for as long as the evidence rises.

    The search's neighbouring solutions are only proposals. The model takes its own steps from each.
    """
    evidence = np.full(paths.fit.shape[1], -np.inf)
    untried, row = paths.reached[choice.best].copy(), int(choice.rows[choice.best])
    while rows := [r for r in np.flatnonzero(untried).tolist() if abs(r - row) <= REACH]:
        starts = [certain(paths.solution(choice.best, r), r + 1) for r in rows]
        jobs = [_job(problem, reading, start) for start in starts]
        fits = collapsed.fit(jobs, True, max_steps, final=False)
        evidence[rows] = [_evidence(*pair, reading) for pair in zip(jobs, fits, strict=True)]
        untried[rows] = False
        if not np.isfinite(evidence).any():
            return choice
        row = int(evidence.argmax())
    nearest = with_senses(paths, row + 1, choice).rows
    return choice._replace(rows=nearest, probabilities=np.trim_zeros(softmax(evidence), "b"))


def _job(problem: Problem, reading: Reading, start: np.ndarray) -> collapsed.Job:
    total = reading.priors.shares[: problem.period_count].sum(1, keepdims=True)
    shares = total * normalised(start.sum(0) + 1)
    return collapsed.Job(problem, reading.for_senses(start.shape[1]), start, shares)


def _evidence(job: collapsed.Job, fitted: collapsed.Fitted, reading: Reading) -> float:
    """The sticks are integrated out over the senses' sizes, in which each use counts once."""
    sizes = fitted.probabilities.sum(0, dtype=float)
    given_shares = xlogy(sizes, normalised(sizes)).sum()
    unseen = np.clip(len(job.problem) / BLOCK - 1, 0, 1)  # as in `sense_count`
    evidence = fitted.evidence + unseen * fitted.held_out[1]
    evidence += reading.sticks.log_partition(sizes) - given_shares
    return float(np.nan_to_num(evidence, nan=-np.inf, neginf=-np.inf))
