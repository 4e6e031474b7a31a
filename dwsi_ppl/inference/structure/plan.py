"""`Plan`: a model checked against the contract, with the update that each of its sites gets."""

import hashlib
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array
from numpyro import handlers
from numpyro.distributions import Dirichlet

from dwsi_ppl.errors import InputError
from dwsi_ppl.inference.device.programs import tracing
from dwsi_ppl.inference.padding import Shape
from dwsi_ppl.inference.problem import Problem
from dwsi_ppl.inference.structure.probes import Axis, ProbeSizes, blank_data, probe, site_axes
from dwsi_ppl.inference.structure.roles import Roles, assign_roles
from dwsi_ppl.inference.structure.traces import (
    ModelFunction,
    Trace,
    distribution,
    integrate_out_proportions,
    is_per_use,
    latents,
    log_density,
    samples,
    substitute_shares,
    trace_with,
)
from dwsi_ppl.inference.structure.unconstrained import at_unconstrained, trace_at
from dwsi_ppl.models import Data, MaskedDirichlet, MixedSenses, Sketch
from dwsi_ppl.models.contract import ModelFile, start_from_sketch
from dwsi_ppl.models.likelihoods import Likelihood


@dataclass(frozen=True)
class Plan:
    model: ModelFile  # A use's Dirichlet proportions are integrated out of it.
    sizes: ProbeSizes
    roles: Roles
    inference: str  # How the word sites are fitted: collapsed, gradient or nuts.
    nonparametric: bool  # Whether it has `sticks`, and so a prior on its number of senses.
    mixed: bool  # Whether the tokens of one use may differ in sense.
    words_drift: bool
    judges_late_starts: bool
    reads_encodings: bool
    reads_vectors: bool
    starts_from_sketch: bool  # Otherwise gradient steps start at random, whatever the search found.
    shared_sites: tuple[str, ...]  # The latent sites that do not belong to single uses.
    axes: dict[str, tuple[Axis, ...]] = field(compare=False)
    fingerprint: str  # It changes with any edit that changes what the model computes.

    @property
    def collapsed(self) -> bool:
        return self.inference != "gradient" and not self.roles.why_not_conjugate

    @property
    def fits_jointly(self) -> bool:
        """Whether all sites take gradient steps, since the shares cannot be sampled apart."""
        return bool(self.roles.why_joint)

    @property
    def has_period_shares(self) -> bool:
        """Whether the model says what part of a period's uses has each sense."""
        return self.roles.by_period and not self.mixed

    @property
    def merges_after_fit(self) -> bool:
        """Whether it finds its own number of senses, which are then merged to any asked for."""
        return self.nonparametric and self.mixed

    @property
    def searches_in_time(self) -> bool:
        """Whether the search uses the dates. They bear on how many senses such a model has."""
        return self.nonparametric and self.has_period_shares and not self.roles.timeless

    @property
    def count_strategy(self) -> str:
        """The rule for its number of senses. See init/sense_count.py."""
        if self.model.options.whole_senses:
            return "gain"
        return "moves" if self.merges_after_fit and not self.fits_jointly else "evidence"

    @property
    def word_sites(self) -> list[str]:
        return [name for name in self.shared_sites if name not in self.roles.shares]

    @property
    def why_not_collapsed(self) -> str:
        return "" if self.collapsed else self.roles.why_not_conjugate

    @property
    def description(self) -> str:
        steps = "collapsed steps" if self.collapsed else "gradient steps"
        if self.why_not_collapsed:
            steps += f" ({self.why_not_collapsed})"
        if self.inference == "nuts":
            return f"{steps}, then NUTS"
        shares = ", ".join(self.roles.shares)
        return f"{steps}, and MCMC for {shares}" if shares else steps

    def data(self, problem: Problem, shape: Shape, senses: np.ndarray | None) -> Data:
        """As many of the problem's first uses as `shape` holds."""
        return self._for_guide(problem.data(shape, senses, slice(shape.uses)), problem, shape)

    def one_use_per_period(self, problem: Problem, shape: Shape) -> Data:
        return self._for_guide(problem.one_use_per_period(shape, None), problem, shape)

    def _for_guide(self, data: Data, problem: Problem, shape: Shape) -> Data:
        """`period_frequency` is a large table, so only a model with its own guide gets it."""
        if self.model.guide is None:
            return data
        return data._replace(period_frequency=problem.period_frequency(shape))

    def given_shares(self, shares: Array | None) -> ModelFunction:
        """The model of the word sites alone, with `shares` [periods, senses] for the others."""
        if shares is None:
            return self.model.model

        def model(data: Data) -> None:
            hidden = [*self.roles.share_densities, *self.roles.derived]
            given = substitute_shares(self.model.model, shares[data.period])
            handlers.block(at_unconstrained(given, {}, self.roles.shares), hide=hidden)(data)

        return model


