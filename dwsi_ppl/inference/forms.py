"""The models that collapsed steps can fit, as those steps assume them to be.

A form reads its numbers from a model's trace. `plan` then holds the model against what the form
expects, site by site, and any difference sends the model down the gradient path.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array
from numpyro.distributions import Beta, Distribution, LogUniform, Normal, Uniform, Weibull

from dwsi_ppl.inference import sweeps
from dwsi_ppl.inference.sweeps import Counts, Priors, Story
from dwsi_ppl.inference.timing import Timing
from dwsi_ppl.inference.traces import Trace, bare
from dwsi_ppl.models import (
    Data,
    EncoderView,
    MaskedDirichlet,
    MixedSenses,
    OneSense,
    RandomWalk,
    stick_breaking,
)

Values = dict[str, Any]
Expected = dict[str, Distribution | Array]


class Form(NamedTuple):
    story: Story
    families: dict[str, type]
    read: Callable[[Trace, Data], tuple[Priors, Timing | None]]
    expect: Callable[[Values, Data, Priors, Any], Expected]


def _number(trace: Trace, site: str, parameter: str) -> Array:
    return jnp.ravel(getattr(bare(trace[site]["fn"]), parameter))[0]


def _read_sticks_and_words(trace: Trace) -> Priors:
    smoothing = _number(trace, "word_probs", "concentration")
    return Priors(smoothing, _number(trace, "sticks", "concentration0"))


def _expect_sticks_and_words(data: Data, priors: Priors) -> Expected:
    return {
        "sticks": Beta(1.0, priors.new_sense),
        "word_probs": MaskedDirichlet(priors.word_smoothing, data.vocabulary),
    }


def _read_hdp(trace: Trace, data: Data) -> tuple[Priors, None]:
    concentration = jnp.atleast_2d(bare(trace["proportions"]["fn"]).concentration)[0]
    return _read_sticks_and_words(trace)._replace(mixing=concentration @ data.senses), None


def _expect_hdp(values: Values, data: Data, priors: Priors, _: None) -> Expected:
    shares = stick_breaking(values["sticks"], data.senses)
    return _expect_sticks_and_words(data, priors) | {
        "proportions": MaskedDirichlet(priors.mixing * shares, data.senses),
        "words": MixedSenses(data, values["proportions"], values["word_probs"]),
    }


def _read_neo(trace: Trace, data: Data) -> tuple[Priors, None]:
    words, shares = (_number(trace, site, "concentration") for site in ("word_probs", "shares"))
    return Priors(word_smoothing=words, share_smoothing=shares), None


def _expect_neo(values: Values, data: Data, priors: Priors, _: None) -> Expected:
    return {
        "shares": MaskedDirichlet(priors.share_smoothing, data.senses),
        "word_probs": MaskedDirichlet(priors.word_smoothing, data.vocabulary),
        "words": OneSense(data, values["shares"][data.period], values["word_probs"]),
    }


def _read_onset(trace: Trace, data: Data) -> tuple[Priors, Timing]:
    priors = _read_sticks_and_words(trace)._replace(
        background=trace["background"]["value"], nearness=trace["words"]["fn"].weights[0]
    )
    if data.encodings is not None:
        priors = priors._replace(
            centre_spread=_number(trace, "centres", "scale"),
            use_spread=_number(trace, "encodings", "spread"),
        )
    timing = {
        "starts_late": 1 / (1 - _number(trace, "start", "low")),
        "ends_early": 1 / _number(trace, "end", "high"),
        "rise": _number(trace, "rise", "scale"),
        "level": _number(trace, "walk", "first"),
        "drift": _number(trace, "walk", "step") * jnp.sqrt(data.periods.sum()),
        "least_stray": _number(trace, "stray", "low"),
        "most_stray": _number(trace, "stray", "high"),
    }
    return priors._replace(drift=timing["drift"]), Timing(**timing)


def _expect_onset(values: Values, data: Data, priors: Priors, timing: Timing) -> Expected:
    periods = data.periods.sum()
    time = jnp.arange(len(data.periods))[:, None] / (periods - 1)
    risen = jnp.where(values["start"] < 0, 1, (time - values["start"]) / values["rise"])
    lasting = (values["end"] - time) * (periods - 1) + 1
    presence = values["stray"] + (1 - values["stray"]) * risen.clip(0, 1) * lasting.clip(0, 1)
    weights = stick_breaking(values["sticks"], data.senses) * jnp.exp(values["walk"]) * presence
    shares = weights / weights.sum(-1, keepdims=True)
    real = data.periods[:, None] & data.senses
    expected = _expect_sticks_and_words(data, priors) | {
        "start": Uniform(1 - 1 / timing.starts_late, 1.0),
        "rise": Weibull(timing.rise, 0.5),
        "end": Uniform(0.0, 1 / timing.ends_early),
        "stray": LogUniform(timing.least_stray, timing.most_stray),
        "walk": RandomWalk(timing.level, timing.drift / jnp.sqrt(periods), real),
        "shares": shares,
    }
    shares = shares[data.period]
    if data.encodings is not None:
        view = EncoderView(data, shares, values["centres"], priors.use_spread)
        expected |= {
            "centres": Normal(0.0, priors.centre_spread)
            .expand(values["centres"].shape)
            .to_event(2),
            "encodings": view,
        }
        shares = view.sense_probs(data.encodings)
    own = (1 - priors.background) * values["word_probs"]
    word_probs = own + priors.background * data.frequency
    return expected | {"words": OneSense(data, shares, word_probs, priors.nearness)}


_SENSES = {"sticks": Beta, "word_probs": MaskedDirichlet}
_ONSET = Form(
    Story(sweeps.smooth_shares, sweeps.one_sense_or_background, blind=True),
    _SENSES
    | {"start": Uniform, "rise": Weibull, "end": Uniform, "walk": RandomWalk}
    | {"stray": LogUniform, "words": OneSense},
    _read_onset,
    _expect_onset,
)
FORMS = (
    Form(
        # Over many more sweeps, a rare sense would creep into a topic for the words that all share.
        Story(sweeps.pooled_shares, sweeps.mixed_senses, settled=0.02),
        _SENSES | {"proportions": MaskedDirichlet, "words": MixedSenses},
        _read_hdp,
        _expect_hdp,
    ),
    Form(
        Story(sweeps.period_shares, sweeps.one_sense),
        {"shares": MaskedDirichlet, "word_probs": MaskedDirichlet, "words": OneSense},
        _read_neo,
        _expect_neo,
    ),
    _ONSET,
    _ONSET._replace(families=_ONSET.families | {"centres": Normal, "encodings": EncoderView}),
)


def site_values(
    form: Form,
    priors: Priors,
    counts: Counts,
    senses: np.ndarray,
    vocabulary: int,
    periods: int,
    rng: np.random.Generator | None,
) -> Values:
    """A draw of the sites that a use's senses depend on. Without `rng`, their means."""

    def dirichlet(concentration: np.ndarray) -> np.ndarray:
        weights = concentration if rng is None else rng.standard_gamma(concentration, dtype="f")
        return weights / weights.sum(-1, keepdims=True).clip(1e-30)

    words, _, uses, encodings = counts
    word_probs = np.zeros(words.T.shape, np.float32)
    smoothed = words.T[senses, :vocabulary].clip(0) + priors.word_smoothing
    word_probs[senses, :vocabulary] = dirichlet(smoothed)

    totals = uses.clip(0).sum(0) * senses
    later = totals[::-1].cumsum()[::-1] - totals
    values = {
        "word_probs": word_probs,
        "sticks": dirichlet(np.stack([1 + totals, priors.new_sense + later], -1))[:, 0],
        "shares": dirichlet((uses.clip(0) + priors.share_smoothing) * senses),
    }
    if form.story.blind:  # time is brought back in afterwards
        values["shares"] = np.broadcast_to(dirichlet(totals + senses), (periods, len(senses)))
    if len(encodings):
        mean, deviation = sweeps.centres(encodings, priors)
        noise = 0 if rng is None else rng.standard_normal(mean.T.shape, np.float32).T
        values["centres"] = (mean + deviation * noise).T
    return values
