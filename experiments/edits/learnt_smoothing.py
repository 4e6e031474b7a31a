"""NEO, with a hyperprior on the smoothing of the words."""

from numpyro import plate, sample
from numpyro.distributions import LogNormal

from dwsi_ppl.models import Data, MaskedDirichlet, OneSense


def model(data: Data) -> None:
    smoothing = sample("smoothing", LogNormal(-0.5, 0.7))
    with plate("periods", len(data.periods)):
        shares = sample("shares", MaskedDirichlet(1.0, data.senses))
    with plate("senses", len(data.senses)):
        word_probs = sample("word_probs", MaskedDirichlet(smoothing, data.vocabulary))

    with plate("uses", len(data.words)):
        sample("words", OneSense(data, shares[data.period], word_probs), obs=data.words)
