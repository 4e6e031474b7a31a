"""A space of contexts from which the general drift of the language is taken out."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from dwsi_ppl.discovery.census import OFFSETS, Calendar, Sample
from dwsi_ppl.features.corpus_model import FADING, PLACES, unit

SHRINKAGE = 0.5  # of the drift, towards being alike in all directions
_ENOUGH = 20  # documents on both sides of a cut, for a term to show the drift


class Points(NamedTuple):
    """One for each document of each term: the mean of its uses' contexts."""

    vectors: np.ndarray
    term: np.ndarray  # from 0, among those of the sample
    step: np.ndarray
    era: np.ndarray

    def totals(self, values: np.ndarray, eras: int) -> np.ndarray:
        """[terms, eras, ...]."""
        size, cells = len(self.term), self.term * eras + self.era
        adding = csr_array(
            (np.ones(size, "f4"), (cells, range(size))), (self.term[-1] * eras + eras, size)
        )
        return (adding @ values).reshape(-1, eras, *values.shape[1:])


class Space(NamedTuple):
    neighbours: np.ndarray  # `Lexicon.vectors`
    calendar: Calendar
    centres: np.ndarray  # [eras, dimensions]: the language of each
    axes: np.ndarray  # [dimensions, dimensions]

    @classmethod
    def learnt(cls, sample: Sample, neighbours: np.ndarray, calendar: Calendar) -> "Space":
        """Each era is centred, and a direction counts the less the more terms move in it."""
        size = neighbours.shape[-1]
        plain = cls(
            neighbours, calendar, np.zeros((calendar.eras, size), "f4"), np.eye(size, dtype="f4")
        )
        points = plain.points(sample)
        sums = points.totals(points.vectors, calendar.eras)
        counts = points.totals(np.ones((len(points.term), 1), "f4"), calendar.eras)
        centres = sums.sum(0) / counts.sum(0).clip(1)
        sums, counts = (sums - counts * centres).cumsum(1), counts.cumsum(1)
        later = counts[:, -1:] - counts
        moves = sums / counts.clip(1) - (sums[:, -1:] - sums) / later.clip(1)
        moves = unit(moves[np.minimum(counts, later)[..., 0] >= _ENOUGH])
        drift = moves.T @ moves / max(len(moves), 1) + SHRINKAGE * np.eye(size) / size
        variances, axes = np.linalg.eigh(drift)
        return cls(neighbours, calendar, centres, (axes / np.sqrt(variances)).astype(np.float32))

    def points(self, sample: Sample) -> Points:
        kinds, contexts = len(PLACES) + 1, sample.contexts.astype(np.int32)
        placed = contexts[:, np.isin(OFFSETS, list(PLACES))] * kinds + np.arange(len(PLACES))
        columns = np.hstack([placed, contexts * kinds + len(PLACES)])
        weights = np.array([*PLACES.values(), *np.exp(-abs(OFFSETS) / FADING)], "f4")
        table, ends = self.neighbours.reshape(-1, len(self.axes)), np.arange(len(columns) + 1)
        bags = np.tile(weights, len(columns)), columns.ravel(), ends * len(weights)
        uses = unit(csr_array(bags, (len(columns), len(table))) @ table)

        begins = np.diff([sample.term, sample.step, sample.document], prepend=-1).any(0)
        point = begins.cumsum() - 1
        means = csr_array((np.float32(1 / np.bincount(point)[point]), (point, ends[:-1]))) @ uses
        term, step = np.unique(sample.term[begins], return_inverse=True)[1], sample.step[begins]
        era = self.calendar.era[step]
        return Points((means - self.centres[era]) @ self.axes, term, step, era)