@cache
def make_plan(
    model: ModelFile, inference: str, window: int, views: bool = False, vectors: bool = False
) -> Plan:
    """Raises if the model breaks the contract, or cannot be fitted by the user's `inference`."""
    sizes = ProbeSizes(2 * window, feature=23 if views else 0, dimension=29 if vectors else 0)
    facts = probe(model.model, sizes, _read_contract)
    fingerprint = _fingerprint(model, sizes)
    reads_vectors = vectors and _reads_vectors(model, sizes, fingerprint)
    if facts.pop("has_dirichlet_proportions"):
        model = model._replace(model=partial(_without_proportions, model.model))

    roles = _roles(model, sizes)
    if inference == "collapsed" and roles.why_not_conjugate:
        raise InputError(f"--inference collapsed cannot fit this model: {roles.why_not_conjugate}")
    if inference in ("auto", "collapsed"):
        inference = "gradient" if roles.why_not_conjugate else "collapsed"
    return Plan(
        model,
        sizes,
        roles,
        inference,
        **facts,
        **probe(model.model, sizes, partial(_read_unknowns, model, inference)),
        reads_vectors=reads_vectors,
        axes=site_axes(model.model, sizes),
        fingerprint=fingerprint,
    )


def _read_contract(trace: Trace, _: Data) -> dict[str, Any]:
    """What the sites with special names say of the model. See docs/reference/model-files.md."""
    words = samples(trace).get("words")
    if not (words and words["is_observed"] and is_per_use(words)):
        raise InputError("a model needs an observed site 'words' in the plate 'uses'")
    likelihood = distribution(words)
    if not isinstance(likelihood, Likelihood):
        raise InputError("the site 'words' must be a OneSense or MixedSenses, or extend one")
    return {
        "has_dirichlet_proportions": _has_dirichlet_proportions(trace),
        "nonparametric": "sticks" in trace,
        "mixed": isinstance(likelihood, MixedSenses),
        "words_drift": likelihood.word_probs.ndim == 3,
        "judges_late_starts": "start" in trace,
        "reads_encodings": "encodings" in trace,
    }


def _read_unknowns(model: ModelFile, inference: str, trace: Trace, data: Data) -> dict[str, Any]:
    per_use = [name for name, site in latents(trace).items() if is_per_use(site)]
    parameters = [name for name, site in trace.items() if site["type"] == "param"]
    if inference == "nuts" and (per_use or parameters):
        kind = "a site of single uses" if per_use else "a parameter"
        name = [*per_use, *parameters][0]
        raise InputError(f"--inference nuts cannot fit this model: '{name}' is {kind}")
    return {
        "shared_sites": tuple(name for name in latents(trace) if name not in per_use),
        "starts_from_sketch": bool(model.start(data, _blank_sketch(data)).keys() & trace.keys()),
    }


def _roles(model: ModelFile, sizes: ProbeSizes) -> Roles:
    """A guide or a `start` in the model file asks for gradient steps, since only they use it."""
    roles = assign_roles(model.model, sizes)
    if model.guide:
        why = "it has its own guide"
        return Roles(by_period=roles.by_period, why_joint=why, why_not_conjugate=why)
    if model.start is not start_from_sketch and not roles.why_not_conjugate:
        return roles._replace(why_not_conjugate="it has its own start")
    return roles


def _has_dirichlet_proportions(trace: Trace) -> bool:
    if list(samples(trace))[-2:] != ["proportions", "words"]:
        return False
    proportions, words = trace["proportions"], trace["words"]["fn"]
    return (
        type(distribution(proportions)) in (Dirichlet, MaskedDirichlet)
        and is_per_use(proportions)
        and proportions["scale"] is None
        and type(words) is MixedSenses
        and words.proportions is proportions["value"]
    )


def _without_proportions(model: ModelFunction, data: Data) -> None:
    integrate_out_proportions(model)(data)


def _blank_sketch(data: Data) -> Sketch:
    senses, words, periods = len(data.senses), len(data.vocabulary), len(data.periods)
    return Sketch(*(jnp.ones(size) for size in ((senses, words), senses, (periods, senses))))


def _fingerprint(model: ModelFile, sizes: ProbeSizes) -> str:
    def everything() -> Any:
        data = blank_data(sizes)
        guide = log_density(trace_with(model.guide, data, {})) if model.guide else None
        start = model.start(data, _blank_sketch(data))
        return log_density(trace_at(model.model, data, {})), guide, start

    return computation_digest(everything, str(model.options))


def computation_digest(function: Callable[[], Any], more: str = "") -> str:
    """A digest of the operations and constants in `function`, but not of its names or comments."""
    with tracing():
        program = jax.make_jaxpr(function)()
    text = re.sub(r"0x[0-9a-f]+| at \S+:\d+", "", f"{program.jaxpr}{more}")
    numbers = b"".join(np.asarray(constant).tobytes() for constant in program.consts)
    return hashlib.sha256(text.encode() + numbers).hexdigest()[:16]


def _reads_vectors(model: ModelFile, sizes: ProbeSizes, fingerprint: str) -> bool:
    def without_vectors(data: Data) -> None:
        model.model(data._replace(vectors=None))

    try:
        return _fingerprint(model._replace(model=without_vectors), sizes) != fingerprint
    except (TypeError, AttributeError):  # It cannot do without them.
        return True
