"""Sorting a model's sites by what they govern, which decides how each is updated.

Share sites govern which senses a period's uses have, and word sites what a sense looks like.
Where no site does both, each group is updated given the other, by the method that suits it.
"""

from collections.abc import Iterable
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

_OF_A_PERIOD = {"period", "periods", "senses", "distance"}
_OF_A_USE = {"words", "present", "period", "encodings", "encoded"}


class Roles(NamedTuple):
    shares: tuple[str, ...] = ()  # latent share sites
    share_densities: tuple[str, ...] = ()  # those, and the factors on them
    derived: tuple[str, ...] = ()  # deterministic sites that follow from them
    rootless: frozenset[str] = frozenset()  # latent sites whose prior reads no other
    by_period: bool = False  # whether a use's period is all that its prior shares depend on
    entangled: str = ""  # why the share sites cannot be updated apart
    not_conjugate: str = ""  # why the word sites cannot be collapsed
    plain_words: bool = False  # whether `word_probs` is a Dirichlet with fixed numbers


def roles(program: Program, sizes: Sizes) -> Roles:
    outline = learn(program, sizes, _outline)
    flow = _flows(program, sizes, outline)
    unknown = {name for name in outline if outline[name].kind in ("latent", "param")}

    def sites(output: str, name: str = "") -> set[str]:
        found = flow.get((output, name), Flow()).sources
        return {source for kind, source in found if kind == "site"}  # type: ignore[misc]

    def fields(output: str, name: str = "") -> set[str]:
        found = flow.get((output, name), Flow()).sources
        return {source for kind, source in found if kind == "data"}  # type: ignore[misc]

    shared = [name for name, site in outline.items() if site.sampled and not site.per_use]
    links = [sites("density", name) for name in shared]
    looks = [name for output, name in flow if output == "look"]
    of_words = _closure(set().union(*(sites("look", name) for name in looks)), links)
    of_shares = [name for name in outline if name in unknown - of_words]
    densities = [name for name in shared if sites("density", name) & set(of_shares)]
    rootless = frozenset(name for name in unknown if sites("density", name) == {name})
    local = {name for name in unknown if outline[name].per_use}
    by_period = fields("mixture") <= _OF_A_PERIOD and not sites("mixture") & local

    entangled = _first(
        (f"site '{name}' belongs to single uses" for name, s in outline.items() if s.extra),
        (f"site '{name}' is scaled, masked or of your own kind" for name in _odd(outline)),
        (f"site '{name}' governs both shares and words" for name in of_words & sites("mixture")),
        (f"'{name}' is a parameter" for name in of_shares if outline[name].kind == "param"),
        ["the shares depend on more than a use's period"] * (not by_period),
        (
            f"site '{name}' reads more than the periods and senses"
            for name in densities
            if fields("density", name) - (_OF_A_PERIOD - _OF_A_USE)
        ),
        ["the views do not share a sense"] * (not learn(program, sizes, _chained)),
    )
    conjugate = {"word_probs": (MaskedDirichlet, Dirichlet), "centres": (Normal,)}
    plain = {
        name
        for name in of_words & conjugate.keys() & rootless
        if outline[name].family in conjugate[name]
        and outline[name].whole
        and not fields("density", name) & _OF_A_USE
        and ("site", name) in flow.get(("look", name), Flow()).affine
        and not fields("look", name) & _OF_A_USE
    }
    not_conjugate = _first(
        (f"site '{name}' is not conjugate" for name in of_words - plain),
        (
            f"site '{name}' bears on the words' prior"
            for name in shared
            if name not in of_words and sites("density", name) & of_words
        ),
        (
            f"the view's '{name}' is not what collapsed steps assume"
            for name in looks
            if sites("look", name) != ({name} if name in conjugate else set())
        ),
        ["a word's weight depends on more than its slot"]
        * bool(fields("look", "weights") - {"distance", "present"}),
        ["the encodings' spread differs between uses"] * bool(fields("look", "spread") & _OF_A_USE),
    )
    derived = [
        name
        for name, site in outline.items()
        if site.kind == "deterministic" and not site.per_use
        if sites("value", name) and sites("value", name) <= set(of_shares)
        if fields("value", name) <= _OF_A_PERIOD - _OF_A_USE
    ]
    if entangled:
        of_shares = densities = derived = []
    return Roles(
        *map(tuple, (of_shares, densities, derived)),  # type: ignore[arg-type]
        rootless,
        by_period,
        entangled,
        entangled or not_conjugate,
        "word_probs" in plain,
    )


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


def _odd(outline: dict[str, _Outline]) -> list[str]:
    usual = {"words": (OneSense, Urn), "encodings": (EncoderView,)}
    views = {name: outline[name] for name in VIEWS if name in outline}
    return [name for name, s in views.items() if s.family not in usual[name] or not s.whole]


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


def _first(*reasons: Iterable[str]) -> str:
    return next((reason for kind in reasons for reason in sorted(kind)), "")
