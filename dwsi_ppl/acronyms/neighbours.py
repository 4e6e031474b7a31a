"""What texts say of each other, with no label: a sentence is short, and its neighbours are many."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from scipy import sparse

from dwsi_ppl.acronyms.embedding import centre, unit
from dwsi_ppl.acronyms.evidence import nearness
from dwsi_ppl.arrays import normalised

_NEIGHBOURS, _OWN_SAY = 20, 0.3  # texts; the weight of a text's own vector in its topic
_SUBJECT, _ENOUGH_TEXTS = 20, 500  # texts of other acronyms
_MOST_TEXTS, _AT_ONCE = 32_768, 512
_COPY = 0.99  # the cosine from which two texts are one
_MOST_SAY, _QUORUM = 0.8, 0.4  # of other uses in a use's answer; the kinship that has half of it
_UNDEFINED = 0.35  # the odds of "none of these" for a use without company, over its own


class Texts:
    """A model's examples, and then the uses that it is asked about. `bags` gives their words."""

    def __init__(
        self, acronyms: list[str], vectors: np.ndarray, bags: Callable[[], sparse.csr_matrix]
    ) -> None:
        self._codes = {acronym: code for code, acronym in enumerate(dict.fromkeys(acronyms))}
        self._owners = np.array([self._codes[acronym] for acronym in acronyms])
        self._vectors, self._make_bags = unit(vectors - centre(vectors)), bags
        self._some = slice(None, None, len(vectors) // _MOST_TEXTS + 1)  # may be neighbours

    @cached_property
    def _bags(self) -> tuple[sparse.csr_matrix, sparse.csr_matrix]:
        """[texts, words], and [words, some texts]."""
        bags = self._make_bags().astype("f4")
        return bags, bags[self._some].T.tocsr()

    def subjects(self, meanings: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        """For each expansion of each acronym, the mean of other acronyms' nearest texts."""
        sizes, texts = list(map(len, meanings.values())), self._vectors[self._some]
        codes = np.repeat([self._codes[acronym] for acronym in meanings], sizes)
        found = np.vstack([*meanings.values()])
        for rows in _blocks(np.arange(len(found))):
            usable = codes[rows, None] != self._owners[self._some]
            nearest = _highest(np.where(usable, found[rows] @ texts.T, -np.inf), _SUBJECT)
            found[rows] = unit(texts[nearest].mean(1)) * (usable.sum(1) >= _ENOUGH_TEXTS)[:, None]
        return dict(zip(meanings, np.split(found, np.cumsum(sizes)[:-1]), strict=True))

    def topics(self, acronym: str) -> np.ndarray:
        """Each text of the acronym, blended with its nearest. They are often of one document."""
        rows = np.flatnonzero(self._owners == self._codes[acronym])
        return np.vstack([*map(self._blended, _blocks(rows))])

    def _blended(self, rows: np.ndarray) -> np.ndarray:
        (bags, words), others = self._bags, self._vectors[self._some]
        kinship = _kinship(self._vectors[rows] @ others.T, (bags[rows] @ words).toarray())
        nearest = _highest(kinship, _NEIGHBOURS)
        theirs = np.einsum("rn,rnd->rd", np.take_along_axis(kinship, nearest, 1), others[nearest])
        return unit(_OWN_SAY * self._vectors[rows] + theirs)


def with_votes(
    table: np.ndarray, vectors: np.ndarray, shared: np.ndarray, years: np.ndarray
) -> np.ndarray:
    """Like uses tend to mean the same. As a mean, no answer is surer than those that it heard."""
    kinship = _kinship(vectors @ vectors.T, shared) * nearness(years, years)
    says = _MOST_SAY * kinship / (kinship.sum(1, keepdims=True) + _QUORUM)
    return (1 - says.sum(1, keepdims=True)) * table + says @ table


def with_company(table: np.ndarray, vectors: np.ndarray, closest: np.ndarray) -> np.ndarray:
    """A new expansion brings several doubtful uses, more like each other than like any example."""
    alike = (vectors @ vectors.T > closest[:, None]) & ~np.eye(len(vectors), dtype=bool)
    odds = table.copy()
    odds[:, -1] *= _UNDEFINED * (1 + alike @ table[:, -1])
    return normalised(odds)


def _kinship(cosines: np.ndarray, shared: np.ndarray) -> np.ndarray:
    """By the cosines of vectors and of words. No text vouches for itself, nor for a copy."""
    return (np.square(cosines.clip(0) ** 2) + 2 * shared**2) * (cosines < _COPY)


def _blocks(rows: np.ndarray) -> list[np.ndarray]:
    return np.array_split(rows, len(rows) // _AT_ONCE + 1)


def _highest(values: np.ndarray, count: int) -> np.ndarray:
    return np.argpartition(values, -min(count, values.shape[1]), axis=1)[:, -count:]
