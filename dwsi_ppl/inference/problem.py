"""`Problem`: one target's uses as arrays, which is all that inference knows of them."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum
from functools import cached_property
from typing import Any

import jax
import numpy as np
from scipy.sparse import csr_array

from dwsi_ppl.arrays import EMPTY, NO_LABEL, lengths, word_counts
from dwsi_ppl.inference.padding import (
    BLOCK,
    USUAL_PERIODS,
    USUAL_VOCABULARY,
    AnyArray,
    Shape,
    pad_rows,
    pad_to,
    round_up,
)
from dwsi_ppl.models import Data
from dwsi_ppl.models.data import word_code

MOST_WORDS = 65_536
PER_USE = "words", "present", "period", "encodings", "encoded", "labels", "covariates", "document"
LARGE = 4 * BLOCK  # A target with this many uses is searched a second time, for rare senses.


class Stream(IntEnum):
    """Each step of a fit has random numbers of its own, so that no step disturbs another."""

    GRADIENT_STEPS = 1
    WORD_DRAWS = 3
    SHARE_BOOTSTRAP = 4
    SHARE_MCMC = 5
    IMPORTANCE = 6
    NUTS = 7
    AFTER_THE_FIT = 8
    GIBBS = 9


@dataclass(frozen=True)
class Problem:
    """Every use has at least one word. Fields marked [uses] have a row for each."""

    name: str
    words: np.ndarray  # [uses, slots]: ids of the left words and then the right, nearest first
    period: np.ndarray  # [uses]
    time: np.ndarray  # [uses]
    vocabulary_size: int  # Frequent words have low ids.
    period_count: int
    senses_wanted: int | None = None  # How many senses the user asks for.
    vectors: np.ndarray | None = None  # [vocabulary, dimensions]
    encodings: np.ndarray | None = None  # [uses, features]: NaN for a use that was not encoded
    document: np.ndarray | None = None  # [uses]: equal for the uses of one document
    passage: np.ndarray | None = None  # [uses]: equal for neighbours in one document
    meanings: csr_array | None = None  # [uses, features], if a tree of them is to give the senses
    substitutes: csr_array | None = None  # [uses, words]: a second view for that tree
    broad_meanings: bool = False  # If so, both are the corpus model's, on a scale of its own.
    given_labels: np.ndarray | None = None  # [uses]: the sense that the user gave, or NO_LABEL
    covariates: Mapping[str, np.ndarray] = field(default_factory=dict)  # [uses] for each
    vocabulary: Sequence[str] = ()
    first_year: float = 0.0
    period_length: float = 1.0  # In years.
    parent: "Problem | None" = None  # The whole target, if these uses are a part of it or are new.

    def __len__(self) -> int:
        return len(self.words)

    @cached_property
    def shape(self) -> Shape:
        """Sizes climb in long steps: compiling costs seconds, and a small target milliseconds."""
        words = round_up(self.vocabulary_size, USUAL_VOCABULARY, 8)
        return Shape(BLOCK, words, round_up(self.period_count, USUAL_PERIODS, 2))

    @property
    def unpadded_shape(self) -> Shape:
        return Shape(len(self), self.vocabulary_size, self.period_count)

    @cached_property
    def word_counts(self) -> np.ndarray:
        return word_counts(self.words, self.vocabulary_size)

    @cached_property
    def lengths(self) -> np.ndarray:
        return lengths(self.words)

    @cached_property
    def labels(self) -> np.ndarray:
        """`given_labels`, but never None. So a correction needs no new program to be compiled."""
        return (
            np.full(len(self), NO_LABEL, np.int8)
            if self.given_labels is None
            else self.given_labels
        )

    @cached_property
    def farthest_word(self) -> int:
        """The greatest distance from the target at which any use has a word."""
        if self.parent:
            return self.parent.farthest_word
        filled = (self.words.max(0, initial=EMPTY) != EMPTY).reshape(2, -1).any(0)
        return int(np.flatnonzero(filled).max(initial=0)) + 1

    @cached_property
    def document_count(self) -> int:
        if self.parent:
            return self.parent.document_count
        return 1 if self.document is None else int(self.document.max()) + 1

    @cached_property
    def word_codes(self) -> np.ndarray:
        if self.parent:
            return self.parent.word_codes
        return np.array([*map(word_code, self.vocabulary)], np.uint32)

    def rng(self, seed: int, *stream: int) -> np.random.Generator:
        """Random numbers that depend on the seed and this target's name, and on no other target.

        `stream` is usually a chain's number and a `Stream`.
        """
        name = int.from_bytes(hashlib.sha256(self.name.encode()).digest()[:8])
        return np.random.default_rng([seed, name, len(stream), *stream])

    def jax_seed(self, seed: int, *stream: int) -> np.int32:
        return self.rng(seed, *stream).integers(2**31, dtype=np.int32)

    def take(self, uses: np.ndarray | slice) -> "Problem":
        """The chosen uses, with the vocabulary and word frequencies of the whole."""
        per_use = "words period time encodings document passage meanings substitutes given_labels"
        fields = {name: getattr(self, name) for name in per_use.split()}
        chosen = {name: rows[uses] for name, rows in fields.items() if rows is not None}
        covariates = {name: rows[uses] for name, rows in self.covariates.items()}
        return replace(self, **chosen, covariates=covariates, parent=self.parent or self)

    def head(self, uses: int) -> tuple["Problem", np.ndarray]:
        """The first uses as a target of their own, whose vocabulary is the words that they repeat.

        Also returns the ids that those words have here.
        """
        head = self.take(slice(uses))
        repeated = np.argsort(-head.word_counts, kind="stable")[:BLOCK]
        repeated = np.sort(repeated[: max((head.word_counts >= 2).sum(), 1)])
        new_ids = np.full(self.vocabulary_size + 1, EMPTY, np.int32)  # EMPTY indexes the last one.
        new_ids[repeated] = range(len(repeated))
        words = new_ids[head.words]
        alone = replace(head, words=words, vocabulary_size=len(repeated), vectors=None, parent=None)
        return alone, repeated

    def whitened(self, whitening: np.ndarray | None) -> "Problem":
        if whitening is None or self.encodings is None:
            return self
        return replace(self, encodings=self.encodings @ whitening)

    def data(self, shape: Shape, senses: AnyArray, uses: slice = slice(None)) -> Data:
        """Some of the uses, padded to `shape`, as a model takes them. `senses` is their mask."""
        words = pad_rows(self.words[uses], shape.uses, EMPTY)
        distance = np.arange(words.shape[1]) % (words.shape[1] // 2) + 1
        fields = {
            "words": words.clip(0),
            "present": words != EMPTY,
            "period": pad_rows(self.period[uses], shape.uses).astype(np.int32),
            "labels": pad_rows(self.labels[uses], shape.uses, NO_LABEL),
            "distance": distance.astype(np.int32),
            "senses": senses,
            "vocabulary": np.arange(shape.vocabulary) < self.vocabulary_size,
            "periods": np.arange(shape.periods) < self.period_count,
            "frequency": pad_rows(_rates((self.parent or self).word_counts), shape.vocabulary),
            "years": np.float32(self.first_year + self.period_length * np.arange(shape.periods)),
            "period_length": np.float32(self.period_length),
        }
        if self.vectors is not None:
            fields["vectors"] = pad_rows(self.vectors, shape.vocabulary)
        if self.encodings is not None:
            fields["encodings"] = pad_rows(np.nan_to_num(self.encodings[uses]), shape.uses)
            fields["encoded"] = pad_rows(np.isfinite(self.encodings[uses, 0]), shape.uses)
        return Data(**fields)

    def extras(self, shape: Shape, uses: slice = slice(None)) -> dict[str, Any]:
        """The fields of `Data` that few models read. A spare document stands for any new one."""
        document = np.zeros(len(self)) if self.document is None else self.document
        documents = round_up(self.document_count + 1, 16, 2)
        return {
            "covariates": {n: pad_rows(v[uses], shape.uses) for n, v in self.covariates.items()},
            "document": pad_rows(document[uses], shape.uses).astype(np.int32),
            "documents": np.arange(documents) < self.document_count,
            "word_codes": pad_rows(self.word_codes, shape.vocabulary),
        }

    def period_frequency(self, shape: Shape) -> AnyArray:
        rates = (self.parent or self)._period_rates
        return pad_to(rates, (shape.periods, shape.vocabulary))

    @cached_property
    def _period_rates(self) -> np.ndarray:
        counts = np.zeros((self.period_count, self.vocabulary_size))
        np.add.at(counts, (self.period[:, None], self.words), self.words != EMPTY)
        return _rates(counts)


def map_uses(function: Callable[[Any], Any], data: Data) -> Data:
    """Apply `function` to each field of `data` whose first axis is the uses."""
    return data._replace(**jax.tree.map(function, {name: getattr(data, name) for name in PER_USE}))


def _rates(counts: np.ndarray) -> np.ndarray:
    return (counts / counts.sum(-1, keepdims=True).clip(1)).astype(np.float32)
