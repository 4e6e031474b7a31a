"""One target's arrays, and the padded shape in which they are fitted."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from dwsi_ppl.arrays import EMPTY, lengths, word_counts
from dwsi_ppl.models import Data

Numbers = Any  # a NumPy array on the host, and a JAX array inside a program
MOST_WORDS = 65_536
BLOCK = 4096  # the most uses that a program sees at once
LARGE = 4 * BLOCK  # uses, from which a target gets a second look
USUAL_PERIODS = 80


class Controls(NamedTuple):
    """The settings that all targets of a run share."""

    seed: int = 0
    restarts: int = 4
    max_senses: int = 16
    max_steps: int = 5000
    granularity: float = 1.0


class Shape(NamedTuple):
    """Padded sizes. They climb in long steps, since each new shape must be compiled."""

    uses: int
    vocabulary: int
    periods: int


@dataclass(frozen=True)
class Problem:
    name: str
    words: np.ndarray  # [uses, slots]: left then right, nearest first; frequent words have low ids
    period: np.ndarray  # [uses]
    time: np.ndarray  # [uses]
    vocabulary_size: int
    period_count: int
    senses: int | None = None  # how many are asked for
    vectors: np.ndarray | None = None  # [vocabulary, dimensions]
    encodings: np.ndarray | None = None  # [uses, features], NaN where not encoded
    passage: np.ndarray | None = None  # [uses]: equal for neighbours in one document
    document: np.ndarray | None = None  # [uses]: equal for the uses of one document
    substitutes: csr_array | None = None  # [uses, words], if they are to tell the senses apart
    broad_substitutes: bool = False  # a small model's, which even unrelated senses share
    labels: np.ndarray | None = None  # [uses]: the sense that is observed, or -1
    start: np.ndarray | None = None  # [uses, chains]: in place of a search; -1 beyond a block
    anchored: np.ndarray | None = None  # [uses]: fitted as if their first start were observed
    origin: "Problem | None" = None  # the fitted whole, if these uses are a part of it or new

    def __len__(self) -> int:
        return len(self.words)

    @cached_property
    def shape(self) -> Shape:
        size = round_up(max(min(len(self), BLOCK), self.vocabulary_size), 1024, 8)
        return Shape(min(size, BLOCK), size, round_up(self.period_count, USUAL_PERIODS, 2))

    @cached_property
    def counts(self) -> np.ndarray:
        return word_counts(self.words, self.vocabulary_size)

    @cached_property
    def lengths(self) -> np.ndarray:
        return lengths(self.words)

    @cached_property
    def observed(self) -> np.ndarray:
        """Programs always take labels, so that a correction compiles nothing new."""
        return np.full(len(self), -1, np.int8) if self.labels is None else self.labels

    @cached_property
    def reach(self) -> int:
        """The greatest distance at which any use has a word."""
        if self.origin:
            return self.origin.reach
        filled = (self.words.max(0, initial=EMPTY) != EMPTY).reshape(2, -1).any(0)
        return int(np.flatnonzero(filled).max(initial=0)) + 1

    @cached_property
    def growth(self) -> np.ndarray:
        """For each block of uses, the part of the vocabulary that is seen twice by its end."""
        seen, repeated = np.zeros(self.vocabulary_size, int), []
        for first in range(0, len(self), BLOCK):
            words = self.words[first : first + BLOCK]
            seen += np.bincount(words[words != EMPTY], minlength=len(seen))
            repeated.append(max((seen > 1).sum(), 1))
        return np.array(repeated, np.float32) / np.float32(repeated[-1])

    def rng(self, seed: int, *purpose: int) -> np.random.Generator:
        """Randomness that depends on the seed and the target, never on its companions."""
        name = int.from_bytes(hashlib.sha256(self.name.encode()).digest()[:8])
        return np.random.default_rng([seed, name, len(purpose), *purpose])

    @cached_property
    def digests(self) -> np.ndarray:
        """A number for each use, equal where the words are."""
        digests = np.zeros(len(self), np.uint64)
        for slot in self.words.T[::-1]:
            digests += slot.astype(np.uint64)
            digests *= np.uint64(0x9E3779B97F4A7C15)
        return digests

    def shuffling(self, seed: int) -> np.ndarray:
        """A random order of the uses that ignores the order in which they came.

        A passage stays together, and so in one minibatch: its uses share words, and would vouch
        for each other.
        """
        order = self.rng(seed).permutation(np.argsort(self.digests + self.time.astype("u8")))
        if self.passage is None:
            return order
        _, passage = np.unique(self.passage[order], return_inverse=True)
        places = np.random.default_rng(seed).permutation(len(order))
        firsts = np.unique(passage, return_index=True)[1]
        return order[np.argsort(places[firsts][passage], kind="stable")]

    def take(self, uses: np.ndarray | slice) -> "Problem":
        names = "words", "period", "time", "encodings", "passage", "document", "substitutes"
        fields = {name: getattr(self, name) for name in (*names, "labels", "start", "anchored")}
        taken = {name: _rows(rows, uses) for name, rows in fields.items() if rows is not None}
        return replace(self, **taken, origin=self.origin or self)

    def first(self, uses: int) -> tuple["Problem", np.ndarray]:
        """So many uses as a target of their own, and the former ids of the words they repeat."""
        first = self.take(slice(uses))
        common = np.argsort(-first.counts, kind="stable")[:BLOCK]
        common = np.sort(common[: max((first.counts >= 2).sum(), 1)])
        ids = np.full(self.vocabulary_size + 1, EMPTY, np.int32)  # the last serves EMPTY itself
        ids[common] = range(len(common))
        alone = replace(first, vocabulary_size=len(common), vectors=None, origin=None)
        return replace(alone, words=ids[first.words]), common

    def whitened(self, whitening: np.ndarray | None) -> "Problem":
        if whitening is None or self.encodings is None:
            return self
        return replace(self, encodings=self.encodings @ whitening)

    def data(self, shape: Shape, senses: Numbers, uses: slice = slice(None)) -> Data:
        """Some of the uses, in the padded form that models take."""
        words = pad(self.words[uses], shape.uses, EMPTY)
        distance = np.arange(words.shape[1]) % (words.shape[1] // 2) + 1
        fields = {
            "words": words.clip(0),
            "present": words != EMPTY,
            "period": pad(self.period[uses], shape.uses).astype(np.int32),
            "labels": pad(self.observed[uses], shape.uses, -1),
            "distance": distance.astype(np.int32),
            "senses": senses,
            "vocabulary": np.arange(shape.vocabulary) < self.vocabulary_size,
            "periods": np.arange(shape.periods) < self.period_count,
            "frequency": self.frequency(shape),
        }
        if self.vectors is not None:
            fields["vectors"] = pad(self.vectors, shape.vocabulary)
        if self.encodings is not None:
            fields["encodings"] = pad(np.nan_to_num(self.encodings[uses]), shape.uses)
            fields["encoded"] = pad(np.isfinite(self.encodings[uses, 0]), shape.uses)
        return Data(**fields)

    def by_period(self, shape: Shape, senses: Numbers) -> Data:
        """One blank use in each period, with a word in every slot."""
        data = self.data(shape._replace(uses=shape.periods), senses, slice(0))
        period: Numbers = np.arange(shape.periods, dtype=np.int32)
        return data._replace(period=period, present=~data.present)

    def frequency(self, shape: Shape) -> Numbers:
        return pad(_proportions((self.origin or self).counts), shape.vocabulary)

    def period_frequency(self, shape: Shape) -> Numbers:
        counts, whole = np.zeros((shape.periods, shape.vocabulary)), self.origin or self
        np.add.at(counts, (whole.period[:, None], whole.words), whole.words != EMPTY)
        return _proportions(counts)


_PER_USE = ("words", "present", "period", "encodings", "encoded", "labels")


def map_uses(function: Callable[[Any], Any], data: Data) -> Data:
    """Apply `function` to each field whose first axis is the uses."""
    fields = {name: getattr(data, name) for name in _PER_USE}
    return data._replace(**{name: function(v) for name, v in fields.items() if v is not None})


def sense_mask(senses: int) -> np.ndarray:
    return np.arange(round_up(senses, 4, 2)) < senses


def padded_shares(shares: np.ndarray, shape: Shape, senses: np.ndarray) -> np.ndarray:
    every_period = shares.take(np.arange(shape.periods), 0, mode="clip")
    return padded_to(every_period, (shape.periods, len(senses)))


def round_up(size: int, smallest: int, factor: int) -> int:
    return smallest if size <= smallest else round_up(size, smallest * factor, factor)


def pad(array: np.ndarray, length: int, fill: int = 0) -> np.ndarray:
    padded = np.full((length, *array.shape[1:]), fill, array.dtype)
    padded[: len(array)] = array
    return padded


def padded_to(array: np.ndarray, shape: Sequence[int]) -> np.ndarray:
    """With zeros, as float32."""
    padded = np.zeros(shape, np.float32)
    padded[tuple(map(slice, array.shape))] = array
    return padded


def _rows(table: Any, uses: np.ndarray | slice) -> Any:
    """`take` is quicker than indexing, for short rows."""
    if isinstance(table, np.ndarray) and isinstance(uses, np.ndarray) and uses.dtype != bool:
        return table.take(uses, 0)
    return table[uses]


def _proportions(counts: np.ndarray) -> np.ndarray:
    return (counts / counts.sum(-1, keepdims=True).clip(1)).astype(np.float32)
