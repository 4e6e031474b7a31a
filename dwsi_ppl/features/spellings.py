"""The evidence that two words are spellings of one, as "intereft" and "interest" are.

They look alike, one gave way to the other, and they have the same neighbours.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.special import xlogy

FEWEST_USES = 10  # of each spelling
_SHORTEST, _LONG = 3, 8  # letters. Two long spellings may differ in two ways.
_MOST_EDITS = 4
_GONE = 5  # A spelling has gone when it is so many times rarer than it was.
_MATCHED = 3  # What one spelling lost and the other gained are within this factor.
_RARE = 20  # uses. A rarer neighbour counts little more than one of this frequency.


class Edit(NamedTuple):
    after: str  # the letter before it
    old: str
    new: str


def edits(old: str, new: str) -> set[Edit]:
    from rapidfuzz.distance import Levenshtein

    return {
        Edit(
            old[: step.src_pos][-1:],
            "" if step.tag == "insert" else old[step.src_pos],
            "" if step.tag == "delete" else new[step.dest_pos],
        )
        for step in Levenshtein.editops(old, new)
    }


def ways(old: str, new: str) -> int:
    """In how many ways they differ. An edit that recurs, as in "poffeffion", is one way."""
    return len({edit[1:] for edit in edits(old, new)})


def near(words: Sequence[str], among: Sequence[str]) -> np.ndarray:
    """[2, pairs]: the places of the words that look alike, in each list."""
    from rapidfuzz.distance import Levenshtein
    from rapidfuzz.process import extract

    pairs = []
    for place, word in enumerate(words):
        # Each further edit must repeat one, so it needs a letter that the word has twice.
        repeats = len(word) - len({*word})
        most = min(1 + (len(word) >= _LONG) + repeats, _MOST_EDITS, len(word) // 3 + 1)
        found = extract(word, among, scorer=Levenshtein.distance, score_cutoff=most, limit=None)
        for other, _, at in found:
            length = min(len(word), len(other))
            if (word + other).isalpha() and length >= _SHORTEST:
                pairs += [(place, at)] * (0 < ways(word, other) <= 1 + (length >= _LONG))
    return np.array(pairs, int).reshape(-1, 2).T


class Rates(NamedTuple):
    """Of some words, on each side of every cut in time. The arrays are [words, cuts]."""

    before: np.ndarray
    after: np.ndarray
    fall: np.ndarray  # The log likelihood of that cut, or -inf if the word did not go there.

    @classmethod
    def of(cls, uses: np.ndarray, tokens: np.ndarray) -> "Rates":
        """From the `uses` [words, times] among all `tokens` [times]."""
        counts, sizes = _sides(uses), _sides(tokens[None]).clip(1)
        before, after = rates = counts / sizes
        went = (before >= _GONE * after) & (np.minimum(counts[0], before * sizes[1]) >= FEWEST_USES)
        return cls(before, after, np.where(went, xlogy(counts, rates).sum(0), -np.inf))

    @property
    def went(self) -> np.ndarray:
        return np.isfinite(self.fall).any(1)

    def gave_way(self, old: np.ndarray, new: np.ndarray) -> np.ndarray:
        """For pairs of rows: whether the `old` word went, and the `new` gained about as much."""
        cut, rise = self.fall[old].argmax(1), self.after - self.before
        lost, gained = -rise[old, cut], rise[new, cut]
        return self.went[old] & (lost * _MATCHED > gained) & (gained * _MATCHED > lost)


def _sides(counts: np.ndarray) -> np.ndarray:
    until = counts.cumsum(1)
    return np.stack([until, until[:, -1:] - until])[..., :-1]


def likeness(one: csr_array, other: csr_array, frequencies: np.ndarray) -> np.ndarray:
    """Of counts [pairs, neighbours]: 2 p·q / (p·p + q·q), which is about 1 for the same word.

    No use is paired with itself, so a rare word is not judged unlike. Rare neighbours weigh more.
    """
    weights, sizes = (frequencies + _RARE) ** -0.5, [counts.sum(1) for counts in (one, other)]
    within = sum(
        (counts * counts - counts) @ weights / (size * (size - 2)).clip(1)
        for counts, size in zip((one, other), sizes, strict=True)
    )
    return 2 * ((one * other) @ weights) / (sizes[0] * sizes[1]).clip(1) / (within + 1e-12)
