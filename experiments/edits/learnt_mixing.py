"""The HDP, with hyperpriors on both of its concentrations."""

from numpyro import plate, sample
from numpyro.distributions import Beta, Gamma

from dwsi_ppl.models import Data, MaskedDirichlet, MixedSenses, stick_breaking


def model(data: Data) -> None:
    new_sense, mixing = sample("new_sense", Gamma(2.0, 2.0)), sample("mixing", Gamma(2.0, 2.0))
    with plate("senses", len(data.senses)):
        sticks = sample("sticks", Beta(1.0, new_sense))
        word_probs = sample("word_probs", MaskedDirichlet(0.5, data.vocabulary))
    shares = stick_breaking(sticks, data.senses)

    with plate("uses", len(data.words)):
        proportions = sample("proportions", MaskedDirichlet(mixing * shares, data.senses))
        sample("words", MixedSenses(data, proportions, word_probs), obs=data.words)
