"""What a modeller needs beyond the draws: a target's `Data`, k-hat, and predictive groups."""

import hashlib
from dataclasses import replace

import jax
import numpy as np

from dwsi_ppl.errors import InputError
from dwsi_ppl.findings.target import Target
from dwsi_ppl.inference import importance, predictive
from dwsi_ppl.inference.structure.plan import Plan
from dwsi_ppl.models import Data
from dwsi_ppl.models.registry import MODELS
from dwsi_ppl.runtime import covariates
from dwsi_ppl.runtime.as_fitted import fitter_of
from dwsi_ppl.runtime.preparation import problem_of
from dwsi_ppl.store.arviz_file import ArvizGroup, labels, site_variables
from dwsi_ppl.store.run import Run

MOST_USES = 5000  # The predictive groups have every word of so many uses, at every draw.


def data_of(target: Target) -> Data:
    """It has every column that could be a covariate, and not only those that the model read."""
    model, usable = target.senses.model, covariates.usable(target.uses) | target.covariates
    problem = problem_of(replace(target, covariates=usable)).whitened(model.whitening)
    shape = problem.unpadded_shape
    data = problem.data(shape, np.ones(model.components.sum(), bool))
    data = data._replace(**problem.extras(shape), period_frequency=problem.period_frequency(shape))
    return jax.device_put(data._replace(documents=data.documents[: problem.document_count]))


def with_log_ratios(run: Run, target: Target) -> Target:
    """They take 40 passes over the uses, so a built-in model's wait until k-hat is asked for."""
    senses, settings = target.senses, run.about.settings
    if senses.log_ratios is not None or settings.model not in MODELS:
        return target
    plan, problem = fitter_of(run, None).plan, problem_of(target.whole)
    ratios = importance.log_ratios(plan, senses.model, problem, settings)
    return replace(target, fitted=replace(senses, log_ratios=ratios))


def predictive_groups(plan: Plan, target: Target) -> dict[str, ArvizGroup]:
    model, ids = target.senses.model, target.uses["id"].to_numpy()[target.known]
    if not model.can_draw_words:
        raise InputError("this run has not kept the posterior of its words. Fit it again")
    rows = _sample(ids)
    uses = problem_of(target).whitened(model.whitening).take(rows)
    size = target.senses.share_draws.shape[:2]
    likelihoods, replicates = predictive.from_posterior(plan, model, uses, size)
    prior, prior_replicates = predictive.from_prior(plan, model, uses)

    def group(sites: dict[str, np.ndarray], of_words: str, *leading: str) -> ArvizGroup:
        def axes(name: str, values: np.ndarray) -> tuple[str, ...]:
            first = of_words if name == "words" else "use"
            known = [*leading, *[first] * (name not in plan.shared_observations)]
            return *known, *(f"{name}_axis{n}" for n in range(values.ndim - len(known)))

        named = {name.replace("/", "."): values for name, values in sites.items()}
        return ArvizGroup.of({n: (axes(n, v), v) for n, v in named.items()}, {"use": ids[rows]})

    return {
        "log_likelihood": group(likelihoods, "use", "chain", "draw"),
        "observed_data": group(predictive.observations(plan, model, uses), "token"),
        "posterior_predictive": group(replicates, "token", "chain", "draw"),
        "prior": ArvizGroup.of(site_variables(target, prior), labels(target)),
        "prior_predictive": group(prior_replicates, "token", "chain", "draw"),
    }


def _sample(ids: np.ndarray) -> np.ndarray:
    """Rows are chosen by id, so that two models of the same uses are compared on the same ones."""
    digests = [hashlib.blake2b(name.encode(), digest_size=8).digest() for name in ids]
    return np.sort(np.argsort(digests, kind="stable")[:MOST_USES])
