"""`Chain`: one restart's word sites, fitted by collapsed steps or by gradient steps."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from dwsi_ppl.arrays import EMPTY
from dwsi_ppl.inference import scoring
from dwsi_ppl.inference.fitted import ConjugatePosterior, Convergence
from dwsi_ppl.inference.init.alignment import matching
from dwsi_ppl.inference.padding import BLOCK, Shape, pad_shares, pad_to, sense_mask
from dwsi_ppl.inference.scoring import Point
from dwsi_ppl.inference.structure.plan import Plan
from dwsi_ppl.inference.words import collapsed, gradient, step
from dwsi_ppl.inference.words.collapsed import CollapsedFit, Stopping, WordTask
from dwsi_ppl.inference.words.gradient import GradientFit
from dwsi_ppl.settings import Settings


class Chain(NamedTuple):
    """All chains number their components alike, but a guide's parameters cannot be permuted.

    So the `mean` of any chain but the best may have them in another `order`.
    """

    mean: Point  # At the posterior mean.
    order: np.ndarray  # [components]: the place of each in `mean`
    shape: Shape
    conjugate: ConjugatePosterior | None  # Without it, the guide in `mean` is the posterior.
    probabilities: np.ndarray  # [uses, components]. Under collapsed steps they are held out.
    drawn: np.ndarray | None  # [uses, components]: the tokens drawn for each, under an urn
    convergence: Convergence

    @property
    def shares(self) -> np.ndarray:
        """[padded periods, components]: those under which the uses were scored."""
        return self.mean.shares[:, self.order]

    def with_divergences(self, diverged: np.ndarray) -> "Chain":
        return self._replace(convergence=replace(self.convergence, divergences=int(diverged.sum())))

    def given(self, shares: np.ndarray) -> Point:
        """`mean` with these shares [periods, components], unless its guide gives the shares."""
        if self.mean.shares is None:
            return self.mean
        padded = pad_shares(shares[:, np.argsort(self.order)], self.shape, self.mean.components)
        return self.mean._replace(shares=padded)


def one_sweep(plan: Plan, tasks: Sequence[WordTask], settings: Settings) -> list[list[Chain]]:
    """A first idea of each target's chains, from its first block of uses."""
    stopped = [(task, Stopping(max_steps=1)) for task in tasks]
    fits = collapsed.fit_first_block(stopped, plan.mixed, settings.rules.stopping)
    return [_collapsed_chains(task, fit, np.nan) for task, fit in zip(tasks, fits, strict=True)]


def fit_words(plan: Plan, tasks: Sequence[WordTask], settings: Settings) -> list[list[Chain]]:
    """Each target's chains: in the search's order, or after gradient steps by falling ELBO."""
    if not plan.collapsed:
        by_gradient = gradient.fit(plan, tasks, settings)
        return [_gradient_chains(plan, *pair) for pair in zip(tasks, by_gradient, strict=True)]

    stopped = [(task, Stopping(settings.max_steps, undo_decline=True)) for task in tasks]
    stopped += [(_with_one_sense(task), Stopping(max_steps=1)) for task in tasks]
    fits = collapsed.fit_first_block(stopped, plan.mixed, settings.rules.stopping)
    baselines = [fit.objective[0] for fit in fits[len(tasks) :]]
    fits = collapsed.stream_the_rest(tasks, fits[: len(tasks)], plan.mixed)
    return list(map(_collapsed_chains, tasks, fits, baselines))


def _with_one_sense(task: WordTask) -> WordTask:
    """The baseline for `held_out_gain`."""
    shares = np.stack([task.priors.total_shares(task.uses)] * len(task.initial))
    unlabelled = replace(task.uses, given_labels=None)
    return WordTask(unlabelled, task.priors, np.ones_like(task.initial[..., :1]), shares)


def _collapsed_chains(task: WordTask, fits: CollapsedFit, baseline: float) -> list[Chain]:
    uses, mask, shape = task.uses, sense_mask(task.senses), task.uses.shape
    words_seen = ((uses.words[:BLOCK] != EMPTY) * task.priors.slot_weights).sum()

    def chain(number: int) -> Chain:
        fit = fits.chain(number)
        conjugate = _conjugate_posterior(task, fit.counts)
        values = {
            name: pad_to(
                mean, (len(mask), shape.vocabulary if name == "word_probs" else len(mean.T))
            )
            for name, mean in conjugate.mean().items()
        }
        return Chain(
            mean=Point(mask, values, {}, pad_shares(task.shares[number], shape, mask)),
            order=np.arange(task.senses),
            shape=shape,
            conjugate=conjugate,
            probabilities=fit.probabilities,
            drawn=fit.drawn,
            convergence=_convergence(fit, (fit.objective - baseline) / words_seen),
        )

    return list(map(chain, range(len(task.initial))))


def _conjugate_posterior(task: WordTask, counts: step.Counts) -> ConjugatePosterior:
    priors = task.priors.for_senses(task.senses)
    concentration = (counts.words.clip(0) + priors.smoothing)[: task.uses.vocabulary_size].T
    centres = None
    if len(counts.encodings):
        centres = np.stack(step.centres(counts.encodings, priors)).swapaxes(1, 2)[:, : task.senses]
    return ConjugatePosterior(concentration[: task.senses], centres)


def _gradient_chains(plan: Plan, task: WordTask, fits: list[GradientFit]) -> list[Chain]:
    shape, mask = gradient.shape_of(task.uses, plan.model.options), sense_mask(task.senses)
    ranked = np.argsort([-fit.objective for fit in fits], kind="stable")  # NaN comes last.
    means = [
        Point(mask, {}, fits[n].parameters)
        if plan.fits_jointly
        else Point(mask, {}, fits[n].parameters, pad_shares(task.shares[n], shape, mask))
        for n in ranked
    ]
    scores = list(scoring.evaluate_each(scoring.score_uses, plan, means, task.uses, shape))
    best = scores[0].probabilities[:, : task.senses]
    baseline, words_seen = _unigram_baseline(plan, task)

    chains = []
    for number, mean, (probabilities, drawn) in zip(ranked, means, scores, strict=True):
        fit, order = fits[number], matching(probabilities[:, : task.senses], best)
        gain = (fit.held_out - baseline) / words_seen if words_seen else np.nan
        drawn = None if drawn is None else drawn[:, order]
        convergence = _convergence(fit, gain)
        chains.append(Chain(mean, order, shape, None, probabilities[:, order], drawn, convergence))
    return chains


def _unigram_baseline(plan: Plan, task: WordTask) -> tuple[float, float]:
    """The log likelihood of the validation words under one sense, and their weighted number."""
    train, validation = gradient.train_and_validation(task.uses, plan.model.options)
    weights = (validation.words != EMPTY) * task.priors.slot_weights
    rates = (train.word_counts + 0.5) / (train.word_counts + 0.5).sum()
    return (weights * np.log(rates)[validation.words]).sum(), weights.sum()


def _convergence(fit: CollapsedFit | GradientFit, gain: float) -> Convergence:
    return Convergence(
        steps=int(fit.steps),
        converged=bool(fit.converged),
        first_objective=float(fit.first_objective),
        objective=float(fit.objective),
        held_out_gain=float(gain),
        got_worse=bool(fit.got_worse),
    )
