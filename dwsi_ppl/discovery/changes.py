"""A linear score for each term's change of meaning, less its median under permutation.

score = max over cuts of Σₖ weightₖ · cueₖ  −  the median of that for terms of like frequency,
                                              when their documents are shuffled in time
"""

import json
from pathlib import Path
from typing import NamedTuple

import numpy as np

from dwsi_ppl.discovery import contrast, mixing
from dwsi_ppl.discovery.contrast import Contrast, sides
from dwsi_ppl.discovery.space import ContextSpace, DocumentVectors
from dwsi_ppl.discovery.survey import Survey

# They were learnt from planted and known senses. `experiments/discovery_weights.py` refits them.
WEIGHTS = json.loads(Path(__file__).with_name("cue_weights.json").read_bytes())
REFERENCE_TERMS = 1500  # the most terms from which drift and chance are estimated
FREQUENCY_BAND = 100  # the terms of like frequency that share a median score by chance
LOCAL_ERAS, JUMP_ERAS = 4, 3  # the eras on each side of a cut for the cues `local` and `jump`
MOVED = 0.5, 1.0  # Between these signals, the cues other than distances go from nothing to full.
PRIOR_USES = 3  # added to the uses seen and to those expected, to steady their ratio
# The cues `turn`, `formula` and `unrest` are 0 at these values, and have a floor below them.
USUAL_COSINE, USUAL_LENGTH, USUAL_UNREST = 0.7, 0.25, 0.5
_TERMS_AT_ONCE = 500


class Changes(NamedTuple):
    """Each field has a value for each of the survey's `terms`."""

    score: np.ndarray
    p_value: np.ndarray
    step: np.ndarray
    is_of_genres: np.ndarray  # whether the change lies only between genres


def changes(survey: Survey) -> Changes:
    terms = survey.terms
    reference = terms[:: len(terms) // REFERENCE_TERMS + 1]
    space, documents = ContextSpace.learn(survey, reference)
    by_chance = _by_chance(survey, reference, documents)
    scorer, parts = CueScorer(survey, documents), []
    for part in np.array_split(terms, len(terms) // _TERMS_AT_ONCE + 1):
        documents = space.documents(survey.sample.of(part))
        whole, cues = scorer.cues(part, documents)
        scores = weighted(cues, whole)
        steps, of_genres, moments = np.zeros(len(part)), np.zeros(len(part)), []
        for term, by_cut in enumerate(scores):
            rows = slice(*documents.term.searchsorted([term, term + 1]))
            some = DocumentVectors(*(field[rows] for field in documents))
            if whole.is_testable[term].any():
                steps[term] = contrast.change_point(
                    some.vectors, some.step, some.era > by_cut.argmax()
                )
                if survey.census.has_genres:
                    of_genres[term] = mixing.contexts_moved_between(some, steps[term])
            moments.append(contrast.null_moments(some.vectors))
        p_values = contrast.p_values(whole, *np.transpose(moments))
        parts.append([scores.max(1), p_values, steps, of_genres])
    score, p_value, step, of_genres = np.hstack(parts)
    return Changes(score - by_chance[terms], p_value, step.astype(int), of_genres > 0)


class CueScorer:
    """Measures terms against the median of the `reference` terms."""

    def __init__(self, survey: Survey, reference: DocumentVectors) -> None:
        self._census, self._eras = survey.census, survey.calendar.eras
        self._turns = {
            reach: contrast.median_turn(Contrast.of(reference, self._eras, reach))
            for reach in (None, LOCAL_ERAS)
        }

    def cues(
        self, terms: np.ndarray, documents: DocumentVectors
    ) -> tuple[Contrast, dict[str, np.ndarray]]:
        """The contrast over all eras, and each cue as [terms, cuts]."""
        whole, local = (
            Contrast.of(documents, self._eras, reach)._replace(median_turn=turn)
            for reach, turn in self._turns.items()
        )
        before, after = whole.before.clip(0) + whole.noise, whole.after.clip(0) + whole.noise
        cosine = (whole.across + whole.noise) / np.sqrt(before * after)
        qualifiers = {
            "turn": (USUAL_COSINE - cosine).clip(0, USUAL_COSINE) * 5,
            # A long mean shows that the later uses are much alike, as those of a formula are.
            "formula": np.log(after / USUAL_LENGTH).clip(-1.3),
            **_frequency_cues(self._census.uses[terms], self._census.language.sum(1)),
        }
        moved = np.interp(whole.signal, MOVED, (0, 1))
        distances = {"distance": np.log(whole.signal + 0.5), "local": np.log(local.signal + 0.5)}
        return whole, distances | {name: moved * cue for name, cue in qualifiers.items()}


def _frequency_cues(uses: np.ndarray, tokens: np.ndarray) -> dict[str, np.ndarray]:
    """From the `uses` [terms, eras] among all `tokens` [eras]."""
    eras, expected = len(tokens), uses.sum(1, keepdims=True) * tokens / tokens.sum()

    def rise(reach: int | None) -> np.ndarray:
        then, now = (
            (uses @ side.T + PRIOR_USES) / (expected @ side.T + PRIOR_USES)
            for side in sides(eras, reach)
        )
        return np.log(now / then).clip(-1, 1)

    # Unrest is the deviation of the eras' log rates from the mean of their side of the cut.
    rates = np.log((uses + PRIOR_USES) / (expected + PRIOR_USES))
    squares = sum(rates**2 @ side.T - (rates @ side.T) ** 2 / side.sum(1) for side in sides(eras))
    unrest = np.sqrt(np.clip(squares, 0, None) / eras) + 0.1
    return {
        "growth": rise(None),
        "jump": rise(JUMP_ERAS),
        "unrest": np.log(unrest / USUAL_UNREST).clip(-1),
    }


def weighted(cues: dict[str, np.ndarray], whole: Contrast) -> np.ndarray:
    """The scores [terms, cuts], which are -inf where a side has too few documents."""
    total = sum(weight * cues[name] for name, weight in WEIGHTS.items())
    return np.where(whole.is_testable, total, -np.inf)


def _by_chance(survey: Survey, reference: np.ndarray, documents: DocumentVectors) -> np.ndarray:
    """For every term, the median score of reference terms of its frequency, shuffled in time."""
    order = np.lexsort((np.random.default_rng(0).random(len(documents.term)), documents.term))
    shuffled = documents._replace(vectors=documents.vectors[order])
    whole, cues = CueScorer(survey, shuffled).cues(reference, shuffled)
    scores, sizes = weighted(cues, whole).max(1), np.log1p(survey.census.documents.sum(1))
    scored = np.flatnonzero(np.isfinite(scores))
    if not len(scored):
        return np.zeros(len(sizes))
    by_size = scored[sizes[reference[scored]].argsort()]
    bands = np.array_split(by_size, len(scored) // FREQUENCY_BAND + 1)
    medians = [(np.median(sizes[reference[band]]), np.median(scores[band])) for band in bands]
    return np.interp(sizes, *np.transpose(medians))
