"""Checking a model against the contract, and choosing the path that fits it."""

import hashlib
import re
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array
from numpyro import handlers
from numpyro.distributions import Dirichlet, Distribution

from dwsi_ppl.errors import InputError
from dwsi_ppl.inference import guides
from dwsi_ppl.inference.forms import FORMS, Form
from dwsi_ppl.inference.problem import Problem, Shape
from dwsi_ppl.inference.programs import run, tracing
from dwsi_ppl.inference.sweeps import Priors
from dwsi_ppl.inference.timing import Timing
from dwsi_ppl.inference.traces import (
    Trace,
    bare,
    is_per_use,
    latents,
    log_density,
    samples,
    traced,
    without_proportions,
)
from dwsi_ppl.models import Data, MaskedDirichlet, MixedSenses, OneSense, Sketch
from dwsi_ppl.models.contract import Model
from dwsi_ppl.models.likelihoods import Likelihood


@dataclass(frozen=True)
class Plan:
    model: Model  # with a use's proportions integrated out where they can be
    nonparametric: bool
    mixed: bool  # whether the tokens of one use may differ in sense
    words_drift: bool
    dates_senses: bool
    reads_encodings: bool
    reads_vectors: bool
    fingerprint: str  # changes with any edit that changes what the model computes
    priors: Priors = field(compare=False)
    form: Form | None = None  # None on the gradient path
    timing: Timing | None = None
    reason: str = ""  # why collapsed steps cannot be used

    @property
    def path(self) -> str:
        return "gradient" if self.form is None else "collapsed"


@cache
def plan(
    model: Model, path: str, window: int, encoded: bool = False, vectors: bool = False
) -> Plan:
    """Collapsed steps if the model is just what they assume, and `path` allows."""
    first, second = (_tiny(size, window, encoded, vectors) for size in (0, 1))
    trace = _outline(model, first)
    words = bare(trace["words"]["fn"])
    known: dict[str, Any] = {
        "model": _eliminated(model) if _can_eliminate(trace) else model,
        "nonparametric": "sticks" in trace,
        "mixed": isinstance(words, MixedSenses),
        "words_drift": words.word_probs.ndim == 3,
        "dates_senses": "start" in trace,
        "reads_encodings": "encodings" in trace,
        "fingerprint": (fingerprint := _fingerprint(model, first)),
        "reads_vectors": vectors and _reads_vectors(model, first, fingerprint),
    }
    reason = ""
    if path != "gradient":
        number, reason = _closest_form(trace, model)
        if not reason:
            with jax.enable_x64():
                priors, timing, same = jax.device_get(run(_compare, (model, number), first, second))
            if all(same.values()):
                timing = timing and Timing(*map(float, timing))
                priors = Priors(*map(np.float32, priors))
                return Plan(**known, priors=priors, form=FORMS[number], timing=timing)
            changed = next(name for name in trace if not same.get(name, True))
            reason = f"site '{changed}' is not what collapsed steps assume"
        if path == "collapsed":
            raise InputError(f"--inference collapsed cannot fit this model: {reason}")
    nearness = run(_nearness, (model,), first) if isinstance(words, OneSense) else 1.0
    return Plan(**known, priors=Priors(nearness=np.asarray(nearness, np.float32)), reason=reason)


@cache
def _eliminated(model: Model) -> Model:
    return model._replace(model=partial(_run_eliminated, model))


def _run_eliminated(model: Model, data: Data) -> None:
    without_proportions(model.model)(data)


def _tiny(size: int, window: int, encoded: bool, vectors: bool) -> Data:
    """A small random problem with several periods, and padding on every axis."""
    rng = np.random.default_rng(size)
    uses, vocabulary, periods, senses = 11 + size, 7 + size, 5 + size, 6 + size
    words = rng.integers(-1, vocabulary, (uses, 2 * window), np.int32)
    words[0] = words[0].clip(0)
    period = np.arange(uses) % periods
    problem = Problem(
        "tiny",
        words,
        period,
        period,
        vocabulary,
        periods,
        vectors=rng.normal(size=(vocabulary, 3)) if vectors else None,
        encodings=rng.normal(size=(uses, 2)) if encoded else None,
    )
    shape = Shape(uses + 1, vocabulary + 1, periods + 1)
    data = problem.data(shape, np.arange(senses + 1) < senses)
    return data._replace(period_frequency=problem.period_frequency(shape))


