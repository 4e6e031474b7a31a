"""Which words are old and new spellings of one word, as "intereft" and "interest" are."""

from collections.abc import Sequence

import numpy as np

_SHORTEST = 3  # letters
_LONG = 8  # From this length, two spellings may differ in two ways.
_MOST_EDITS = 4
GONE = 5  # A spelling has gone when it is so many times rarer than it was.
MATCHED = 3  # What one spelling lost and the other gained are within this factor.


def near(words: Sequence[str], among: Sequence[str]) -> list[tuple[int, int]]:
    """The pairs of places of words that differ in one way, or in two if they are long.

    An edit that recurs, as f for s does in "poffeffion", is one way.
    """
    from rapidfuzz.distance import Levenshtein
    from rapidfuzz.process import extract

    def differ_little(one: str, other: str) -> bool:
        ways = {
            (one[at] * (kind != "insert"), other[to] * (kind != "delete"))
            for kind, at, to in Levenshtein.editops(one + " ", other + " ").as_list()
        }
        length = min(len(one), len(other))
        is_word = (one + other).isalpha() and length >= _SHORTEST
        return is_word and 0 < len(ways) <= 1 + (length >= _LONG)

    return [
        (place, found)
        for place, word in enumerate(words)
        for other, _, found in extract(
            word,
            among,
            scorer=Levenshtein.distance,
            score_cutoff=min(_MOST_EDITS, len(word) // 2),
            limit=None,
        )
        if differ_little(word, other)
    ]


def gave_way(before: np.ndarray, after: np.ndarray, gained: np.ndarray | float) -> np.ndarray:
    """Whether a word with these two rates went, and left about as much as another one `gained`."""
    lost = before - after
    return (before >= GONE * after) & (lost * MATCHED > gained) & (gained * MATCHED > lost)
