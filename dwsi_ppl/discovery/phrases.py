"""Fixed phrases: runs of two or three words that are seldom met apart."""

from typing import NamedTuple

import numpy as np
import polars as pl

from dwsi_ppl.discovery.spool import GAP
from dwsi_ppl.features.tokens import LETTER

MOST_PHRASES = 3000
COHESION = 0.25  # a phrase's uses, as a part of the geometric mean of its content words'
WITHIN = 0.8  # a pair with this part of its uses in one triple is no phrase of its own
_BITS = 21  # of a word's id in a key
_LAST = (1 << _BITS) - 1


class Phrases(NamedTuple):
    keys: np.ndarray  # sorted; a pair has a gap for its third word

    def names(self, words: pl.Series) -> list[str]:
        return [" ".join(words.gather(ids)).strip() for ids in _parts(self.keys).T]

    def find(self, ids: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each use's phrase, and its first and last token."""
        first = np.flatnonzero(np.isin(ids, _parts(self.keys)[0], kind="table"))
        found = []
        for size in 2, 3:
            keys = _keys(ids, first, size)
            hits = np.isin(keys, self.keys) & (ids[first + size - 1] != GAP)
            found.append([self.keys.searchsorted(keys[hits]), first[hits], first[hits] + size - 1])
        phrase, first, last = np.hstack(found)
        return phrase, first, last


def learn(
    sample: list[np.ndarray], words: pl.Series, is_content: np.ndarray, fewest: int
) -> Phrases:
    ids = np.concatenate([*sample, [GAP] * 2])
    counts = np.bincount(ids, minlength=len(words))
    is_common = (counts >= fewest) & (np.arange(len(words)) < _LAST)
    is_end, is_inner = is_common & is_content, is_common & words.str.contains(LETTER).to_numpy()
    first = np.flatnonzero(is_end[ids])
    found = []
    for size in 2, 3:
        starts = first[is_inner[ids[first + 1]] & is_end[ids[first + size - 1]]]
        keys, uses = np.unique(_keys(ids, starts, size), return_counts=True)
        keys, uses = keys[uses >= fewest], uses[uses >= fewest]
        parts = _parts(keys)
        usual = np.exp(np.log(counts[parts].clip(1)).mean(0, where=is_content[parts]))
        is_fixed = (uses >= COHESION * usual) & (parts[0] != parts[size - 1])
        found.append(dict(zip(keys[is_fixed].tolist(), uses[is_fixed].tolist(), strict=True)))
    pairs, triples = found
    for key, count in triples.items():
        for pair in key & ~_LAST, (key << _BITS) & ((1 << 3 * _BITS) - 1):
            if count >= WITHIN * pairs.get(pair, np.inf):
                del pairs[pair]
    every = pairs | triples
    return Phrases(
        np.sort(np.array(sorted(every, key=lambda k: -every[k])[:MOST_PHRASES], np.int64))
    )


def forms(term: str) -> list[str]:
    """How a term may be written."""
    return list(dict.fromkeys([term, term.replace(" ", "-")]))


def _keys(ids: np.ndarray, first: np.ndarray, size: int) -> np.ndarray:
    shifted = (
        ids[first + n].clip(max=_LAST).astype(np.int64) << (2 - n) * _BITS for n in range(size)
    )
    return sum(shifted, np.zeros(len(first), np.int64))


def _parts(keys: np.ndarray) -> np.ndarray:
    return np.stack([keys >> shift * _BITS & _LAST for shift in (2, 1, 0)])
