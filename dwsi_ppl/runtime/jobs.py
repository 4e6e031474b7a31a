"""The work that a thread, process or cluster worker does: fit a group of like-shaped targets."""

from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple

import cloudpickle
import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits

from dwsi_ppl.findings.assembly import assemble
from dwsi_ppl.findings.target import Senses, Target
from dwsi_ppl.inference import engine, importance
from dwsi_ppl.inference.plan import Plan
from dwsi_ppl.inference.posterior import Posterior
from dwsi_ppl.inference.problem import Controls, Problem
from dwsi_ppl.models.registry import MODELS
from dwsi_ppl.runtime import grouping
from dwsi_ppl.runtime.encoding import Encoded
from dwsi_ppl.runtime.model_source import Source
from dwsi_ppl.runtime.preparation import Start, problem_of
from dwsi_ppl.runtime.settings import Settings


class Job(NamedTuple):
    target: Target
    wanted: int | None
    vectors: np.ndarray | None = None
    encoded: Encoded = Encoded()
    start: Start | None = None

    def problem(self) -> Problem:
        encodings, _, by_meaning = self.encoded
        return problem_of(self.target, self.wanted, self.vectors, encodings, by_meaning, self.start)

    def without_text(self) -> "Job":
        """All that a worker needs. It never sees a gold label."""
        uses = self.target.uses.select(pl.col("^(year|date|document|group)$"))
        return self._replace(target=replace(self.target, uses=uses, reprints=None))


class Outcome(NamedTuple):
    status: str
    message: str
    posterior: Senses | None


class Fitter(NamedTuple):
    source: Source
    settings: Settings
    encoded: bool
    vectors: bool

    @property
    def plan(self) -> Plan:
        return self.source.plan(
            self.settings.inference, self.settings.window, self.encoded, self.vectors
        )

    @property
    def controls(self) -> Controls:
        return Controls(**{name: getattr(self.settings, name) for name in Controls._fields})

    def fit(self, jobs: list[Job]) -> list[Outcome]:
        plan, problems = self.plan, [job.problem() for job in jobs]
        posteriors = engine.infer(plan, problems, self.controls)
        rows = list(zip(jobs, problems, posteriors, strict=True))
        outcomes = [self._outcome(plan, *row) for row in rows]
        return outcomes if self.settings.group is None else self._grouped(plan, rows, outcomes)

    def _grouped(
        self, plan: Plan, rows: list[tuple[Job, Problem, Posterior | None]], outcomes: list[Outcome]
    ) -> list[Outcome]:
        fitted = {}
        for number, (job, problem, posterior) in enumerate(rows):
            if posterior and (senses := outcomes[number].posterior):
                rng = problem.rng(self.settings.seed, 0, 8)
                fitted[number] = senses, grouping.evidence(job.target, senses, posterior, rng)
        grouped = grouping.with_groups(plan.model.groups, fitted)
        return [own._replace(posterior=grouped.get(n)) for n, own in enumerate(outcomes)]

    def _outcome(
        self, plan: Plan, job: Job, problem: Problem, posterior: Posterior | None
    ) -> Outcome:
        if posterior is None:
            return Outcome("failed", "diverged: the objective was not finite in any restart", None)
        extras = {"vectors": job.vectors, **job.encoded.saved()}
        rng = problem.rng(self.settings.seed, 0, 4)
        temperature = plan.model.options.temperature
        senses = assemble(job.target, posterior, job.wanted, plan.mixed, temperature, extras, rng)
        if self.source.name not in MODELS:  # a run holds no code with which to draw them later
            fitted = problem.whitened(posterior.predictor["whitening"])
            ratios = importance.log_ratios(plan, posterior.predictor, fitted, self.settings.seed)
            senses = replace(senses, log_ratios=ratios)

        found, notes = len(posterior.slots), []
        if job.wanted and found < job.wanted and job.start is None:
            notes.append(f"fewer senses survived ({found}) than the {job.wanted} asked for")
        searched = job.start is None and (job.wanted is None or plan.merges_down)
        if searched and found >= self.settings.max_senses:
            notes.append(f"every one of the {found} sense slots is in use: raise --max-senses")
        if not posterior.reports[0]["converged"]:
            notes.append(
                "its objective got worse: see `dwsi diagnose`"
                if posterior.reports[0]["got_worse"]
                else "stopped before it converged: raise --max-steps"
            )
        return Outcome("ok", "; ".join(notes), senses)


def fit_remotely(fitter: bytes, jobs: list[Job]) -> list[Outcome]:
    """`fitter` comes from the process that started this worker, never from a file."""
    with threadpool_limits(1):
        return _unpickled(fitter).fit(jobs)


@lru_cache(maxsize=4)
def _unpickled(fitter: bytes) -> Any:
    """One copy of the model for all tasks, so that it compiles once."""
    return cloudpickle.loads(fitter)
