"""`Fitter`: a model and its settings. It is what a thread, process or cluster worker runs."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from dwsi_ppl.arrays import normalised
from dwsi_ppl.findings.assembly import assemble
from dwsi_ppl.findings.doubt import with_doubt
from dwsi_ppl.findings.target import Senses, Target
from dwsi_ppl.inference import engine, importance
from dwsi_ppl.inference.init.initialisation import GivenSenses
from dwsi_ppl.inference.posterior import Posterior
from dwsi_ppl.inference.problem import Problem, Stream
from dwsi_ppl.inference.shares import groups
from dwsi_ppl.inference.structure.plan import Plan
from dwsi_ppl.runtime.model_source import ModelSource
from dwsi_ppl.runtime.preparation import problem_of
from dwsi_ppl.settings import Settings


class FitResult(NamedTuple):
    """The fields of a `Target` that a fit sets."""

    status: str
    message: str
    fitted: Senses | None = None


class Fitter(NamedTuple):
    source: ModelSource
    settings: Settings

    @property
    def plan(self) -> Plan:
        return self.source.plan(self.settings)

    def with_settings(self, **changes: object) -> "Fitter":
        """The model's fingerprint is taken again, since it depends on what the model is given."""
        settings = replace(self.settings, **changes)  # type: ignore[arg-type]
        fingerprint = self.source.plan(settings).fingerprint
        return Fitter(self.source, replace(settings, model_fingerprint=fingerprint))

    def fit(
        self, targets: Sequence[Target], given: Sequence[GivenSenses] | None = None
    ) -> list[FitResult]:
        """Fit a group of targets together. Any `given` senses replace the search."""
        problems = list(map(problem_of, targets))
        posteriors = engine.infer(self.plan, problems, self.settings, given)
        found = {n: posterior for n, posterior in enumerate(posteriors) if posterior}
        senses = {n: self._senses(targets[n], problems[n], found[n]) for n in found}
        if given is None:
            senses = {n: with_doubt(replace(targets[n], fitted=senses[n])) for n in found}
        if self.settings.group is not None:
            uses = [self._grouped_uses(targets[n], problems[n], found[n], senses[n]) for n in found]
            for n, (shares, sites) in zip(
                found, groups.sample(self.source.model, uses), strict=True
            ):
                senses[n] = replace(senses[n], group_draws=shares.astype("f2"), group_sites=sites)
        return [
            FitResult("ok", self._warnings(target, senses[n], searched=given is None), senses[n])
            if n in senses
            else FitResult("failed", "diverged: the objective was not finite in any restart")
            for n, target in enumerate(targets)
        ]

    def _senses(self, target: Target, problem: Problem, posterior: Posterior) -> Senses:
        senses = assemble(target, posterior)
        if self.plan.is_built_in:
            return senses
        # A run holds no code, so what needs the user's model cannot wait until it is asked for.
        ratios = importance.log_ratios(self.plan, posterior.model, problem, self.settings)
        return replace(senses, log_ratios=ratios)

    def _grouped_uses(
        self, target: Target, problem: Problem, posterior: Posterior, senses: Senses
    ) -> groups.GroupedUses:
        probabilities = senses.probabilities
        if posterior.likelihoods is not None:  # Parts of a use's tokens are no odds of its sense.
            probabilities = senses.shares[target.period]
            joint = probabilities[target.known] * posterior.likelihoods
            probabilities[target.known] = normalised(joint + 1e-20)
        seed = int(problem.rng(self.settings.seed, 0, Stream.AFTER_THE_FIT).integers(2**31))
        printed = target.printings
        places = printed.period, printed.group, printed.document
        return groups.GroupedUses(probabilities[printed.use], senses.share_draws, *places, seed)

    def _warnings(self, target: Target, senses: Senses, searched: bool) -> str:
        found, wanted = np.count_nonzero(senses.model.membership), target.senses_wanted
        notes, best = [], senses.convergence[0]
        if searched and wanted and found < wanted:
            notes.append(f"fewer senses survived ({found}) than the {wanted} asked for")
        chose_the_number = searched and (wanted is None or self.plan.merges_after_fit)
        if chose_the_number and found >= self.settings.max_senses:
            notes.append(f"every one of the {found} sense slots is in use: raise --max-senses")
        if best.got_worse:
            notes.append("its objective got worse: see `dwsi diagnose`")
        elif not best.converged:
            notes.append("stopped before it converged: raise --max-steps")
        return "; ".join(notes)
