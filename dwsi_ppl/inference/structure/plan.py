"""`Plan`: a model checked against the contract, with the update that each of its sites gets."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field, fields
from functools import cache, partial
from typing import Any

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array
from numpyro import handlers
from numpyro.distributions import Dirichlet, Unit

from dwsi_ppl.errors import InputError
from dwsi_ppl.inference.device.programs import Template
from dwsi_ppl.inference.padding import AnyArray, Shape
from dwsi_ppl.inference.problem import Problem
from dwsi_ppl.inference.structure import digests, enumeration
from dwsi_ppl.inference.structure.probes import (
    Axis,
    ProbeSizes,
    blank_data,
    fields_read,
    probe,
    site_axes,
)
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
    model: ModelFile  # A use's Dirichlet proportions and discrete sites are summed out of it.
    with_proportions: ModelFunction  # Here only the discrete sites are.
    sizes: ProbeSizes
    roles: Roles
    method: str  # How the word sites are fitted: collapsed, gibbs or gradient.
    then_nuts: bool
    extras: frozenset[str]  # Those of `Problem.extras` that it reads.
    nonparametric: bool  # Whether it has `sticks`, and so a prior on its number of senses.
    mixed: bool  # Whether the tokens of one use may differ in sense.
    has_urn: bool  # Whether it has such proportions.
    words_drift: bool
    judges_late_starts: bool
    reads_encodings: bool
    reads_vectors: bool
    starts_from_sketch: bool  # Otherwise gradient steps start at random, whatever the search found.
    shared_sites: tuple[str, ...]  # The latent sites that do not belong to single uses.
    shared_observations: tuple[str, ...]  # The observed sites that do not, but for factors.
    axes: dict[str, tuple[Axis, ...]] = field(compare=False)
    fingerprint: str  # It changes with any edit that changes what the model computes.
    template: Template | None

    @property
    def facts(self) -> Hashable:
        """All that a program may read of the plan, beside the model's code."""
        of_the_code = "model", "with_proportions", "fingerprint", "template"
        names = (f.name for f in fields(self) if f.compare and f.name not in of_the_code)
        return self.model.options, *(getattr(self, name) for name in names)

    @property
    def is_built_in(self) -> bool:
        return self.model.is_built_in

    @property
    def inference(self) -> str:
        return "nuts" if self.then_nuts else self.method

    @property
    def collapsed(self) -> bool:
        """Whether it takes collapsed steps. Gibbs sampling starts from them."""
        return self.method != "gradient"

    @property
    def fits_jointly(self) -> bool:
        """Whether all sites take gradient steps, since the shares cannot be sampled apart."""
        return bool(self.roles.why_joint)

    @property
    def has_period_shares(self) -> bool:
        """Whether the model says what part of a period's uses has each sense."""
        return (self.roles.by_period or self.method == "gibbs") and not self.mixed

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

    def approximate(self, sites: Iterable[str]) -> list[str]:
        """Those of these sites whose draws come from a guide, or are learnt from soft counts."""
        if self.then_nuts or self.method == "gibbs":
            return []
        sampled = () if self.roles.learns_mixing else (*self.roles.shares, *self.roles.derived)
        collapsed = ("centres",) if self.collapsed else ()
        return [name for name in sites if name not in (*sampled, *collapsed)]

    @property
    def why_not_collapsed(self) -> str:
        """Why it does not get the quickest method, unless the user chose another."""
        if self.method == "gibbs" and self.roles.learns_mixing:
            return self.roles.why_not_collapsed or "it learns how much a use's senses mix"
        return self.roles.why_not_collapsed

    @property
    def description(self) -> str:
        steps = "Gibbs sampling" if self.method == "gibbs" else f"{self.method} steps"
        if self.why_not_collapsed:
            steps += f" ({self.why_not_collapsed})"
        if self.then_nuts:
            return f"{steps}, then NUTS"
        shares = ", ".join(self.roles.shares) if self.method != "gibbs" else ""
        return f"{steps}, and MCMC for {shares}" if shares else steps

    def places(self, problem: Problem, senses: int, max_senses: int) -> int:
        """How many senses the share sites are drawn for, if so many have uses.

        Sticks go on to the truncation, and what is left after the last sense bears on their
        hyperparameters and on an urn. One empty place then stands for all the remaining ones.
        """
        is_truncated_here = senses >= max_senses or (problem.senses_wanted and not self.mixed)
        rest_matters = self.mixed or "sticks" not in self.roles.roots
        return senses + (self.nonparametric and rest_matters and not is_truncated_here)

    def data(
        self, problem: Problem, shape: Shape, senses: AnyArray, uses: slice | None = None
    ) -> Data:
        """These `uses`, or else as many of the problem's first as `shape` holds."""
        uses = uses or slice(shape.uses)
        data = problem.data(shape, senses, uses)
        if self.model.guide:  # This table is large, so no other model gets it.
            data = data._replace(period_frequency=problem.period_frequency(shape))
        extras = problem.extras(shape, uses) if self.extras else {}
        return data._replace(**{name: extras[name] for name in self.extras})

    def one_use_per_period(self, problem: Problem, shape: Shape, senses: AnyArray = None) -> Data:
        """Blank uses, on which a model shows what it expects of each period."""
        data = self.data(problem, shape._replace(uses=shape.periods), senses, slice(0))
        period: AnyArray = np.arange(shape.periods, dtype=np.int32)
        return data._replace(period=period, present=~data.present)

    def given_shares(self, shares: Array | None, rows: Array | None = None) -> ModelFunction:
        """The model of the word sites alone, with a table of `shares` in place of the others.

        Each use has its period's row of that table, unless `rows` names another.
        """
        if shares is None:
            return self.model.model

        def model(data: Data) -> None:
            hidden = [*self.roles.share_densities, *self.roles.derived]
            given = substitute_shares(
                self.model.model, shares[data.period if rows is None else rows]
            )
            handlers.block(at_unconstrained(given, {}, self.roles.shares), hide=hidden)(data)

        return model


