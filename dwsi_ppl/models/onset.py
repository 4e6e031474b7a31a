"""Our own model: senses that begin and end.

A use has one sense. A sense is present from its start to its end, and its weight walks smoothly
in between. Any sense may borrow from the words that surround the target everywhere.

A language model adds a second view of each use: its `encodings`, which are mainly the word's own
vector. They are normal around the centre of the use's sense.
"""

import jax.numpy as jnp
from jaxtyping import Array
from numpyro import deterministic, factor, plate, sample
from numpyro.distributions import Beta, LogUniform, Normal, Uniform, Weibull

from dwsi_ppl.models import (
    Data,
    EncoderView,
    Grouped,
    MaskedDirichlet,
    OneSense,
    Options,
    RandomWalk,
    pooled_groups,
    stick_breaking,
)

NEW_SENSE = 1.0  # larger values expect more senses
WORD_SMOOTHING = 0.3
BACKGROUND = 0.1  # the weight, in every sense, of the target's overall word frequencies
NEAREST, FARTHEST, REACH = 1.2, 0.25, 4.0  # a word's weight fades with distance, by e per REACH

STARTS_LATE = 0.3  # prior probability that a sense begins within the data
ENDS_EARLY = 0.3
GAP_LOG_WEIGHT = -20.0  # of each period in which no sense is present
RISE = 0.05  # the part of the span that a sense takes to rise or to fade; some take far more
DRIFT = 1.0  # deviation of a sense's log weight over the whole span
STRAY = (0.001, 0.05)  # the part of its share that look-alike uses give a sense while it is absent

CENTRE_SPREAD, USE_SPREAD = 1.0, 1.25  # of senses, and of uses around them, in the encoder's space
GROUP_SPREAD, GROUP_WANDER = 0.5, 0.25  # in log odds: how groups differ, always and at times

OPTIONS = Options(window=15, whole_senses=True, temperature=3.0)


def model(data: Data) -> None:
    with plate("senses", len(data.senses)):
        sticks = sample("sticks", Beta(1.0, NEW_SENSE))
        word_probs = sample("word_probs", MaskedDirichlet(WORD_SMOOTHING, data.vocabulary))
        # Time runs from 0 to 1. A start before 0 means that the sense was there from the first.
        start = sample("start", Uniform(1 - 1 / STARTS_LATE, 1.0))
        rise = sample("rise", Weibull(RISE, 0.5))
        end = sample("end", Uniform(0.0, 1 / ENDS_EARLY))
        stray = sample("stray", LogUniform(*STRAY))

    step = DRIFT / jnp.sqrt(data.periods.sum())
    walk = sample("walk", RandomWalk(DRIFT, step, data.periods[:, None] & data.senses))
    weights = stick_breaking(sticks, data.senses) * jnp.exp(walk)
    present = presence(data, start, rise, end) * data.senses
    # Senses leave no gap between them, since the word always means something.
    factor("no_gap", jnp.where(data.periods & (present.max(1) == 0), GAP_LOG_WEIGHT, 0.0).sum())
    active = parts(weights * (present + 1e-6))
    shares = deterministic("shares", parts(active + stray * parts(weights)))[data.period]

    background = deterministic("background", BACKGROUND)
    word_probs = (1 - background) * word_probs + background * data.frequency
    nearness = FARTHEST + (NEAREST - FARTHEST) * jnp.exp((1 - data.distance) / REACH)
    if data.encodings is not None:
        size = (len(data.senses), data.encodings.shape[1])
        centres = sample("centres", Normal(0.0, CENTRE_SPREAD).expand(size).to_event(2))

    with plate("uses", len(data.words)):
        if data.encodings is not None:
            view = EncoderView(data, shares, centres, USE_SPREAD)
            shares = view.sense_probs(sample("encodings", view, obs=data.encodings))
        sample("words", OneSense(data, shares, word_probs, nearness), obs=data.words)


def groups(data: Grouped) -> Array:
    """With --group: each one's shares lean away from `shares`, and are partially pooled."""
    return pooled_groups(data, GROUP_SPREAD, GROUP_WANDER)


def presence(data: Data, start: Array, rise: Array, end: Array) -> Array:
    """[periods, senses]: it rises from 0 to 1 after the start, and fades to 0 before the end."""
    time = jnp.arange(len(data.periods))[:, None] / jnp.maximum(data.periods.sum() - 1, 1)
    risen = jnp.where(start < 0, 1, (time - start) / rise).clip(0, 1)
    return risen * jnp.where(end > 1, 1, (end - time) / rise).clip(0, 1)


def parts(weights: Array) -> Array:
    return weights / weights.sum(-1, keepdims=True)
