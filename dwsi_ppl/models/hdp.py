"""The hierarchical Dirichlet process (Teh et al. 2006), truncated at `--max-senses`.

Time plays no part in the story. A period's shares are read afterwards from its uses.
"""

from numpyro import plate, sample
from numpyro.distributions import Beta

from dwsi_ppl.models import Data, MaskedDirichlet, MixedSenses, stick_breaking

NEW_SENSE = 1.0  # gamma: larger values expect more senses
MIXING = 1.0  # alpha: larger values mix more senses within one use
WORD_SMOOTHING = 0.5  # eta: larger values spread a sense over more words


def model(data: Data) -> None:
    with plate("senses", len(data.senses)):
        sticks = sample("sticks", Beta(1.0, NEW_SENSE))
        word_probs = sample("word_probs", MaskedDirichlet(WORD_SMOOTHING, data.vocabulary))
    shares = stick_breaking(sticks, data.senses)

    with plate("uses", len(data.words)):
        proportions = sample("proportions", MaskedDirichlet(MIXING * shares, data.senses))
        sample("words", MixedSenses(data, proportions, word_probs), obs=data.words)
