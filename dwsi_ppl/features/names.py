"""Which of a language model's substitutes may name a sense."""

import re
from collections.abc import Collection, Sequence

from dwsi_ppl.arrays import shared_start
from dwsi_ppl.features import lemmas
from dwsi_ppl.features.segmentation import UNSPACED

_LONGEST_PIECE = 5  # A longer token is nearly always a word.
_IDEOGRAPHS = "\u2e80"  # From here on, one character is a syllable or a word.


def unfit(words: Sequence[str], forms: Collection[str], stop_words: Collection[str]) -> set[str]:
    """Stop words, stray letters, and the relatives of the target's `forms`."""
    empty = {word for word in words if word in stop_words or len(word.encode()) < 3}
    return empty | {*relatives(words, forms)}


def pieces_or_foreign(words: Sequence[str], texts: Sequence[str], language: str) -> set[str]:
    """The short or foreign `words` that the texts never have. A multilingual model offers many."""
    text = " ".join(texts).lower()
    unseen = {*words} - {*re.findall(r"\w+", text)}
    if 2 * len(re.findall(UNSPACED, text)) > len(text):  # These languages have no dictionary.
        return {word for word in unseen if not re.match(UNSPACED, word)}
    short = {word for word in unseen if len(word) <= _LONGEST_PIECE and word < _IDEOGRAPHS}
    return short | lemmas.foreign(unseen, language)


def relatives(words: Collection[str], forms: Collection[str]) -> list[str]:
    """The `words` that look like the target's `forms`: inflections, derivations and pieces."""

    def are_akin(word: str, form: str) -> bool:
        shorter, longer = sorted((word, form), key=len)
        shares_a_stem = shared_start(word, form) >= max(3, 0.7 * len(shorter))
        return word == form or shares_a_stem or (len(shorter) > 3 and shorter in longer)

    return [word for word in words if any(are_akin(word, form) for form in forms)]
