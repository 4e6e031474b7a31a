"""Shares that walk, and that a covariate `genre` of 0 or 1 shifts."""

from numpyro import deterministic, plate, sample
from numpyro.distributions import Normal

from dwsi_ppl.models import Data, MaskedDirichlet, OneSense, RandomWalk, softmax


def model(data: Data) -> None:
    walk = sample("walk", RandomWalk(1.0, 0.3, data.periods[:, None] & data.senses))
    with plate("senses", len(data.senses)):
        effect = sample("effect", Normal(0.0, 1.0))
        word_probs = sample("word_probs", MaskedDirichlet(0.3, data.vocabulary))
    # Only the differences between senses bear on the shares.
    deterministic("contrast", effect - effect.mean(where=data.senses))

    with plate("uses", len(data.words)):
        logits = walk[data.period] + data.covariates["genre"][:, None] * effect
        sample("words", OneSense(data, softmax(logits, data.senses), word_probs), obs=data.words)
