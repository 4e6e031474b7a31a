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
from numpyro.distributions import Dirichlet, Normal

from dwsi_ppl.inference.dataflow import Flow, flows
from dwsi_ppl.inference.probes import Sizes, blank, learn
from dwsi_ppl.inference.programs import tracing
from dwsi_ppl.inference.traces import (
    VIEWS,
    Program,
    Site,
    Trace,
    bare,
    is_per_use,
    log_terms,
    prior_mixture,
    samples,
    traced,
)
from dwsi_ppl.models import Data, EncoderView, MaskedDirichlet, OneSense
from dwsi_ppl.models.likelihoods import Urn

_CONJUGATE = {"word_probs": (MaskedDirichlet, Dirichlet), "centres": (Normal,)}
_USUAL_VIEWS = {"words": (OneSense, Urn), "encodings": (EncoderView,)}
_OF_ALL_PERIODS = {"periods", "senses", "distance"}
_OF_A_USE = {"words", "present", "period", "encodings", "encoded"}


class Roles(NamedTuple):
    shares: tuple[str, ...] = ()  # latent share sites
    share_densities: tuple[str, ...] = ()  # those, and the factors on them
    derived: tuple[str, ...] = ()  # deterministic sites that follow from them
    rootless: frozenset[str] = frozenset()  # latent sites whose prior reads no other
    by_period: bool = False  # whether a use's period is all that its prior shares depend on
    timeless: bool = False  # whether the share sites, and the shares, know nothing of periods
    entangled: str = ""  # why the share sites cannot be updated apart
    not_conjugate: str = ""  # why the word sites cannot be collapsed
    plain_words: bool = False  # whether `word_probs` is a Dirichlet with fixed numbers


def roles(program: Program, sizes: Sizes) -> Roles:
    outline = learn(program, sizes, _outline)
    graph = _Graph(outline, _flows(program, sizes, outline))
    entangled = next(_entanglements(graph, learn(program, sizes, _chained)), "")
    known = Roles(
        rootless=frozenset(filter(graph.is_rootless, outline)),
        by_period=graph.by_period,
        entangled=entangled,
        not_conjugate=entangled or next(_obstacles_to_collapsing(graph), ""),
        plain_words=graph.is_conjugate("word_probs"),
    )
    if entangled:
        return known
    derived = [
        name
        for name, site in outline.items()
        if site.kind == "deterministic" and not site.per_use
        if set() < graph.sites("value", name) <= set(graph.share_sites)
        if graph.fields("value", name) <= _OF_ALL_PERIODS
    ]
    read = graph.fields("mixture").union(
        *(graph.fields("density", name) for name in graph.share_densities),
        *(graph.fields("value", name) for name in derived),
    )
    shapes = (outline[name].shape.shape for name in (*graph.share_sites, *derived))
    return known._replace(
        shares=graph.share_sites,
        share_densities=graph.share_densities,
        derived=tuple(derived),
        timeless=read <= {"senses"} and set().union(*shapes) <= {sizes.sense},
    )


@dataclass(frozen=True)
class _Graph:
    """What each site's `density` and `value`, the `mixture` and each `look` of a sense read."""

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
    def looks(self) -> list[str]:
        return [name for output, name in self.flows if output == "look"]

    @cached_property
    def word_sites(self) -> set[str]:
        direct = {site for name in self.looks for site in self.sites("look", name)}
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
        per_use = any(self.outline[name].per_use for name in self.sites("mixture"))
        return not per_use and self.fields("mixture") <= _OF_ALL_PERIODS | {"period"}

    def is_rootless(self, name: str) -> bool:
        return self.sites("density", name) == {name}

    def is_conjugate(self, name: str) -> bool:
        return (
            self.is_rootless(name)
            and self.outline[name].family in _CONJUGATE.get(name, ())
            and self.outline[name].whole
            and ("site", name) in self.flows.get(("look", name), Flow()).affine
            and not (self.fields("density", name) | self.fields("look", name)) & _OF_A_USE
        )


def _entanglements(graph: _Graph, chained: bool) -> Iterator[str]:
    for name, site in graph.outline.items():
        if site.extra:
            yield f"site '{name}' belongs to single uses"
        elif name in VIEWS and not (site.whole and site.family in _USUAL_VIEWS[name]):
            yield f"site '{name}' is scaled, masked or of your own kind"
        elif name in graph.word_sites & graph.sites("mixture"):
            yield f"site '{name}' governs both shares and words"
        elif site.kind == "param" and name in graph.share_sites:
            yield f"'{name}' is a parameter"
        elif name in graph.share_densities and graph.fields("density", name) - _OF_ALL_PERIODS:
            yield f"site '{name}' reads more than the periods and senses"
    if not graph.by_period:
        yield "the shares depend on more than a use's period"
    if not chained:
        yield "the views do not share a sense"


