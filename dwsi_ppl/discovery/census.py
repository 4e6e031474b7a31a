"""How many documents have each term at each time, and a stratified sample of its uses."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from dwsi_ppl.discovery.lexicon import Lexicon
from dwsi_ppl.discovery.spool import GAP, MOST_GENRES, REACH, TokenBatch

MOST_STEPS, MOST_ERAS = 240, 20
SAMPLED = 300  # the documents of a term
PER_DOCUMENT = 5  # the most uses from one. A term in many documents gives fewer.
OFFSETS = np.array([*range(-REACH, 0), *range(1, REACH + 1)])


class Calendar(NamedTuple):
    """Time in short steps, for dating, and in eras, for comparing."""

    starts: np.ndarray  # [steps]: the first time of each
    era: np.ndarray  # [steps]
    tokens: np.ndarray  # [steps]

    @classmethod
    def of(cls, times: np.ndarray, tokens: np.ndarray) -> "Calendar":
        """Eras have equal totals of √tokens, so that times with little text still count."""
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
    genres: np.ndarray  # [genres, steps]: all documents
    language: np.ndarray  # [eras, neighbours + 1]: the tokens of each

    @property
    def all_documents(self) -> np.ndarray:
        return self.genres.sum(0)

    @property
    def has_genres(self) -> bool:
        return bool(np.count_nonzero(self.genres.sum(1)) > 1)


class UseSample(NamedTuple):
    """Uses, in order of term, step and document."""

    term: np.ndarray
    step: np.ndarray
    document: np.ndarray
    genre: np.ndarray
    contexts: np.ndarray  # [uses, OFFSETS]: the ids of the neighbours

    def rows(self, term: int) -> np.ndarray:
        return np.arange(*self.term.searchsorted(np.array([term, term + 1], self.term.dtype)))

    def of(self, terms: np.ndarray) -> "UseSample":
        rows = np.concatenate([self.rows(term) for term in terms])
        return UseSample(*(field[rows] for field in self))


def count(batches: Iterable[TokenBatch], lexicon: Lexicon, calendar: Calendar) -> Census:
    terms, steps = len(lexicon.terms), len(calendar.starts)
    shapes = [(terms, steps), (terms, calendar.eras), (MOST_GENRES + 1, steps)]
    shapes.append((calendar.eras, len(lexicon.vectors)))
    census, latest = Census(*(np.zeros(shape, np.int64) for shape in shapes)), -1
    for ids, document, time, genre in batches:
        step = calendar.step(time)
        term, first, _ = lexicon.find(ids)
        # `once` holds the first use of each term in each document.
        once = np.unique(document[first] * terms + term, return_index=True)[1]
        np.add.at(census.documents.reshape(-1), term[once] * steps + step[first[once]], 1)
        np.add.at(census.uses.reshape(-1), term * calendar.eras + calendar.era[step[first]], 1)
        begins = np.diff(document, prepend=latest) > 0
        np.add.at(census.genres, (genre[begins], step[begins]), 1)
        cells = calendar.era[step] * len(lexicon.vectors) + lexicon.neighbour[ids]
        np.add.at(census.language.reshape(-1), cells[ids != GAP], 1)
        latest = document[-1]
    return census


def sample(
    batches: Iterable[TokenBatch], lexicon: Lexicon, calendar: Calendar, census: Census, seed: int
) -> UseSample:
    """Sample uses from as many documents as possible, and equally from each era."""
    documents, rng = calendar.by_era(census.documents), np.random.default_rng(seed)
    chances = _quotas(documents)[:, None] / documents.clip(1)
    from_each = (2 * SAMPLED / documents.sum(1).clip(1)).clip(1, PER_DOCUMENT)
    parts = []
    for ids, document, time, genre in batches:
        term, first, last = lexicon.find(ids)
        # Group the uses by document and term, and rank those of each group at random.
        order = rng.permutation(len(term))
        keys = (document[first] * len(documents) + term)[order]
        by_key = keys.argsort()
        order, begins = order[by_key], np.diff(keys[by_key], prepend=-1) > 0
        group = begins.cumsum() - 1
        rank = np.arange(len(group)) - np.flatnonzero(begins)[group]
        term, first, last = term[order], first[order], last[order]
        # One draw decides whether a group is kept, and another rounds its number of uses.
        step, draws = calendar.step(time[first]), rng.random((2, begins.sum()))[:, group]
        kept = (draws[0] < chances[term, calendar.era[step]]) & (rank + draws[1] < from_each[term])
        places = np.where(OFFSETS < 0, first[kept, None], last[kept, None]) + OFFSETS
        contexts = lexicon.neighbour[ids[places]].astype(np.int16)
        of_text = document[first[kept]], genre[first[kept]]
        parts.append((term[kept].astype("i4"), step[kept].astype("i2"), *of_text, contexts))
    fields = [np.concatenate(field) for field in zip(*parts, strict=True)]
    parts.clear()
    order = np.lexsort(fields[2::-1])
    return UseSample(*(field[order] for field in fields))


def _quotas(documents: np.ndarray) -> np.ndarray:
    """[terms]: the most documents to take from an era, for `SAMPLED` in all."""
    ranked = np.sort(documents, axis=1)
    left = SAMPLED - (ranked.cumsum(1) - ranked)
    return (left / np.arange(ranked.shape[1], 0, -1)).max(1)
