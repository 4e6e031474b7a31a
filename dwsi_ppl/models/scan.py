"""SCAN (Frermann & Lapata 2016): both the shares and each sense's words follow random walks."""

import jax.numpy as jnp
from jaxtyping import Array
from numpyro import plate, sample
from numpyro.distributions import Gamma

from dwsi_ppl.models import Data, OneSense, Options, RandomWalk, Sketch, softmax

WORD_PRECISION = 10.0  # kappa_psi: larger values let a sense's words drift less
LEVEL = 2.0  # spread of the first logits; the original's flat prior cannot be simulated from
STEPS = 12  # the precisions are those of one such part of the span, whatever --period is

OPTIONS = Options(most_periods=16)


def model(data: Data) -> None:
    senses = data.periods[:, None] & data.senses
    words = senses[..., None] & data.vocabulary

    precision = sample("precision", Gamma(7.0, 3.0))  # kappa_phi
    step = jnp.sqrt(STEPS / data.periods.sum())
    share_logits = sample("share_logits", RandomWalk(LEVEL, step * precision**-0.5, senses))
    word_logits = sample("word_logits", RandomWalk(LEVEL, step * WORD_PRECISION**-0.5, words))
    shares = softmax(share_logits, data.senses)
    word_probs = softmax(word_logits, data.vocabulary)

    with plate("uses", len(data.words)):
        sample("words", OneSense(data, shares[data.period], word_probs), obs=data.words)


def start(data: Data, sketch: Sketch) -> dict[str, Array]:
    """Every period starts with the same words."""

    def centred_logits(probs: Array, where: Array) -> Array:
        logits = jnp.log(jnp.where(where, probs, 1))
        return jnp.where(where, logits - logits.mean(-1, keepdims=True, where=where), 0)

    return {
        "share_logits": centred_logits(sketch.period_shares, data.senses),
        "word_logits": centred_logits(sketch.word_probs, data.vocabulary),
    }
