"""Rare senses of a large target. The search sees one block of uses, and too few of theirs.

So it looks again, among the uses that the senses found fit worst. A cluster from there becomes a
sense if its uses' words are far likelier under it than under any other, by counts that lack them.

Only a sense's frequent words count here. Otherwise the uses that merely have rare words would fit
worst, and would pass for a sense.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from dwsi_ppl.arrays import EMPTY
from dwsi_ppl.inference import search
from dwsi_ppl.inference.alignment import certain
from dwsi_ppl.inference.conjugate import Reading
from dwsi_ppl.inference.problem import BLOCK, LARGE, Controls, Problem
from dwsi_ppl.inference.sense_count import COUNT_RULES, Paths
from dwsi_ppl.inference.starts import Start, aligned

LOOKED_AT = 16 * BLOCK
SEEDS = 256  # uses of each rare sense that join the first block, so that the model can learn it
_FOLDS, _ROUNDS = 4, 3
_FLOOR = 1e-3  # added to every word's probability


class Looked(NamedTuple):
    """The first uses of a target, under the senses that were found in its first block."""

    folds: list[csr_array]  # [uses, vocabulary]: weighted counts of words
    labels: np.ndarray
    worst: np.ndarray  # the uses to search again


def with_rare_senses(
    problems: Sequence[Problem],
    readings: Sequence[Reading],
    starts: Sequence[Start],
    controls: Controls,
    timed: bool,
) -> dict[int, tuple[np.ndarray, Start]]:
    """By the number of each problem that has any: a new order for its uses, and its new start."""
    looks = {
        n: _looked(problem, readings[n], starts[n])
        for n, problem in enumerate(problems)
        if len(problem) >= LARGE and not problem.senses and problem.encodings is None
    }
    samples = [replace(problems[n].take(own.worst), vectors=None) for n, own in looks.items()]
    paths = search.search(samples, [readings[n].priors for n in looks], controls, timed)
    found = {}
    for (n, looked), own in zip(looks.items(), paths, strict=True):
        room = controls.max_senses - starts[n].senses
        best, *others = _clusters(own)
        if (rare := _rare_labels(looked, best, room)).max() >= 0:
            labels = np.stack([rare, *(_rare_labels(looked, other, room) for other in others)])
            found[n] = _joined(starts[n], labels, len(problems[n]))
    return found


def _looked(problem: Problem, reading: Reading, start: Start) -> Looked:
    words = problem.words[:LOOKED_AT]
    present = words != EMPTY
    weights = np.broadcast_to(reading.priors.nearness, words.shape)[present]
    ends = np.append(0, present.sum(1).cumsum())
    bags = csr_array((weights, words[present], ends), (len(words), problem.vocabulary_size))
    edges = np.linspace(0, len(words), _FOLDS + 1, dtype=int)
    folds = [bags[first:last] for first, last in pairwise(edges)]

    labels = np.full(len(words), -1)
    labels[: start.labels.shape[1]] = start.labels[0]
    labels = _settled(folds, labels, start.senses)[0]
    # Against a middling use, so that a use with few words is not among the worst by chance.
    fit, sizes = _held_out(folds, labels, start.senses).max(1), bags.sum(1)
    excess = fit - sizes * np.median(fit / sizes.clip(1e-9))
    return Looked(folds, labels, np.sort(np.argsort(excess, kind="stable")[:BLOCK]))


def _held_out(folds: list[csr_array], labels: np.ndarray, senses: int) -> np.ndarray:
    """[uses, senses]: how well each use's words fit, by the counts of the other folds."""
    members = np.split(certain(labels, senses), np.cumsum([fold.shape[0] for fold in folds[:-1]]))
    counts = [fold.T @ own for fold, own in zip(folds, members, strict=True)]
    total = sum(counts)
    others = ((total - own).clip(1e-9) for own in counts)
    return np.vstack(
        [fold @ np.log(own / own.sum(0) + _FLOOR) for fold, own in zip(folds, others, strict=True)]
    )


def _settled(
    folds: list[csr_array], labels: np.ndarray, senses: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each use's likeliest sense after a few rounds, and the likelihoods that decided it."""
    for _ in range(_ROUNDS):
        fits = _held_out(folds, labels, senses)
        labels = (fits + _log_sizes(labels, senses)).argmax(1)
    return labels, fits


def _clusters(paths: Paths) -> list[np.ndarray]:
    """Each restart's labels of the worst uses, the best restart first. They are only proposals."""
    fits = paths.held_out_fit
    return [paths.solution(n, fits[n].argmax()) for n in np.argsort(-fits.max(1), kind="stable")]


def _rare_labels(looked: Looked, clusters: np.ndarray, room: int) -> np.ndarray:
    """Each use's rare sense, or -1.

    Clusters that are like a known sense go at once. Of those that are like each other, one goes.
    """
    known, sizes = looked.labels.max() + 1, np.concatenate([own.sum(1) for own in looked.folds])
    labels = looked.labels.copy()
    labels[looked.worst] = np.where(clusters < 0, -1, known + clusters)
    while (senses := labels.max() + 1) > known:
        labels, fits = _settled(looked.folds, labels, senses)
        new = np.arange(known, senses)
        over_known, over_all = (
            np.array([_gain(fits[labels == n], n, rivals, sizes[labels == n]) for n in new])
            for rivals in (known, senses)
        )
        gone = new[over_known < COUNT_RULES.rare_gain]
        if not len(gone):
            if over_all.min() >= COUNT_RULES.rare_gain and len(new) <= room:
                return (labels - known).clip(-1)
            gone = new[over_all.argmin()]
        labels = (np.delete(fits + _log_sizes(labels, senses), gone, axis=1)).argmax(1)
    return np.full(len(labels), -1)


def _gain(fits: np.ndarray, sense: int, rivals: int, sizes: np.ndarray) -> float:
    """In nats a word, of a sense's own uses, over the likeliest of the first so many others."""
    if len(fits) < COUNT_RULES.rare_uses:
        return -np.inf
    others = fits[:, np.setdiff1d(range(rivals), sense)]
    return (fits[:, sense] - others.max(1)).sum() / sizes.sum()


def _log_sizes(labels: np.ndarray, senses: int) -> np.ndarray:
    return np.log(np.bincount(labels[labels >= 0], minlength=senses) + 1e-9)


def _joined(start: Start, rare: np.ndarray, uses: int) -> tuple[np.ndarray, Start]:
    """`rare` is [restarts, uses looked at].

    Seeds take places all over the first block, and the other rare uses come next. So a rare sense
    has its words before the smoothing has grown.
    """
    block, senses = start.labels.shape[1], rare[0].max() + 1
    later = [block + np.flatnonzero(rare[0, block:] == n) for n in range(senses)]
    seeds = np.sort(np.concatenate([own[: min(SEEDS, block // 4 // senses)] for own in later]))
    places = np.linspace(0, block, len(seeds), endpoint=False, dtype=int)
    order = np.arange(uses)
    order[places], order[seeds] = seeds, places
    order[block:] = order[block:][
        np.argsort(~np.isin(order[block:], np.concatenate(later)), kind="stable")
    ]

    labels, rare = start.labels.copy(), rare[:, order[:block]]
    common = labels.max(1, keepdims=True) + 1
    labels[:, places] = 0  # where a restart takes a seed for no rare sense, it goes to the largest
    labels = np.where(rare >= 0, common + rare, labels)
    added = np.bincount(rare.max(1) + 1) / len(rare)
    senses = np.maximum(labels.max(1) + 1, 1)
    return order, Start(aligned(labels, senses), labels, np.convolve(start.sense_counts, added))
