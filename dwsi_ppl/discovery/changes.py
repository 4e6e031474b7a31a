"""Each term's change of meaning, beyond the median term's and beyond chance at its frequency."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from dwsi_ppl.discovery import meaning
from dwsi_ppl.discovery.meaning import Contrast
from dwsi_ppl.discovery.space import Points, Space
from dwsi_ppl.discovery.survey import Survey

_LEARNT_FROM, _AT_ONCE, _ALIKE = 1500, 500, 100  # terms


class _Scorer(NamedTuple):
    survey: Survey
    turns: dict[int, np.ndarray]  # the median term's, by the eras that are compared on each side

    @classmethod
    def of(cls, survey: Survey, points: Points) -> "_Scorer":
        eras = survey.calendar.eras
        turns = {n: Contrast.of(points, eras, n).median_turn() for n in (eras, meaning.AROUND)}
        return cls(survey, turns)

    def scores(self, terms: np.ndarray, points: Points) -> tuple[np.ndarray, Contrast]:
        census, eras = self.survey.census, self.survey.calendar.eras
        whole, local = (
            Contrast.of(points, eras, n).beyond(self.turns[n]) for n in (eras, meaning.AROUND)
        )
        cues = meaning.cues(whole, local, census.uses[terms], census.language.sum(1))
        return meaning.scores(cues, whole), whole


def changes(survey: Survey) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The score, p-value and turning step of each of the survey's `terms`."""
    terms = survey.terms
    some = terms[:: len(terms) // _LEARNT_FROM + 1]
    space = Space.learnt(sample := survey.sample.of(some), survey.lexicon.vectors, survey.calendar)
    points = space.points(sample)
    scorer, by_chance, found = _Scorer.of(survey, points), _by_chance(survey, some, points), []
    for part in np.array_split(terms, len(terms) // _AT_ONCE + 1):
        points = space.points(survey.sample.of(part))
        scores, whole = scorer.scores(part, points)
        steps, scatters = [], []
        for own, by_cut in zip(_runs(points.term), scores, strict=True):
            vectors, is_late = points.vectors[own], points.era[own] > by_cut.argmax()
            moved = np.isfinite(by_cut.max())
            steps.append(meaning.turning_step(vectors, points.step[own], is_late) if moved else 0)
            scatters.append(meaning.scatter(vectors))
        p_values = meaning.p_values(whole, *np.transpose(scatters))
        found.append(np.array([scores.max(1), p_values, steps]))
    score, p_value, step = np.hstack(found)
    return score - by_chance[terms], p_value, step.astype(int)


def _by_chance(survey: Survey, some: np.ndarray, points: Points) -> np.ndarray:
    """[all terms]: the median score at their frequency, with each of `some` shuffled in time."""
    order = np.lexsort((np.random.default_rng(0).random(len(points.term)), points.term))
    shuffled = points._replace(vectors=points.vectors[order])
    scores = _Scorer.of(survey, shuffled).scores(some, shuffled)[0].max(1)
    sizes, scored = np.log1p(survey.census.documents.sum(1)), np.flatnonzero(np.isfinite(scores))
    if not len(scored):
        return np.zeros(len(sizes))
    classes = np.array_split(scored[sizes[some[scored]].argsort()], len(scored) // _ALIKE + 1)
    medians = [(np.median(sizes[some[own]]), np.median(scores[own])) for own in classes]
    return np.interp(sizes, *np.transpose(medians))


def _runs(values: np.ndarray) -> Iterator[slice]:
    ends = np.bincount(values).cumsum()
    return map(slice, np.append(0, ends[:-1]), ends)
