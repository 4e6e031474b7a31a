"""What a modeller needs beyond the draws: a target's `Data`, and ArviZ's predictive groups."""

import hashlib
from dataclasses import replace

import jax
import numpy as np

from dwsi_ppl.arrays import EMPTY
from dwsi_ppl.errors import InputError
from dwsi_ppl.findings.target import Target
from dwsi_ppl.inference import importance, predictive
from dwsi_ppl.inference.problem import Problem, Shape
from dwsi_ppl.models import Data
from dwsi_ppl.models.registry import MODELS
from dwsi_ppl.runtime.as_fitted import fitted_plan
from dwsi_ppl.runtime.encoding import Encoded
from dwsi_ppl.runtime.model_source import Source
from dwsi_ppl.runtime.preparation import problem_of
from dwsi_ppl.store.arviz_file import Group, labels, site_variables
from dwsi_ppl.store.run import Run

MOST_USES = 5000  # in the predictive groups, which have every word at every draw


def data_of(target: Target) -> Data:
    problem = _problem(target)
    shape = Shape(len(problem), problem.vocabulary_size, problem.period_count)
    data = problem.data(shape, np.ones(target.senses.predictor["point"]["senses"].sum(), bool))
    return jax.device_put(data._replace(period_frequency=problem.period_frequency(shape)))


def with_log_ratios(run: Run, target: Target) -> Target:
    """They take 40 passes over the uses, so a built-in model's wait until k-hat is asked for."""
    senses, settings = target.senses, run.about["settings"]
    waiting = senses.log_ratios is None and "mixture" in senses.predictor  # format 1 has none
    if not (waiting and settings["model"] in MODELS):
        return target
    plan = fitted_plan(run, None)
    fitted = _problem(run.stored(target.name))
    ratios = importance.log_ratios(plan, senses.predictor, fitted, settings["seed"])
    return replace(target, posterior=replace(senses, log_ratios=ratios))


def predictive_groups(run: Run, target: Target, source: Source | None) -> dict[str, Group]:
    senses, saved = target.senses, target.senses.predictor
    if not predictive.has_draws(saved):
        raise InputError("this run is of format 1, and has no draws of its words. Fit it again")
    plan, ids = fitted_plan(run, source), target.uses["id"].to_numpy()[target.known]
    chosen = _sample(ids)
    uses = _problem(target).take(chosen)
    size = senses.share_draws.shape[:2]
    likelihoods, replicates = predictive.from_posterior(plan, saved, senses.sites, uses, size)
    prior, prior_words = predictive.from_prior(plan, saved, list(senses.sites), uses)

    def words(values: np.ndarray, *axes: str) -> Group:
        return Group.of({"words": (axes, values)}, {"use": ids[chosen]})

    return {
        "log_likelihood": words(likelihoods, "chain", "draw", "use"),
        "observed_data": words(uses.words[uses.words != EMPTY], "token"),
        "posterior_predictive": words(replicates, "chain", "draw", "token"),
        "prior": Group.of(site_variables(target, prior), labels(target)),
        "prior_predictive": words(prior_words, "chain", "draw", "token"),
    }


def _sample(ids: np.ndarray) -> np.ndarray:
    """Chosen by id, so that two models of the same uses are compared on the same ones."""
    digests = [hashlib.blake2b(name.encode(), digest_size=8).digest() for name in ids]
    return np.sort(np.argsort(digests, kind="stable")[:MOST_USES])


def _problem(target: Target) -> Problem:
    saved, encodings = target.senses.predictor, Encoded.of(target).encodings
    return problem_of(target, None, saved["vectors"], encodings).whitened(saved.get("whitening"))
