"""How far the number of senses is in doubt, by two logistic regressions on cues of the fit.

    true number = reported number - spurious senses + missed senses

One regression gives the probability that a sense is only part of a larger one. The other gives the
probability of one more missed sense, given so many already. A model's evidence cannot serve here,
since its approximations err by more than its margins. `experiments/doubt_weights.py` learns the
weights from targets whose senses are known.
"""

import json
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit

from dwsi_ppl.arrays import EMPTY, NO_LABEL, likeness, one_hot, unit
from dwsi_ppl.findings.diagnostics import stability
from dwsi_ppl.findings.target import Senses, Target

Cues = dict[str, float]
Weights = dict[str, dict[str, float]]  # For the regressions `spurious` and `missed`.

WEIGHTS: dict[str, Weights] = json.loads(
    Path(__file__).with_name("doubt_weights.json").read_bytes()
)
MOST_MISSED = 8
_PAIRED_WORDS = 200
_ABOVE_ONE = 1.02  # A cosine is taken from this, so that the logarithm stays finite.
_SUREST = 0.9  # The other draws keep the reported senses, so that a band holds its own share.


class FitCues(NamedTuple):
    kind: str  # Which weights apply: by_meaning or by_words.
    hosts: list[int]  # For each sense but the largest, the larger one that is most like it,
    of_senses: list[Cues]  # and the cues that it is part of that one.
    of_missed: list[Cues]  # The cues that there is a first missed sense, a second, and so on.

    @classmethod
    def of(cls, target: Target) -> "FitCues":
        """From the uses that the search saw. The senses must come by falling size."""
        senses, by_meaning = target.senses, target.told_by == "meaning"
        rows = np.flatnonzero(senses.restart_labels[0] != NO_LABEL)
        rows = rows[np.lexsort(target.words[rows].T)]  # The order of the input must not matter.
        profiles = target.meanings if by_meaning else None
        profiles = _bags(target, rows) if profiles is None else profiles[rows]
        members = one_hot(target.assigned[rows], len(senses.ids))
        alike, overlaps = likeness(profiles, members), np.nan_to_num(stability(target)[1], nan=1)
        hosts = [int(alike[sense, :sense].argmax()) for sense in range(1, len(alike))]
        of_senses = [
            {
                "unlikeness": np.log(_ABOVE_ONE - alike[sense, host]),
                "uses": np.log1p(members[:, sense].sum()),
                "instability": np.sqrt(1 - overlaps[sense]),
            }
            for sense, host in enumerate(hosts, 1)
        ]
        cues = _of_meanings(senses, profiles, members) if by_meaning else _of_words(target, rows)
        of_missed = [cues | {"already_missed": min(count, 1)} for count in range(MOST_MISSED)]
        return cls("by_meaning" if by_meaning else "by_words", hosts, of_senses, of_missed)

    def probabilities(self, weights: Weights) -> tuple[np.ndarray, np.ndarray]:
        """That each sense but the largest is spurious, and that there are 1, 2, ... senses."""
        spurious = _logistic(weights["spurious"], self.of_senses)
        at_least = np.cumprod(np.append(1, _logistic(weights["missed"], self.of_missed)))
        counts = -np.diff(at_least, append=0)
        for probability in spurious:
            counts = np.convolve(counts, [probability, 1 - probability])
        return spurious, counts


def with_doubt(target: Target) -> Senses:
    """Where the user gave the number of senses, none of them is doubted."""
    cues = FitCues.of(target)
    spurious, counts = cues.probabilities(WEIGHTS[cues.kind])
    part_of = np.zeros((len(spurious) + 1,) * 2, np.float32)
    part_of[range(1, len(part_of)), cues.hosts] = spurious
    return replace(
        target.senses, count_probabilities=counts, part_of=None if target.senses_wanted else part_of
    )


def share_draws(target: Target) -> np.ndarray:
    """[chains, draws, periods, senses], in which a sense gives its share away when it is spurious.

    That is for clusters of words, which may be mere chance. A branch of the tree of meaning that
    is no sense is still a subsense, and keeps its share.
    """
    draws, part_of = target.senses.share_draws, target.senses.part_of
    if part_of is None or target.told_by == "meaning":
        return draws
    # Each sense is spurious in its own random part of the draws, of just the right size.
    count, senses = draws.shape[0] * draws.shape[1], len(part_of)
    ranks = np.random.default_rng(0).random((count, senses)).argsort(0) + 1
    is_spurious = (ranks <= count * part_of.sum(1).clip(max=_SUREST)).reshape(*draws.shape[:2], -1)
    return draws @ np.where(is_spurious[..., None], part_of > 0, np.eye(senses, dtype=bool))


def _logistic(weights: dict[str, float], rows: list[Cues]) -> np.ndarray:
    with_intercept = (cues | {"intercept": 1} for cues in rows)
    return expit([sum(weights[name] * cues[name] for name in weights) for cues in with_intercept])


def _bags(target: Target, rows: np.ndarray) -> csr_array:
    """[rows, vocabulary]: each word's count, over its Poisson deviation in the whole target."""
    uses, slots = np.nonzero(target.words[rows] != EMPTY)
    words = target.words[rows[uses], slots]
    size = len(rows), len(target.vocabulary)
    return csr_array((target.word_counts[words] ** -0.5, (uses, words)), size)


def _of_meanings(senses: Senses, vectors: csr_array, members: np.ndarray) -> Cues:
    cosines = (vectors @ unit((vectors.T @ members).T).T * members).sum(1)
    return {
        "spread": np.log(_ABOVE_ONE - cosines.mean()),
        "restarts_with_more": (senses.restart_labels.max(1) >= len(senses.ids)).mean(),
    }


def _of_words(target: Target, rows: np.ndarray) -> Cues:
    """A missed sense makes words pair up within the reported ones. With few data it may not."""
    words, probabilities = target.words[rows], target.senses.probabilities[rows]
    shuffled, rng = words.copy(), np.random.default_rng(0)
    for sense in range(probabilities.shape[1]):
        has_sense = target.assigned[rows] == sense
        shuffled[has_sense] = rng.permuted(words[has_sense], axis=0)
    seen, by_chance = (_pairing(table, probabilities) for table in (words, shuffled))
    tokens = words[words != EMPTY]
    return {
        "pairing": max(np.log(seen / by_chance), 0),
        "tokens_of_a_word": np.log(len(tokens) / len(np.unique(tokens))),
        "gain": np.log(np.fmax(target.senses.convergence[0].held_out_gain, 0) + 0.01),
        "one_sense": probabilities.shape[1] == 1,
    }


def _pairing(words: np.ndarray, probabilities: np.ndarray) -> float:
    """The largest eigenvalue of the commonest words' correlations, with the senses taken out."""
    is_common = (words != EMPTY) & (words < _PAIRED_WORDS)
    present = np.zeros((len(words), _PAIRED_WORDS), np.float32)
    present[np.nonzero(is_common)[0], words[is_common]] = 1
    residuals = present - probabilities @ (np.linalg.pinv(probabilities, 1e-3) @ present)
    residuals /= residuals.std(0) + 0.05  # A rare word's chance pairs would otherwise lead.
    products = residuals.T @ residuals
    return 1 + float(np.linalg.eigvalsh(products - np.diag(products.diagonal()))[-1])
