"""Joining the old and new spellings of a word, so that a reform or a better OCR is no change.

A long and common word needs the same neighbours as its successor. Edits that several such pairs
share, as th to t does, are regular, and they join short and rare words too.
"""

from collections import Counter
from collections.abc import Callable, Iterable

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from dwsi_ppl.discovery.census import Calendar
from dwsi_ppl.discovery.spool import TokenBatch
from dwsi_ppl.features import spellings

MOST_WORDS = 30_000
LONG, COMMON, ALIKE = 5, 20, 0.8  # letters, uses and likeness, for a pair to stand by itself
APART = 0.25  # It also has at most this share of its uses beside the other, in one document.
REGULAR = 3  # So many such pairs make an edit regular.
Batches = Callable[[], Iterable[TokenBatch]]


def pairs(words: pl.Series, counts: np.ndarray, batches: Batches, calendar: Calendar) -> np.ndarray:
    """[2, pairs]: the ids of old spellings, and of their successors. The commonest come first."""
    old, new, gave_way = _successions(words, counts, batches, calendar)
    if not len(old):
        return np.stack([old, new])
    likeness, together = _evidence(old, new, counts, batches)
    spelt = list(zip(words.gather(old), words.gather(new), strict=True))
    is_sure = np.array([len(was) >= LONG and spellings.ways(was, now) == 1 for was, now in spelt])
    is_sure &= gave_way & (counts[old] >= COMMON) & (likeness >= ALIKE) & (together <= APART)

    edits = [spellings.edits(*pair) for pair in spelt]
    shown = Counter(edit for pair in np.flatnonzero(is_sure) for edit in edits[pair])
    is_regular = np.array([all(shown[edit] >= REGULAR for edit in some) for some in edits])
    joined = np.flatnonzero(is_sure | (is_regular & (together <= 2 * APART)))
    joined = joined[np.lexsort((-likeness[joined], -counts[old[joined]]))]
    joined = joined[np.sort(np.unique(old[joined], return_index=True)[1])]  # One successor each.
    joined = joined[~np.isin(new[joined], old[joined])]
    return np.stack([old[joined], new[joined]])


def _successions(
    words: pl.Series, counts: np.ndarray, batches: Batches, calendar: Calendar
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The ids of words that went, and of lookalikes, and whether each gave way to the other."""
    common = np.argsort(-counts, kind="stable")[:MOST_WORDS]
    common = common[counts[common] >= spellings.FEWEST_USES]
    uses = np.zeros((len(words), calendar.eras), np.int32)
    for ids, _, time, _ in batches():
        cells = ids.astype(np.int64) * calendar.eras + calendar.era[calendar.step(time)]
        np.add.at(uses.reshape(-1), cells, np.int32(1))
    rates = spellings.Rates.of(uses[common], calendar.by_era(calendar.tokens))
    if not len(gone := np.flatnonzero(rates.went)):
        return gone, gone, gone > 0
    old, new = spellings.near(*(words.gather(ids).to_list() for ids in (common[gone], common)))
    return common[gone[old]], common[new], rates.gave_way(gone[old], new)


def _evidence(
    old: np.ndarray, new: np.ndarray, counts: np.ndarray, batches: Batches
) -> tuple[np.ndarray, np.ndarray]:
    """The likeness of each pair's neighbours, and the share of its uses that occur together."""
    size, together = len(counts), np.zeros(len(old))
    is_wanted, neighbours = np.isin(np.arange(size), [old, new]), csr_array((size, 2 * size))
    for ids, document, *_ in batches():
        at, document = np.flatnonzero(is_wanted[ids]), document - document[0]
        cells = np.tile(ids[at], 2), np.append(ids[at - 1], size + ids[at + 1])
        neighbours += csr_array((np.ones(2 * len(at)), cells), neighbours.shape)
        held = csr_array((np.ones(len(at)), (ids[at], document[at])), (size, document[-1] + 1))
        together += held[old].minimum(held[new]).sum(1)
    likeness = spellings.likeness(neighbours[old], neighbours[new], np.tile(counts, 2))
    return likeness, together / np.minimum(counts[old], counts[new])
