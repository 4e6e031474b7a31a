"""Collocations: runs of two or three words that are seldom met apart.

    cohesion = the phrase's uses / the geometric mean of its content words' uses

For two words, this is the cosine (Ochiai) coefficient of association.
"""

import re
from collections.abc import Mapping
from itertools import product
from typing import NamedTuple

import numpy as np
import polars as pl

from dwsi_ppl.discovery.spool import GAP
from dwsi_ppl.features.segmentation import UNSPACED
from dwsi_ppl.features.tokens import LETTER

MOST_PHRASES = 3000
COHESION = 0.25  # the least that a phrase has
WITHIN = 0.8  # A pair with this share of its uses in one triple is not a separate phrase.
_LAST_ID = 2_000_000  # Three ids up to this fit into one 64-bit key.
_KEY_SHAPE = (_LAST_ID + 1,) * 3


class Phrases(NamedTuple):
    keys: np.ndarray  # They are sorted. A pair has a gap for its third word.

    def names(self, words: pl.Series) -> list[str]:
        return [" ".join(words.gather(ids)).strip() for ids in _ids(self.keys).T]

    def find(self, ids: np.ndarray) -> np.ndarray:
        """[3, uses]: each use's phrase, first token and last token."""
        first = np.flatnonzero(np.isin(ids, _ids(self.keys)[0], kind="table"))
        found = []
        for size in 2, 3:
            keys = _keys(*(ids[first + n] for n in range(size)))
            hits = np.isin(keys, self.keys) & (ids[first + size - 1] != GAP)
            found.append([self.keys.searchsorted(keys[hits]), first[hits], first[hits] + size - 1])
        return np.hstack(found)


def learn(
    sample: list[np.ndarray], words: pl.Series, is_content: np.ndarray, fewest: int
) -> Phrases:
    """The commonest phrases that have `fewest` uses, and begin and end with a content word."""
    ids = np.concatenate([*sample, [GAP] * 2])
    counts = np.bincount(ids, minlength=len(words))
    is_common = (counts >= fewest) & (np.arange(len(words)) < _LAST_ID)
    is_end, is_inner = is_common & is_content, is_common & words.str.contains(LETTER).to_numpy()
    first = np.flatnonzero(is_end[ids])
    found = []
    for size in 2, 3:
        starts = first[is_inner[ids[first + 1]] & is_end[ids[first + size - 1]]]
        keys, uses = np.unique(_keys(*(ids[starts + n] for n in range(size))), return_counts=True)
        keys, uses = keys[uses >= fewest], uses[uses >= fewest]
        parts = _ids(keys)
        usual = np.exp(np.log(counts[parts].clip(1)).mean(0, where=is_content[parts]))
        is_fixed = (uses >= COHESION * usual) & (parts[0] != parts[size - 1])
        found.append(dict(zip(keys[is_fixed].tolist(), uses[is_fixed].tolist(), strict=True)))
    pairs, triples = found
    for key, count in triples.items():
        one, two, three = _ids(key)
        for pair in _keys(one, two), _keys(two, three):
            if count >= WITHIN * pairs.get(pair, np.inf):
                del pairs[pair]
    phrases = pairs | triples
    commonest = sorted(phrases, key=lambda key: -phrases[key])[:MOST_PHRASES]
    return Phrases(np.array(sorted(commonest), np.int64))


def forms(term: str, spellings: Mapping[str, str]) -> list[str]:
    """The ways in which a term may be written, given the successor of each old spelling."""
    choices = ([w, *(old for old, new in spellings.items() if new == w)] for w in term.split(" "))
    written = (gap.join(words) for words in product(*choices) for gap in " -")
    unspaced = [term.replace(" ", "")] if re.search(UNSPACED, term) else []
    return list(dict.fromkeys([*written, *unspaced]))


def _keys(first: np.ndarray, second: np.ndarray, third: np.ndarray | int = GAP) -> np.ndarray:
    return np.ravel_multi_index((first, second, third), _KEY_SHAPE, mode="clip")


def _ids(keys: np.ndarray) -> np.ndarray:
    return np.array(np.unravel_index(keys, _KEY_SHAPE))