def _outline(model: Model, data: Data) -> Trace:
    """The model's sites, without their numbers. Raises if they break the contract."""
    trace: Trace = {}
    with tracing():
        jax.eval_shape(lambda data: trace.update(traced(model.model, data, {})), data)
    words = samples(trace).get("words")
    if not (words and words["is_observed"] and is_per_use(words)):
        raise InputError("a model needs an observed site 'words' in the plate 'uses'")
    if not isinstance(bare(words["fn"]), Likelihood):
        raise InputError("the site 'words' must be a OneSense or MixedSenses, or extend one")
    for name, site in latents(trace).items():
        if site["fn"].support.is_discrete:
            raise InputError(f"the site '{name}' is discrete: sum it out, as OneSense does")
    return trace


def _fingerprint(model: Model, data: Data) -> str:
    def everything(data: Data, sketch: Sketch) -> Any:
        guide = model.guide and log_density(traced(model.guide, data, {}))
        return log_density(_at_random(model, data)), guide, model.start(data, sketch)

    senses, words, periods = len(data.senses), len(data.vocabulary), len(data.periods)
    sketch = Sketch(*(jnp.ones(size) for size in ((senses, words), senses, (periods, senses))))
    with tracing():
        program = jax.make_jaxpr(everything)(data, sketch)
    text = re.sub(r"0x[0-9a-f]+| at \S+:\d+", "", f"{program.jaxpr}{model.options}")
    numbers = b"".join(np.asarray(constant).tobytes() for constant in program.consts)
    return hashlib.sha256(text.encode() + numbers).hexdigest()[:16]


def _reads_vectors(model: Model, data: Data, fingerprint: str) -> bool:
    def blind(data: Data) -> None:
        model.model(data._replace(vectors=None))

    try:
        return _fingerprint(model._replace(model=blind), data) != fingerprint
    except (TypeError, AttributeError):  # it cannot do without them
        return True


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


def _closest_form(trace: Trace, model: Model) -> tuple[int, str]:
    """The form whose sites are most like the model's, and the first difference in kind."""
    sites = samples(trace)
    number = min(range(len(FORMS)), key=lambda n: len(FORMS[n].families.keys() ^ sites.keys()))
    families = FORMS[number].families
    marks = ("shares", "background") if "start" in families else ()
    reasons = [
        *(f"site '{name}' is not conjugate" for name in sites if name not in families),
        *(f"there is no site '{name}'" for name in (*families, *marks) if name not in trace),
        *(f"'{name}' is a parameter" for name, site in trace.items() if site["type"] == "param"),
        *(["it has its own guide"] if model.guide else []),
        *(["it has its own start"] if model.start is not Model._field_defaults["start"] else []),
    ]
    for name in [] if reasons else families:
        site, family = trace[name], type(bare(trace[name].get("fn")))
        if family is not families[name]:
            reasons.append(f"site '{name}' is a {family.__name__}")
        elif site["scale"] is not None or site["is_observed"] != (name in ("words", "encodings")):
            reasons.append(f"site '{name}' is scaled or fixed")
    return number, next(iter(reasons), "")


def _compare(model: Model, number: int, first: Data, second: Data) -> tuple[Priors, Any, dict]:
    """Read the form's numbers on one problem, then test every site on another.

    A number that depends on another site, or on the data, differs between the two.
    """
    form = FORMS[number]
    first, second = jax.tree.map(_widened, (first, second))
    priors, timing = form.read(_at_random(model, first), first)
    trace = _at_random(model, second)
    values = {name: site["value"] for name, site in trace.items()}
    same = {}
    for name, expected in form.expect(values, second, priors, timing).items():
        found = values[name]
        if isinstance(expected, Distribution):
            value = second.words if name == "words" else found
            found, expected = trace[name]["fn"].log_prob(found), expected.log_prob(value)
        same[name] = jnp.shape(found) == jnp.shape(expected) and jnp.allclose(
            found, expected, 1e-9, 1e-9
        )
    return priors, timing, same


def _widened(array: Array) -> Array:
    return array.astype(float) if jnp.issubdtype(array.dtype, jnp.floating) else array


def _at_random(model: Model, data: Data) -> Trace:
    """A trace whose latent sites are spread over their supports."""
    rng = np.random.default_rng(len(data.words))

    def anywhere(site: dict[str, Any]) -> Array | None:
        if site["type"] != "sample" or site["is_observed"]:
            return None
        shape = site["fn"].shape()
        spread = rng.permutation(np.linspace(-3, 3, np.prod(shape, dtype=int))).reshape(shape)
        return guides.constrained(site, jnp.asarray(spread))

    return traced(handlers.substitute(model.model, substitute_fn=anywhere), data, {})


def _nearness(model: Model, data: Data) -> Array:
    return bare(traced(model.model, data, {})["words"]["fn"]).weights[0]
