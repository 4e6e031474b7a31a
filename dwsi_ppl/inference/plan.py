"""Checking a model against the contract, and choosing the update of each of its sites."""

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
from dwsi_ppl.inference.probes import Axis, Sizes, blank, learn, site_axes
from dwsi_ppl.inference.programs import tracing
from dwsi_ppl.inference.roles import Roles, roles
from dwsi_ppl.inference.supports import placed, traced_at
from dwsi_ppl.inference.traces import (
    Program,
    Trace,
    bare,
    is_per_use,
    latents,
    log_density,
    samples,
    traced,
    with_mixture,
    without_proportions,
)
from dwsi_ppl.models import Data, MaskedDirichlet, MixedSenses, Sketch
from dwsi_ppl.models.contract import Model
from dwsi_ppl.models.likelihoods import Likelihood


@dataclass(frozen=True)
class Plan:
    model: Model  # with a use's proportions integrated out where they can be
    sizes: Sizes  # at which it was probed
    roles: Roles
    path: str  # of the word sites: collapsed, gradient or nuts
    nonparametric: bool
    mixed: bool  # whether the tokens of one use may differ in sense
    words_drift: bool
    dates_senses: bool
    reads_encodings: bool
    reads_vectors: bool
    starts_from_sketch: bool
    shared: tuple[str, ...]  # the latent sites that are not per use
    drawn: tuple[str, ...]  # those that are not per word either
    axes: dict[str, tuple[Axis, ...]] = field(compare=False)
    fingerprint: str  # changes with any edit that changes what the model computes

    @property
    def collapsed(self) -> bool:
        return self.path != "gradient" and not self.roles.not_conjugate

    @property
    def merges_down(self) -> bool:
        """Whether it always finds its own number of senses, and is merged to one that is asked."""
        return self.nonparametric and self.mixed

    @property
    def has_period_shares(self) -> bool:
        """Whether the model says what part of a period's uses has each sense."""
        return self.roles.by_period and not self.mixed

    @property
    def reason(self) -> str:
        """Why the word sites are not collapsed."""
        return "" if self.collapsed else self.roles.not_conjugate

    @property
    def method(self) -> str:
        why = f" ({self.reason})" if self.reason else ""
        steps = f"{'collapsed' if self.collapsed else 'gradient'} steps{why}"
        if self.path == "nuts":
            return f"{steps}, then NUTS"
        return (
            f"{steps}, and MCMC for {', '.join(self.roles.shares)}" if self.roles.shares else steps
        )

    def holding(self, shares: Array | None) -> Program:
        """The model of the word sites alone, given `shares` [periods, senses]."""
        if shares is None:
            return self.model.model

        def model(data: Data) -> None:
            hidden = [*self.roles.share_densities, *self.roles.derived]
            given = with_mixture(self.model.model, shares[data.period])
            handlers.block(placed(given, {}, self.roles.shares), hide=hidden)(data)

        return model


@cache
def plan(
    model: Model, path: str, window: int, encoded: bool = False, vectors: bool = False
) -> Plan:
    """`path` is the user's `--inference`."""
    sizes = Sizes(2 * window, feature=23 * encoded, dimension=29 * vectors)
    facts = learn(model.model, sizes, _facts)
    fingerprint = _fingerprint(model, sizes)
    reads_vectors = vectors and _reads_vectors(model, sizes, fingerprint)
    if facts.pop("has_dirichlet_proportions"):
        model = _eliminated(model)

    sorted_sites = roles(model.model, sizes)
    if model.guide:
        why = "it has its own guide"
        by_period = sorted_sites.by_period
        sorted_sites = Roles(by_period=by_period, entangled=why, not_conjugate=why)
    elif model.start is not Model._field_defaults["start"] and not sorted_sites.not_conjugate:
        sorted_sites = sorted_sites._replace(not_conjugate="it has its own start")
    if path == "collapsed" and sorted_sites.not_conjugate:
        raise InputError(
            f"--inference collapsed cannot fit this model: {sorted_sites.not_conjugate}"
        )
    if path in ("auto", "collapsed"):
        path = "gradient" if sorted_sites.not_conjugate else "collapsed"

    axes = site_axes(model.model, sizes)
    shared, per_use, parameters, started = learn(model.model, sizes, partial(_unknowns, model))
    if path == "nuts" and (per_use or parameters):
        raise InputError(
            f"--inference nuts cannot fit this model: '{[*per_use, *parameters][0]}' is "
            + ("a site of single uses" if per_use else "a parameter")
        )
    drawn = [name for name in shared if not any(a and a[0] in ("word", "use") for a in axes[name])]
    return Plan(
        model,
        sizes,
        sorted_sites,
        path,
        **facts,
        reads_vectors=reads_vectors,
        starts_from_sketch=started,
        shared=shared,
        drawn=tuple(drawn),
        axes=axes,
        fingerprint=fingerprint,
    )


