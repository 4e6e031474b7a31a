"""Context vectors, whitened against the general drift of the language.

A use is the weighted sum of its neighbours' vectors, and a document the mean x of a term's uses:

    x′ = (x − the mean of its era) · C^(−1/2),    C = the mean of m mᵀ + SHRINKAGE · I / dimensions,

where m is the unit vector along which a term moves at a cut between eras. So a direction counts
the less, the more terms move in it.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from dwsi_ppl.arrays import unit
from dwsi_ppl.discovery.census import OFFSETS, UseSample
from dwsi_ppl.discovery.survey import Survey
from dwsi_ppl.features.corpus_model import FADING, PLACES

SHRINKAGE = 0.5
SHOWS_DRIFT = 20  # the documents that a term needs on each side of a cut, for its move to count


class DocumentVectors(NamedTuple):
    """A row for each document of each term, in order of term and time."""

    vectors: np.ndarray
    term: np.ndarray  # numbered from 0, among the terms of the sample
    step: np.ndarray
    era: np.ndarray
    genre: np.ndarray

    def totals(self, values: np.ndarray, eras: int) -> np.ndarray:
        """The sums of `values` [rows, ...], as [terms, eras, ...]."""
        size, cells = len(self.term), self.term * eras + self.era
        shape = (self.term[-1] + 1) * eras, size
        adding = csr_array((np.ones(size, "f4"), (cells, range(size))), shape)
        return (adding @ values).reshape(-1, eras, *values.shape[1:])


class ContextSpace(NamedTuple):
    survey: Survey
    centres: np.ndarray  # [eras, dimensions]
    whitening: np.ndarray  # [dimensions, dimensions]

    @classmethod
    def learn(cls, survey: Survey, terms: np.ndarray) -> tuple["ContextSpace", DocumentVectors]:
        """The space that these terms give, and their documents in it."""
        documents, eras = _mean_contexts(survey, survey.sample.of(terms)), survey.calendar.eras
        sums = documents.totals(documents.vectors, eras)
        counts = documents.totals(np.ones((len(documents.term), 1), "f4"), eras)
        centres = sums.sum(0) / counts.sum(0).clip(1)

        sums, earlier = (sums - counts * centres).cumsum(1), counts.cumsum(1)
        later = earlier[:, -1:] - earlier
        moves = sums / earlier.clip(1) - (sums[:, -1:] - sums) / later.clip(1)
        moves = unit(moves[np.minimum(earlier, later)[..., 0] >= SHOWS_DRIFT])
        size = centres.shape[1]
        covariance = moves.T @ moves / max(len(moves), 1) + SHRINKAGE * np.eye(size) / size
        variances, axes = np.linalg.eigh(covariance)
        space = cls(survey, centres, (axes / np.sqrt(variances)).astype(np.float32))
        return space, space._whitened(documents)

    def documents(self, sample: UseSample) -> DocumentVectors:
        return self._whitened(_mean_contexts(self.survey, sample))

    def _whitened(self, documents: DocumentVectors) -> DocumentVectors:
        centred = documents.vectors - self.centres[documents.era]
        return documents._replace(vectors=centred @ self.whitening)


def _mean_contexts(survey: Survey, sample: UseSample) -> DocumentVectors:
    # A neighbour has a vector for each of `PLACES`, and a last one for standing anywhere near.
    _, kinds, dimensions = survey.lexicon.vectors.shape
    table, contexts = survey.lexicon.vectors.reshape(-1, dimensions), sample.contexts.astype("i4")
    placed = contexts[:, np.isin(OFFSETS, list(PLACES))] * kinds + np.arange(len(PLACES))
    columns = np.hstack([placed, contexts * kinds + len(PLACES)])
    weights = np.array([*PLACES.values(), *np.exp(-abs(OFFSETS) / FADING)], "f4")
    ends = np.arange(len(columns) + 1)
    bags = np.tile(weights, len(columns)), columns.ravel(), ends * len(weights)
    uses = unit(csr_array(bags, (len(columns), len(table))) @ table)

    begins = np.diff([sample.term, sample.step, sample.document], prepend=-1).any(0)
    row = begins.cumsum() - 1
    means = csr_array((np.float32(1 / np.bincount(row)[row]), (row, ends[:-1]))) @ uses
    term, step = np.unique(sample.term[begins], return_inverse=True)[1], sample.step[begins]
    return DocumentVectors(means, term, step, survey.calendar.era[step], sample.genre[begins])
