"""How many documents have each term at each time, and a sample of its uses."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from dwsi_ppl.discovery.lexicon import Lexicon
from dwsi_ppl.discovery.spool import GAP, REACH, Stretch

MOST_STEPS, MOST_ERAS = 240, 20
SAMPLED, PER_DOCUMENT = 300, 5  # documents of a term, and the most uses from one
OFFSETS = np.array([*range(-REACH, 0), *range(1, REACH + 1)])


class Calendar(NamedTuple):
    """Time in short steps, for dating, and in eras, for comparing."""

    starts: np.ndarray  # [steps]
    era: np.ndarray  # [steps]
    tokens: np.ndarray  # [steps]

    @classmethod
    def of(cls, times: np.ndarray, tokens: np.ndarray) -> "Calendar":
        """Eras are shorter where there is more text, but by the root, so that thin times count."""
        starts = np.unique(times)
        starts = starts[:: -(-len(starts) // MOST_STEPS)]
        tokens = np.bincount(starts.searchsorted(times, "right") - 1, tokens)
        mass = np.sqrt(tokens)
        eras = (MOST_ERAS * (mass.cumsum() - mass / 2) / mass.sum()).astype(int)
        return cls(starts, np.unique(eras, return_inverse=True)[1], tokens)

    @property
    def eras(self) -> int:
        return int(self.era[-1]) + 1

    def step(self, times: np.ndarray) -> np.ndarray:
        return self.starts.searchsorted(times, "right") - 1

    def by_era(self, by_step: np.ndarray) -> np.ndarray:
        return np.add.reduceat(by_step, self.era.searchsorted(range(self.eras)), axis=-1)


class Census(NamedTuple):
    documents: np.ndarray  # [terms, steps]
    uses: np.ndarray  # [terms, eras]
    all_documents: np.ndarray  # [steps]
    language: np.ndarray  # [eras, neighbours + 1]: the tokens of each


class Sample(NamedTuple):
    """Uses, in order of term, step and document."""

    term: np.ndarray
    step: np.ndarray
    document: np.ndarray
    contexts: np.ndarray  # [uses, OFFSETS]: neighbours

    def of(self, terms: np.ndarray) -> "Sample":
        ends = zip(
            self.term.searchsorted(terms), self.term.searchsorted(terms, "right"), strict=True
        )
        rows = np.concatenate([np.arange(*pair) for pair in ends])
        return Sample(*(field[rows] for field in self))


def count(stretches: Iterable[Stretch], lexicon: Lexicon, calendar: Calendar) -> Census:
    terms, steps = len(lexicon.terms), len(calendar.starts)
    shapes = (terms, steps), (terms, calendar.eras), steps, (calendar.eras, len(lexicon.vectors))
    census, latest = Census(*(np.zeros(shape, np.int64) for shape in shapes)), -1
    for ids, document, time in stretches:
        step = calendar.step(time)
        term, first, _ = lexicon.find(ids)
        once = np.unique(document[first] * terms + term, return_index=True)[1]
        np.add.at(census.documents.reshape(-1), term[once] * steps + step[first[once]], 1)
        np.add.at(census.uses.reshape(-1), term * calendar.eras + calendar.era[step[first]], 1)
        np.add.at(census.all_documents, step[np.diff(document, prepend=latest) > 0], 1)
        cells = calendar.era[step] * len(lexicon.vectors) + lexicon.neighbour[ids]
        np.add.at(census.language.reshape(-1), cells[ids != GAP], 1)
        latest = document[-1]
    return census


def sample(
    stretches: Iterable[Stretch], lexicon: Lexicon, calendar: Calendar, census: Census, seed: int
) -> Sample:
    """From as many documents as can be, and from each era alike."""
    documents, rng = calendar.by_era(census.documents), np.random.default_rng(seed)
    chances = _quotas(documents)[:, None] / documents.clip(1)
    from_each = (2 * SAMPLED / documents.sum(1).clip(1)).clip(1, PER_DOCUMENT)
    parts = []
    for ids, document, time in stretches:
        term, first, last = lexicon.find(ids)
        order = rng.permutation(len(term))
        pairs = (document[first] * len(documents) + term)[order]
        order, pairs = order[by_pair := pairs.argsort()], pairs[by_pair]
        pair = (begins := np.diff(pairs, prepend=-1) > 0).cumsum() - 1
        rank = np.arange(len(pair)) - np.flatnonzero(begins)[pair]
        term, first, last = term[order], first[order], last[order]
        step, luck = calendar.step(time[first]), rng.random((2, begins.sum()))[:, pair]
        kept = (luck[0] < chances[term, calendar.era[step]]) & (rank + luck[1] < from_each[term])
        places = np.where(OFFSETS < 0, first[kept, None], last[kept, None]) + OFFSETS
        contexts = lexicon.neighbour[ids[places]].astype(np.int16)
        parts.append(
            (term[kept].astype("i4"), step[kept].astype("i2"), document[first[kept]], contexts)
        )
    fields = [np.concatenate(own) for own in zip(*parts, strict=True)]
    parts.clear()
    order = np.lexsort(fields[2::-1])
    return Sample(*(field[order] for field in fields))


def _quotas(documents: np.ndarray) -> np.ndarray:
    """[terms]: the most documents to take from an era, for `SAMPLED` in all."""
    ranked = np.sort(documents, axis=1)
    left = SAMPLED - (ranked.cumsum(1) - ranked)
    return (left / np.arange(ranked.shape[1], 0, -1)).max(1)