def _facts(trace: Trace, _: Data) -> dict[str, Any]:
    """Raises if the sites break the contract."""
    words = samples(trace).get("words")
    if not (words and words["is_observed"] and is_per_use(words)):
        raise InputError("a model needs an observed site 'words' in the plate 'uses'")
    if not isinstance(likelihood := bare(words["fn"]), Likelihood):
        raise InputError("the site 'words' must be a OneSense or MixedSenses, or extend one")
    return {
        "has_dirichlet_proportions": _can_eliminate(trace),
        "nonparametric": "sticks" in trace,
        "mixed": isinstance(likelihood, MixedSenses),
        "words_drift": likelihood.word_probs.ndim == 3,
        "dates_senses": "start" in trace,
        "reads_encodings": "encodings" in trace,
    }


def _unknowns(model: Model, trace: Trace, data: Data) -> tuple[Any, ...]:
    """The shared latent sites, those per use, the parameters, and whether any is given a start."""
    sites = latents(trace)
    return (
        tuple(name for name, site in sites.items() if not is_per_use(site)),
        tuple(name for name, site in sites.items() if is_per_use(site)),
        tuple(name for name, site in trace.items() if site["type"] == "param"),
        bool(model.start(data, _blank_sketch(data)).keys() & trace.keys()),
    )


def _can_eliminate(trace: Trace) -> bool:
    if list(samples(trace))[-2:] != ["proportions", "words"]:
        return False
    proportions, words = trace["proportions"], trace["words"]["fn"]
    return (
        type(bare(proportions["fn"])) in (Dirichlet, MaskedDirichlet)
        and is_per_use(proportions)
        and proportions["scale"] is None
        and type(words) is MixedSenses
        and words.proportions is proportions["value"]
    )


@cache
def _eliminated(model: Model) -> Model:
    return model._replace(model=partial(_run_eliminated, model))


def _run_eliminated(model: Model, data: Data) -> None:
    without_proportions(model.model)(data)


def _blank_sketch(data: Data) -> Sketch:
    senses, words, periods = len(data.senses), len(data.vocabulary), len(data.periods)
    return Sketch(*(jnp.ones(size) for size in ((senses, words), senses, (periods, senses))))


def _fingerprint(model: Model, sizes: Sizes) -> str:
    def everything() -> Any:
        data = blank(sizes)
        guide = model.guide and log_density(traced(model.guide, data, {}))
        start = model.start(data, _blank_sketch(data))
        return log_density(traced_at(model.model, data, {})), guide, start

    return digest(everything, str(model.options))


def digest(function: Callable[[], Any], more: str = "") -> str:
    """It changes with what `function` computes."""
    with tracing():
        program = jax.make_jaxpr(function)()
    text = re.sub(r"0x[0-9a-f]+| at \S+:\d+", "", f"{program.jaxpr}{more}")
    numbers = b"".join(np.asarray(constant).tobytes() for constant in program.consts)
    return hashlib.sha256(text.encode() + numbers).hexdigest()[:16]


def _reads_vectors(model: Model, sizes: Sizes, fingerprint: str) -> bool:
    def without_vectors(data: Data) -> None:
        model.model(data._replace(vectors=None))

    try:
        return _fingerprint(model._replace(model=without_vectors), sizes) != fingerprint
    except (TypeError, AttributeError):  # it cannot do without them
        return True
