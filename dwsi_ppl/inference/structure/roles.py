"""Sorting a model's sites by what they govern, which decides how each is updated.

Share sites govern which senses a period's uses have, and word sites what a sense looks like.
Where no site does both, each group is updated given the other, by the method that suits it.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array
from numpyro.distributions import Dirichlet, MaskedDistribution, Normal

from dwsi_ppl.inference.device.programs import tracing
from dwsi_ppl.inference.problem import PER_USE
from dwsi_ppl.inference.structure.dataflow import Flow, flows
from dwsi_ppl.inference.structure.probes import ProbeSizes, blank_data, probe
from dwsi_ppl.inference.structure.traces import (
    OBSERVED_SITES,
    ModelFunction,
    Site,
    Trace,
    distribution,
    is_per_use,
    log_terms,
    prior_shares,
    samples,
    trace_with,
)
from dwsi_ppl.models import Data, EncoderView, MaskedDirichlet, OneSense
from dwsi_ppl.models.likelihoods import Urn

_CONJUGATE = {"word_probs": (MaskedDirichlet, Dirichlet), "centres": (Normal,)}
_USUAL_VIEWS = {"words": (OneSense, Urn), "encodings": (EncoderView,)}
_OF_ALL_PERIODS = {"periods", "years", "period_length", "senses", "distance", "documents"}
_OF_A_USE = set(PER_USE)
_MOST_HYPERPARAMETERS = 4  # This is for each sense, in one site.


class Roles(NamedTuple):
    shares: tuple[str, ...] = ()  # The latent share sites.
    share_densities: tuple[str, ...] = ()  # Those, and any factors or observations on them.
    derived: tuple[str, ...] = ()  # The deterministic sites that follow from them.
    share_fields: frozenset[str] = frozenset()  # The fields of `Data` that all those read.
    word_hyperparameters: tuple[str, ...] = ()  # The word sites beside `word_probs` and `centres`.
    word_densities: tuple[str, ...] = ()  # Those, and any factors on them.
    discrete: tuple[str, ...] = ()
    parents: tuple[tuple[str, tuple[str, ...]], ...] = ()  # Each site, and those that it reads.
    roots: frozenset[str] = frozenset()  # The latent sites whose prior reads no other site.
    by_period: bool = False  # Whether a use's prior shares depend on its period alone.
    timeless: bool = False  # Whether the share sites, and the shares, know nothing of periods.
    dirichlet_words: bool = False  # Whether `word_probs` is a Dirichlet with fixed numbers.
    learns_mixing: bool = False  # Whether a site beside the sticks sets an urn's concentration.
    # Each of these is empty, or says why a method will not do. One implies those below it.
    why_joint: str = ""  # The share sites cannot be sampled apart from the word sites.
    why_not_gibbs: str = ""  # The words are not conjugate, even given their hyperparameters.
    why_not_collapsed: str = ""
    # This one rules out collapsed steps, and with gradient steps it makes the fit joint.
    why_by_use: str = ""  # A table of periods cannot hold all that the share sites govern.

    def joined(self, why: str) -> "Roles":
        """The roles if all sites take gradient steps together."""
        known = {
            name: getattr(self, name) for name in ("discrete", "parents", "roots", "by_period")
        }
        reasons = dict.fromkeys(("why_joint", "why_not_gibbs", "why_not_collapsed"), why)
        return Roles(**known, **reasons, dirichlet_words=self.dirichlet_words)  # type: ignore[arg-type]


def assign_roles(model: ModelFunction, sizes: ProbeSizes) -> Roles:
    outline = probe(model, sizes, _outline)
    graph = _Graph(outline, _flows(model, sizes, outline))
    known = Roles(
        discrete=tuple(name for name, site in outline.items() if site.is_discrete),
        parents=tuple(
            (name, tuple(sorted(graph.sites("density", name) - {name})))
            for name, site in outline.items()
            if site.sampled
        ),
        roots=frozenset(filter(graph.is_root, outline)),
        by_period=graph.by_period,
        dirichlet_words=graph.is_conjugate("word_probs")
        and graph.sites("density", "word_probs") | graph.sites("emission", "word_probs")
        == {"word_probs"},
    )
    if why := next(_reasons_to_fit_jointly(graph, probe(model, sizes, _views_share_a_sense)), ""):
        return known.joined(why)
    derived = [
        name
        for name, site in outline.items()
        if site.kind == "deterministic" and not site.per_use
        if set() < graph.sites("value", name) <= set(graph.share_sites)
        if graph.fields("value", name) <= _OF_ALL_PERIODS
    ]
    share_fields = graph.fields("shares").union(
        *(graph.fields("density", name) for name in graph.share_densities),
        *(graph.fields("value", name) for name in derived),
    )
    shapes = (outline[name].shape.shape for name in (*graph.share_sites, *derived))
    hyperparameters = [n for n in outline if n in graph.word_sites - _CONJUGATE.keys()]
    why_not_gibbs, why_by_use = next(_reasons_not_conjugate(graph, sizes), ""), _why_by_use(graph)
    why_learnt = "".join(f"it learns '{name}'" for name in hyperparameters[:1])
    return known._replace(
        shares=graph.share_sites,
        share_densities=graph.share_densities,
        derived=tuple(derived),
        share_fields=frozenset(share_fields),
        word_hyperparameters=tuple(hyperparameters),
        word_densities=tuple(
            name
            for name in graph.shared
            if name not in _CONJUGATE
            if graph.sites("density", name) & graph.word_sites
        ),
        timeless=share_fields <= {"senses"}
        and set().union(*shapes) <= {sizes.sense}
        and not why_by_use,
        learns_mixing=outline["words"].family is Urn and bool(graph.sites("shares") - {"sticks"}),
        why_not_gibbs=why_not_gibbs,
        why_not_collapsed=why_not_gibbs or why_by_use or why_learnt,
        why_by_use=why_by_use,
    )


@dataclass(frozen=True)
class _Graph:
    """Which sites, and which fields of the data, each output of the model depends on.

    The outputs are each site's `density` and `value`, the uses' prior `shares`, and each
    `emission`: a parameter of a view, such as `word_probs`, that says what a sense looks like.
    """

    outline: dict[str, "_Outline"]
    flows: dict[tuple[str, str], Flow]

    def sites(self, output: str, name: str = "") -> set[str]:
        return self._sources("site", output, name)

    def fields(self, output: str, name: str = "") -> set[str]:
        return self._sources("data", output, name)

    def _sources(self, kind: str, output: str, name: str) -> set[str]:
        sources = self.flows.get((output, name), Flow()).sources
        return {source[1] for source in sources if source[0] == kind}

    @cached_property
    def shared(self) -> list[str]:
        return [name for name, site in self.outline.items() if site.sampled and not site.per_use]

    @cached_property
    def emissions(self) -> list[str]:
        return [name for output, name in self.flows if output == "emission"]

    @cached_property
    def word_sites(self) -> set[str]:
        """The sites that an emission reads, and those that a prior links to them."""
        direct = {site for name in self.emissions for site in self.sites("emission", name)}
        return _closure(direct, [self.sites("density", name) for name in self.shared])

    @cached_property
    def share_sites(self) -> tuple[str, ...]:
        unknown = (name for name, site in self.outline.items() if site.kind in ("latent", "param"))
        return tuple(name for name in unknown if name not in self.word_sites)

    @cached_property
    def share_densities(self) -> tuple[str, ...]:
        names = [n for n, site in self.outline.items() if n in self.shared or site.is_extra]
        return tuple(n for n in names if self.sites("density", n) & set(self.share_sites))

    @property
    def by_period(self) -> bool:
        per_use = any(self.outline[name].per_use for name in self.sites("shares"))
        return not per_use and self.fields("shares") <= _OF_ALL_PERIODS | {"period"}

    def is_root(self, name: str) -> bool:
        return self.sites("density", name) == {name}

    def is_conjugate(self, name: str) -> bool:
        """Whether it is so given any other sites."""
        return (
            name in self.outline
            and self.outline[name].family in _CONJUGATE.get(name, ())
            and self.outline[name].is_plain
            and ("site", name) in self.flows.get(("emission", name), Flow()).affine
            and not (self.fields("density", name) | self.fields("emission", name)) & _OF_A_USE
        )


def _reasons_to_fit_jointly(graph: _Graph, views_share_a_sense: bool) -> Iterator[str]:
    for name, site in graph.outline.items():
        if site.is_extra and (
            site.kind == "latent" or graph.sites("density", name) & graph.word_sites
        ):
            yield f"site '{name}' belongs to single uses"
        elif name in OBSERVED_SITES and not (site.is_plain and site.family in _USUAL_VIEWS[name]):
            yield f"site '{name}' is scaled, masked or of your own kind"
        elif name in graph.word_sites & graph.sites("shares"):
            yield f"site '{name}' governs both shares and words"
        elif site.kind == "param" and name in graph.share_sites:
            yield f"'{name}' is a parameter"
        elif name in graph.shared and graph.fields("density", name) & _OF_A_USE:
            yield f"site '{name}' reads single uses, outside the plate 'uses'"
    if not views_share_a_sense:
        yield "the views do not share a sense"


def _why_by_use(graph: _Graph) -> str:
    if not graph.by_period:
        return "the shares depend on more than a use's period"
    observed = [name for name in graph.share_densities if graph.outline[name].per_use]
    return f"site '{observed[0]}' belongs to single uses" if observed else ""


def _reasons_not_conjugate(graph: _Graph, sizes: ProbeSizes) -> Iterator[str]:
    """A hyperparameter gets slice updates, and so must not have a number for each word."""
    for name, site in graph.outline.items():
        is_small = site.kind == "latent" and site.shape.size <= _MOST_HYPERPARAMETERS * sizes.sense
        if name in graph.word_sites and not (
            graph.is_conjugate(name) if name in _CONJUGATE else is_small
        ):
            yield f"site '{name}' is not conjugate"
    for name in graph.shared:
        if (graph.sites("density", name) - {name}) & _CONJUGATE.keys():
            yield f"site '{name}' bears on the words' prior"
    for name in graph.emissions:
        sites = graph.sites("emission", name)
        is_fixed_or_may_be_learnt = name in ("word_probs", "spread") or sites <= {name}
        if sites & _CONJUGATE.keys() != {name} & _CONJUGATE.keys() or not is_fixed_or_may_be_learnt:
            yield f"the view's '{name}' is not conjugate"
    if graph.fields("emission", "weights") - {"distance", "present"}:
        yield "a word's weight depends on more than its slot"
    if graph.fields("emission", "spread") & _OF_A_USE:
        yield "the encodings' spread differs between uses"


class _Outline(NamedTuple):
    """A site without its numbers."""

    kind: str  # It is latent, observed, param or deterministic.
    shape: jax.ShapeDtypeStruct
    family: type | None
    per_use: bool
    is_plain: bool  # It is neither scaled nor masked, and has the value that its name implies.
    is_extra: bool  # It belongs to single uses, and is no view.
    is_discrete: bool = False  # This is said only of a latent site.

    @property
    def sampled(self) -> bool:
        return self.kind in ("latent", "observed")


def _outline(trace: Trace, data: Data) -> dict[str, _Outline]:
    words = distribution(trace["words"])
    centres = distribution(trace["encodings"]) if "encodings" in trace else None

    def is_plain(name: str, site: Site) -> bool:
        value, fn = site["value"], site["fn"]
        while fn is not distribution(site) and not isinstance(fn, MaskedDistribution):
            fn = fn.base_dist
        expected = {
            "words": value is data.words and words.data.present is data.present,
            "encodings": value is data.encodings,
            "word_probs": jnp.shape(value)
            == jnp.shape(words.word_probs)
            == (len(data.senses), len(data.vocabulary)),
            "centres": value is getattr(centres, "centres", None),
        }
        return fn is distribution(site) and site["scale"] is None and expected.get(name, True)

    def outline(name: str, site: Site) -> _Outline:
        shape = jax.ShapeDtypeStruct(jnp.shape(site["value"]), jnp.result_type(site["value"]))
        if site["type"] != "sample":
            return _Outline(site["type"], shape, None, is_per_use(site), True, False)
        integrated_out = name == "proportions" and type(words) is Urn
        return _Outline(
            "observed" if site["is_observed"] else "latent",
            shape,
            type(distribution(site)),
            is_per_use(site),
            is_plain(name, site),
            is_per_use(site) and name not in OBSERVED_SITES and not integrated_out,
            not site["is_observed"] and distribution(site).support.is_discrete,
        )

    return {name: outline(name, site) for name, site in trace.items() if site["type"] != "plate"}


def _flows(
    model: ModelFunction, sizes: ProbeSizes, outline: dict[str, _Outline]
) -> dict[Any, Flow]:
    def outputs(inputs: dict[tuple[str, str], Array]) -> dict[tuple[str, str], Array]:
        fields = {name: value for (kind, name), value in inputs.items() if kind == "data"}
        # One array stands for all covariates, since their flows are not told apart.
        covariates = dict.fromkeys(sizes.covariates, fields.pop("covariates"))
        data = Data(**fields, covariates=covariates)
        values = {name: value for (kind, name), value in inputs.items() if kind == "site"}
        trace = trace_with(model, data, values)
        views = [distribution(trace[name]) for name in OBSERVED_SITES if name in trace]
        return {
            ("shares", ""): prior_shares(trace),
            # The value is added because a flat density would not depend on its own site.
            **{
                ("density", name): log_terms(site).sum() + jnp.sum(site["value"])
                for name, site in samples(trace).items()
            },
            **{("value", name): trace[name]["value"] for name in outline},
            **{
                ("emission", name): getattr(view, name)
                for view in views
                for name in ("word_probs", "weights", "centres", "spread")
                if hasattr(view, name)
            },
        }

    with tracing():
        data = jax.eval_shape(lambda: blank_data(sizes))._asdict()
        data["covariates"] = data["period"]
        inputs = {("data", name): shape for name, shape in data.items() if shape is not None}
        unknown = {name: s for name, s in outline.items() if s.kind in ("latent", "param")}
        return flows(outputs, inputs | {("site", name): s.shape for name, s in unknown.items()})


def _views_share_a_sense(trace: Trace, data: Data) -> bool:
    """Whether the words take their shares from the view of the encodings, if there is one."""
    if "encodings" not in trace:
        return True
    given, answer = getattr(distribution(trace["encodings"]), "last_call", (None, ()))
    return given is data.encodings and answer is getattr(
        distribution(trace["words"]), "shares", None
    )


def _closure(names: set[str], links: list[set[str]]) -> set[str]:
    """`names`, and all that a chain of links joins to them."""
    joined = names.union(*(link for link in links if link & names))
    return names if joined == names else _closure(joined, links)
