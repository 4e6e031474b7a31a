"""NEO (Emms & Jayapal 2016): senses keep their words, and each period has its own shares."""

from numpyro import plate, sample

from dwsi_ppl.models import Data, MaskedDirichlet, OneSense

SHARE_SMOOTHING = 1.0
WORD_SMOOTHING = 1.0


def model(data: Data) -> None:
    with plate("periods", len(data.periods)):
        shares = sample("shares", MaskedDirichlet(SHARE_SMOOTHING, data.senses))
    with plate("senses", len(data.senses)):
        word_probs = sample("word_probs", MaskedDirichlet(WORD_SMOOTHING, data.vocabulary))

    with plate("uses", len(data.words)):
        sample("words", OneSense(data, shares[data.period], word_probs), obs=data.words)