@cache
def make_plan(
    model: ModelFile, inference: str, window: int, views: bool = False, vectors: bool = False
) -> Plan:
    """Raises if the model breaks the contract, or cannot be fitted by the user's `inference`."""
    sizes = ProbeSizes(2 * window, feature=23 if views else 0, dimension=29 if vectors else 0)
    read, covariates = fields_read(partial(_run_everything, model), sizes)
    sizes = sizes._replace(covariates=covariates)
    if probe(model.model, sizes, lambda trace, _: bool(enumeration.sites(trace))):
        model = model._replace(model=partial(enumeration.summed_out, model.model))
    facts = probe(model.model, sizes, _read_contract)
    fingerprint = _fingerprint(model, sizes)
    reads_vectors = vectors and _reads_vectors(model, sizes, fingerprint)
    template = digests.template(model.constants, partial(_run_on_blanks, model, sizes))
    with_proportions = model.model
    if facts["has_urn"]:
        model = model._replace(model=partial(_without_proportions, model.model))

    roles = _roles(model, sizes)
    method = _method(roles, inference)
    if method == "gradient" and roles.why_by_use:
        roles = roles.joined(roles.why_not_collapsed)
    if guided := [n for n in roles.discrete if method == "gradient" and n not in roles.shares]:
        raise InputError(
            f"the site '{guided[0]}' is discrete, and would need gradient steps, since "
            f"{roles.why_not_gibbs or 'you asked for them'}. Make it continuous, or sum it out"
        )
    return Plan(
        model,
        with_proportions,
        sizes,
        roles,
        method,
        inference == "nuts",
        frozenset(read & {"covariates", "document", "documents", "word_codes"}),
        **facts,
        **probe(model.model, sizes, partial(_read_unknowns, model, inference)),
        reads_vectors=reads_vectors,
        axes=site_axes(model.model, sizes),
        fingerprint=fingerprint,
        template=template,
    )


def _method(roles: Roles, inference: str) -> str:
    """The quickest that gives the model's posterior, unless the user asks for one."""
    obstacles = {"collapsed": roles.why_not_collapsed, "gibbs": roles.why_not_gibbs, "gradient": ""}
    if obstacles.get(inference):
        raise InputError(f"--inference {inference} cannot fit this model: {obstacles[inference]}")
    if inference in obstacles:
        return inference
    if roles.learns_mixing:  # Soft counts make every use look more mixed than it is.
        del obstacles["collapsed"]
    return next(method for method, obstacle in obstacles.items() if not obstacle)


def _read_contract(trace: Trace, _: Data) -> dict[str, Any]:
    """What the sites with special names say of the model. See docs/reference/model-files.md."""
    words = samples(trace).get("words")
    if not (words and words["is_observed"] and is_per_use(words)):
        raise InputError("a model needs an observed site 'words' in the plate 'uses'")
    likelihood = distribution(words)
    if not isinstance(likelihood, Likelihood):
        raise InputError("the site 'words' must be a OneSense or MixedSenses, or extend one")
    return {
        "has_urn": _has_dirichlet_proportions(trace),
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
        "shared_observations": tuple(
            name
            for name, site in samples(trace).items()
            if site["is_observed"] and not (is_per_use(site) or type(distribution(site)) is Unit)
        ),
        "starts_from_sketch": bool(model.start(data, _blank_sketch(data)).keys() & trace.keys()),
    }


def _roles(model: ModelFile, sizes: ProbeSizes) -> Roles:
    """A guide or a `start` in the model file asks for gradient steps, since only they use it."""
    roles = assign_roles(model.model, sizes)
    if model.guide:
        return roles._replace(dirichlet_words=False).joined("it has its own guide")
    if model.start is not start_from_sketch and not roles.why_not_gibbs:
        why = "it has its own start"
        return roles._replace(why_not_gibbs=why, why_not_collapsed=why)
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


def _run_everything(model: ModelFile, data: Data) -> Any:
    guide = log_density(trace_with(model.guide, data, {})) if model.guide else None
    start = model.start(data, _blank_sketch(data))
    return log_density(trace_at(model.model, data, {})), guide, start


def _run_on_blanks(model: ModelFile, sizes: ProbeSizes) -> Any:
    return _run_everything(model, blank_data(sizes))


def _fingerprint(model: ModelFile, sizes: ProbeSizes) -> str:
    return digests.computation_digest(
        partial(_run_on_blanks, model, sizes), more=str(model.options)
    )


def _reads_vectors(model: ModelFile, sizes: ProbeSizes, fingerprint: str) -> bool:
    def without_vectors(data: Data) -> None:
        model.model(data._replace(vectors=None))

    try:
        return _fingerprint(model._replace(model=without_vectors), sizes) != fingerprint
    except (TypeError, AttributeError):  # It cannot do without them.
        return True
