"""Naming induced senses with a dictionary's expansions."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import polars as pl

from dwsi_ppl.acronyms.dictionary import headword, read_dictionary
from dwsi_ppl.acronyms.embedding import unit
from dwsi_ppl.acronyms.examples import Example
from dwsi_ppl.acronyms.plain_text import definition
from dwsi_ppl.acronyms.words import stems
from dwsi_ppl.features.encoder import Encoder

__all__ = ["headword", "name_senses", "read_dictionary"]

_SAMPLE = 200  # uses per sense
_DEFINING = 0.05  # the share of a sense's uses that settles its name by defining it
_STRAY = 0.02  # a word in a smaller share of a sense's uses is there by chance
# Chosen on SciAD's training part, by withholding each sense's own expansion.
_LEAST_ON_WORDS, _LEAST_WITH_ENCODER = 0.03, 0.17
_RIVALRY = 0.4  # a sense needs this much of the best fit that any sense has to the expansion


def name_senses(
    expansions: Sequence[str],
    uses: pl.DataFrame,
    probabilities: np.ndarray,
    encoder: Encoder | None,
) -> list[str | None]:
    """Each sense's expansion, or None where none fits. Several senses may share one.

    Args:
        expansions: The dictionary's entry for the target.
        uses: Columns `left word right`.
        probabilities: [uses, senses].
        encoder: Without one, only shared words count.
    """
    if not expansions:
        return [None] * probabilities.shape[1]
    samples = [_sample(uses, probabilities, sense) for sense in range(probabilities.shape[1])]
    fits = np.array([_fits(expansions, sample, encoder) for sample in samples])
    least = np.maximum(_LEAST_WITH_ENCODER if encoder else _LEAST_ON_WORDS, _RIVALRY * fits.max(0))
    names: list[str | None] = []
    for sample, fit in zip(samples, fits, strict=True):
        best = fit.argmax()
        if defined := _defined(expansions, sample):
            names.append(defined if defined in expansions else None)
        else:
            names.append(expansions[best] if fit[best] >= least[best] else None)
    return names


def _sample(uses: pl.DataFrame, probabilities: np.ndarray, sense: int) -> list[Example]:
    """Uses spread evenly over those whose likeliest sense this is."""
    rows = np.flatnonzero(probabilities.argmax(1) == sense)
    rows = rows[np.linspace(0, len(rows) - 1, min(len(rows), _SAMPLE)).astype(int)]
    texts = uses.select("left", "word", "right")[rows].fill_null("").rows()
    return [Example("", word, left, word, right) for left, word, right in texts]


def _defined(expansions: Sequence[str], sample: list[Example]) -> str | None:
    """The long form that most of the sense's own definitions give, listed or not."""
    found = (definition(use.word, use.left, use.right, expansions) for use in sample)
    votes = Counter(form if form in expansions else form.lower() for form in filter(None, found))
    for form, count in votes.most_common(1):
        if count >= _DEFINING * len(sample) and count > votes.total() / 2:
            return form
    return None


def _fits(expansions: Sequence[str], sample: list[Example], encoder: Encoder | None) -> np.ndarray:
    if not sample:
        return np.zeros(len(expansions))
    seen = Counter(stem for text in stems([use.context for use in sample]) for stem in set(text))
    shares = [np.array([seen[s] for s in own] or [0]) / len(sample) for own in stems(expansions)]
    # Close to a geometric mean: one common word, such as "network", does not carry an expansion.
    fits = np.array([np.mean((share * (share >= _STRAY)) ** 0.125) ** 4 for share in shares])
    if encoder is None:
        return fits
    # Every context holds the acronym, which favours whichever expansion it is best known for.
    acronym = encoder.encode([Counter(use.word for use in sample).most_common(1)[0][0]])
    contexts, meanings = (
        unit(vectors - vectors @ acronym.T * acronym / 2)
        for vectors in map(encoder.encode, ([use.text for use in sample], expansions))
    )
    return fits + meanings @ contexts.mean(0)
