"""Smoothing over a nearest-neighbour graph of texts, which reads no label.

A sentence is short, and texts like it say more about its topic. Two texts have

    similarity = max(0, cosine of vectors)⁴ + 2 · (TF-IDF cosine)²

Averaging probabilities over it is one step of label propagation (Zhu & Ghahramani 2002).
"""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from scipy import sparse

from dwsi_ppl.acronyms.embedding import centre, unit
from dwsi_ppl.acronyms.evidence import nearness
from dwsi_ppl.arrays import normalised

MOST_TEXTS = 32_768  # Of more texts, only an even sample can be neighbours.
COPY = 0.99  # From this cosine, two texts are copies, and have no similarity.
TOPIC_TEXTS = 20  # the neighbours in a text's topic
SELF_WEIGHT = 0.3  # the weight of the text itself there
SUBJECT_TEXTS = 20  # the texts in an expansion's subject
SUBJECT_POOL = 500  # With fewer texts of other acronyms to choose from, it has no subject.
MOST_BORROWED = 0.8  # the largest part of a use's probabilities that comes from its neighbours
HALF_BORROWED = 0.4  # the total similarity at which half of that part is borrowed
LONE_DOUBT = 0.35  # scales the odds of "none of these" for a use with no doubtful neighbour
_ROWS_AT_ONCE = 512


class TextGraph:
    """Texts, each with its acronym and vector. `bags` computes their TF-IDF rows when needed."""

    def __init__(
        self, acronyms: list[str], vectors: np.ndarray, bags: Callable[[], sparse.csr_matrix]
    ) -> None:
        self._codes = {acronym: code for code, acronym in enumerate(dict.fromkeys(acronyms))}
        self._acronyms = np.array([self._codes[acronym] for acronym in acronyms])
        self._vectors, self._make_bags = unit(vectors - centre(vectors)), bags
        self._pool = slice(None, None, len(vectors) // MOST_TEXTS + 1)  # the possible neighbours

    @cached_property
    def _bags(self) -> tuple[sparse.csr_matrix, sparse.csr_matrix]:
        """[texts, words], and [words, texts of the pool]."""
        bags = self._make_bags().astype("f4")
        return bags, bags[self._pool].T.tocsr()

    def subjects(self, expansions: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        """For the vector of each expansion, the mean of the nearest texts of other acronyms."""
        sizes, pool = list(map(len, expansions.values())), self._vectors[self._pool]
        codes = np.repeat([self._codes[acronym] for acronym in expansions], sizes)
        vectors = np.vstack([*expansions.values()])
        for rows in _blocks(np.arange(len(vectors))):
            usable = codes[rows, None] != self._acronyms[self._pool]
            nearest = _highest(np.where(usable, vectors[rows] @ pool.T, -np.inf), SUBJECT_TEXTS)
            vectors[rows] = unit(pool[nearest].mean(1)) * (usable.sum(1) >= SUBJECT_POOL)[:, None]
        return dict(zip(expansions, np.split(vectors, np.cumsum(sizes)[:-1]), strict=True))

    def topics(self, acronym: str) -> np.ndarray:
        """Each text of the acronym, blended with its nearest, which are often of its document."""
        (bags, pool_words), pool = self._bags, self._vectors[self._pool]
        topics = []
        for rows in _blocks(np.flatnonzero(self._acronyms == self._codes[acronym])):
            vectors = self._vectors[rows]
            similarity = _similarity(vectors @ pool.T, (bags[rows] @ pool_words).toarray())
            nearest = _highest(similarity, TOPIC_TEXTS)
            weights = np.take_along_axis(similarity, nearest, 1)
            topics.append(SELF_WEIGHT * vectors + np.einsum("rn,rnd->rd", weights, pool[nearest]))
        return unit(np.vstack(topics))


def averaged_with_neighbours(
    table: np.ndarray, vectors: np.ndarray, word_cosines: np.ndarray, years: np.ndarray
) -> np.ndarray:
    """Average each use's probabilities with those of similar uses of about the same time."""
    similarity = _similarity(vectors @ vectors.T, word_cosines) * nearness(years, years)
    weights = MOST_BORROWED * similarity / (similarity.sum(1, keepdims=True) + HALF_BORROWED)
    return (1 - weights.sum(1, keepdims=True)) * table + weights @ table


def with_shared_doubt(table: np.ndarray, vectors: np.ndarray, closest: np.ndarray) -> np.ndarray:
    """Raise the last choice, "none of these", where similar uses lean to it too.

    A new expansion brings several uses that are nearer to each other than to their `closest`
    example.
    """
    nearer = (vectors @ vectors.T > closest[:, None]) & ~np.eye(len(vectors), dtype=bool)
    odds = table.copy()
    odds[:, -1] *= LONE_DOUBT * (1 + nearer @ table[:, -1])
    return normalised(odds)


def _similarity(cosines: np.ndarray, word_cosines: np.ndarray) -> np.ndarray:
    return (np.square(cosines.clip(0) ** 2) + 2 * word_cosines**2) * (cosines < COPY)


def _blocks(rows: np.ndarray) -> list[np.ndarray]:
    return np.array_split(rows, len(rows) // _ROWS_AT_ONCE + 1)


def _highest(values: np.ndarray, count: int) -> np.ndarray:
    """The columns of each row's `count` highest values."""
    return np.argpartition(values, -min(count, values.shape[1]), axis=1)[:, -count:]
