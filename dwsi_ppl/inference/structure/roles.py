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
_OF_ALL_PERIODS = {"periods", "senses", "distance"}
_OF_A_USE = {"words", "present", "period", "encodings", "encoded"}


class Roles(NamedTuple):
    shares: tuple[str, ...] = ()  # The latent share sites.
    share_densities: tuple[str, ...] = ()  # Those, and any factors on them.
    derived: tuple[str, ...] = ()  # The deterministic sites that follow from them.
    roots: frozenset[str] = frozenset()  # The latent sites whose prior reads no other site.
    by_period: bool = False  # Whether a use's prior shares depend on its period alone.
    timeless: bool = False  # Whether the share sites, and the shares, know nothing of periods.
    dirichlet_words: bool = False  # Whether `word_probs` is a Dirichlet with fixed numbers.
    why_joint: str = ""  # Why the share sites cannot be sampled apart, if they cannot.
    why_not_conjugate: str = ""  # Why the word sites cannot be collapsed, if they cannot.


def assign_roles(model: ModelFunction, sizes: ProbeSizes) -> Roles:
    outline = probe(model, sizes, _outline)
    graph = _Graph(outline, _flows(model, sizes, outline))
    why_joint = next(_reasons_to_fit_jointly(graph, probe(model, sizes, _views_share_a_sense)), "")
    known = Roles(
        roots=frozenset(filter(graph.is_root, outline)),
        by_period=graph.by_period,
        why_joint=why_joint,
        why_not_conjugate=why_joint or next(_reasons_not_to_collapse(graph), ""),
        dirichlet_words=graph.is_conjugate("word_probs"),
    )
    if why_joint:
        return known
    derived = [
        name
        for name, site in outline.items()
        if site.kind == "deterministic" and not site.per_use
        if set() < graph.sites("value", name) <= set(graph.share_sites)
        if graph.fields("value", name) <= _OF_ALL_PERIODS
    ]
    fields_read = graph.fields("shares").union(
        *(graph.fields("density", name) for name in graph.share_densities),
        *(graph.fields("value", name) for name in derived),
    )
    shapes = (outline[name].shape.shape for name in (*graph.share_sites, *derived))
    return known._replace(
        shares=graph.share_sites,
        share_densities=graph.share_densities,
        derived=tuple(derived),
        timeless=fields_read <= {"senses"} and set().union(*shapes) <= {sizes.sense},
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
        return tuple(n for n in self.shared if self.sites("density", n) & set(self.share_sites))

    @property
    def by_period(self) -> bool:
        per_use = any(self.outline[name].per_use for name in self.sites("shares"))
        return not per_use and self.fields("shares") <= _OF_ALL_PERIODS | {"period"}

    def is_root(self, name: str) -> bool:
        return self.sites("density", name) == {name}

    def is_conjugate(self, name: str) -> bool:
        return (
            self.is_root(name)
            and self.outline[name].family in _CONJUGATE.get(name, ())
            and self.outline[name].is_plain
            and ("site", name) in self.flows.get(("emission", name), Flow()).affine
            and not (self.fields("density", name) | self.fields("emission", name)) & _OF_A_USE
        )


def _reasons_to_fit_jointly(graph: _Graph, views_share_a_sense: bool) -> Iterator[str]:
    for name, site in graph.outline.items():
        if site.is_extra:
            yield f"site '{name}' belongs to single uses"
        elif name in OBSERVED_SITES and not (site.is_plain and site.family in _USUAL_VIEWS[name]):
            yield f"site '{name}' is scaled, masked or of your own kind"
        elif name in graph.word_sites & graph.sites("shares"):
            yield f"site '{name}' governs both shares and words"
        elif site.kind == "param" and name in graph.share_sites:
            yield f"'{name}' is a parameter"
        elif name in graph.share_densities and graph.fields("density", name) - _OF_ALL_PERIODS:
            yield f"site '{name}' reads more than the periods and senses"
    if not graph.by_period:
        yield "the shares depend on more than a use's period"
    if not views_share_a_sense:
        yield "the views do not share a sense"


def _reasons_not_to_collapse(graph: _Graph) -> Iterator[str]:
    for name in graph.outline:
        if name in graph.word_sites and not graph.is_conjugate(name):
            yield f"site '{name}' is not conjugate"
    for name in graph.shared:
        if name not in graph.word_sites and graph.sites("density", name) & graph.word_sites:
            yield f"site '{name}' bears on the words' prior"
    for name in graph.emissions:
        if graph.sites("emission", name) != {name} & _CONJUGATE.keys():
            yield f"the view's '{name}' is not what collapsed steps assume"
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
        )

    return {name: outline(name, site) for name, site in trace.items() if site["type"] != "plate"}


def _flows(
    model: ModelFunction, sizes: ProbeSizes, outline: dict[str, _Outline]
) -> dict[Any, Flow]:
    def outputs(inputs: dict[tuple[str, str], Array]) -> dict[tuple[str, str], Array]:
        data = Data(**{name: value for (kind, name), value in inputs.items() if kind == "data"})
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