def _obstacles_to_collapsing(graph: _Graph) -> Iterator[str]:
    for name in graph.outline:
        if name in graph.word_sites and not graph.is_conjugate(name):
            yield f"site '{name}' is not conjugate"
    for name in graph.shared:
        if name not in graph.word_sites and graph.sites("density", name) & graph.word_sites:
            yield f"site '{name}' bears on the words' prior"
    for name in graph.looks:
        if graph.sites("look", name) != {name} & _CONJUGATE.keys():
            yield f"the view's '{name}' is not what collapsed steps assume"
    if graph.fields("look", "weights") - {"distance", "present"}:
        yield "a word's weight depends on more than its slot"
    if graph.fields("look", "spread") & _OF_A_USE:
        yield "the encodings' spread differs between uses"


class _Outline(NamedTuple):
    """A site without its numbers."""

    kind: str  # latent, observed, param or deterministic
    shape: jax.ShapeDtypeStruct
    family: type | None
    per_use: bool
    whole: bool  # neither scaled nor masked, and shaped and observed as its name implies
    extra: bool  # a site of single uses other than a view

    @property
    def sampled(self) -> bool:
        return self.kind in ("latent", "observed")


def _outline(trace: Trace, data: Data) -> dict[str, _Outline]:
    words = bare(trace["words"]["fn"])
    centres = bare(trace["encodings"]["fn"]) if "encodings" in trace else None

    def whole(name: str, site: Site) -> bool:
        value, fn = site["value"], site["fn"]
        while fn is not bare(fn) and type(fn).__name__ != "MaskedDistribution":
            fn = fn.base_dist
        expected = {
            "words": value is data.words and words.data.present is data.present,
            "encodings": value is data.encodings,
            "word_probs": jnp.shape(value)
            == jnp.shape(words.word_probs)
            == (len(data.senses), len(data.vocabulary)),
            "centres": value is getattr(centres, "centres", None),
        }
        return fn is bare(fn) and site["scale"] is None and expected.get(name, True)

    def outline(name: str, site: Site) -> _Outline:
        shape = jax.ShapeDtypeStruct(jnp.shape(site["value"]), jnp.result_type(site["value"]))
        if site["type"] != "sample":
            return _Outline(site["type"], shape, None, is_per_use(site), True, False)
        integrated_out = name == "proportions" and type(words) is Urn
        return _Outline(
            "observed" if site["is_observed"] else "latent",
            shape,
            type(bare(site["fn"])),
            is_per_use(site),
            whole(name, site),
            is_per_use(site) and name not in VIEWS and not integrated_out,
        )

    return {name: outline(name, site) for name, site in trace.items() if site["type"] != "plate"}


def _flows(program: Program, sizes: Sizes, outline: dict[str, _Outline]) -> dict[Any, Flow]:
    def outputs(inputs: dict[tuple[str, str], Array]) -> dict[tuple[str, str], Array]:
        data = Data(**{name: value for (kind, name), value in inputs.items() if kind == "data"})
        values = {name: value for (kind, name), value in inputs.items() if kind == "site"}
        trace = traced(program, data, values)
        views = [bare(trace[name]["fn"]) for name in VIEWS if name in trace]
        return {
            ("mixture", ""): prior_mixture(trace),
            # A flat density does not read its value, and yet is that site's.
            **{
                ("density", name): log_terms(site).sum() + jnp.sum(site["value"])
                for name, site in samples(trace).items()
            },
            **{("value", name): trace[name]["value"] for name in outline},
            **{
                ("look", name): getattr(view, name)
                for view in views
                for name in ("word_probs", "weights", "centres", "spread")
                if hasattr(view, name)
            },
        }

    with tracing():
        data = jax.eval_shape(lambda: blank(sizes))._asdict()
        inputs = {("data", name): shape for name, shape in data.items() if shape is not None}
        unknown = {name: s for name, s in outline.items() if s.kind in ("latent", "param")}
        return flows(outputs, inputs | {("site", name): s.shape for name, s in unknown.items()})


def _chained(trace: Trace, data: Data) -> bool:
    """Whether the words take their shares from the view of the encodings, if there is one."""
    if "encodings" not in trace:
        return True
    seen, told = getattr(bare(trace["encodings"]["fn"]), "told", (None, ()))
    return seen is data.encodings and told is getattr(bare(trace["words"]["fn"]), "shares", None)


def _closure(names: set[str], links: list[set[str]]) -> set[str]:
    """`names`, and all that a chain of links joins to them."""
    joined = names.union(*(link for link in links if link & names))
    return names if joined == names else _closure(joined, links)
