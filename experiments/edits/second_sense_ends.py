"""Steady weights, but the second sense ends after some period, which is a discrete site."""

import jax.numpy as jnp
from numpyro import plate, sample
from numpyro.distributions import DiscreteUniform, Normal

from dwsi_ppl.models import Data, MaskedDirichlet, OneSense, softmax


def model(data: Data) -> None:
    last = sample("last", DiscreteUniform(0, data.periods.sum() - 1))
    with plate("senses", len(data.senses)):
        level = sample("level", Normal(0.0, 1.0))
        word_probs = sample("word_probs", MaskedDirichlet(0.3, data.vocabulary))

    with plate("uses", len(data.words)):
        has_ended = (data.period[:, None] > last) & (jnp.arange(len(data.senses)) == 1)
        shares = softmax(level - 5.0 * has_ended, data.senses)
        sample("words", OneSense(data, shares, word_probs), obs=data.words)
