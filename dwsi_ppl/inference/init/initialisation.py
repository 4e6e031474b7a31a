"""`Initialisation`: where a target's chains begin, by the search or from a user's senses."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from dwsi_ppl.arrays import NO_LABEL, normalised, one_hot
from dwsi_ppl.inference.init import meanings, places
from dwsi_ppl.inference.init.alignment import Partitions
from dwsi_ppl.inference.init.search import search
from dwsi_ppl.inference.init.sense_count import choose_senses
from dwsi_ppl.inference.padding import BLOCK
from dwsi_ppl.inference.problem import Problem
from dwsi_ppl.inference.structure.plan import Plan
from dwsi_ppl.inference.words.collapsed import WordTask
from dwsi_ppl.inference.words.priors import Priors, read_priors
from dwsi_ppl.settings import Settings


class GivenSenses(NamedTuple):
    """What a correction gives in place of a search. The first chain has all the senses wanted."""

    labels: np.ndarray  # [chains, uses]: NO_LABEL for all but a block of the uses
    anchored: np.ndarray  # [uses]: those that are fitted as if their first label were observed


class Initialisation(NamedTuple):
    rows: np.ndarray  # The problem's row of each of the `uses`.
    uses: Problem  # They are shuffled, and their encodings are whitened.
    priors: Priors
    partitions: Partitions
    whitening: np.ndarray | None  # [features, features]

    def word_task(self) -> WordTask:
        return WordTask.starting_at(self.uses, self.priors, self.partitions.aligned())


def initialise_by_search(
    plan: Plan, problems: Sequence[Problem], settings: Settings
) -> list[Initialisation]:
    if plan.merges_after_fit:  # The number of senses that was asked for comes in afterwards.
        problems = [replace(problem, senses_wanted=None) for problem in problems]
    rows = [training_rows(plan, problem, settings) for problem in problems]
    shuffled = list(map(Problem.take, problems, rows))
    priors = read_priors(plan, shuffled, settings.max_senses)
    by_words = [n for n, problem in enumerate(shuffled) if problem.meanings is None]
    searches = search(
        plan, [shuffled[n] for n in by_words], [priors[n] for n in by_words], settings
    )
    chosen = dict(zip(by_words, choose_senses(plan, searches, settings), strict=True))
    for n, uses in enumerate(shuffled):
        found = chosen.get(n) or meanings.partitions(uses, settings)
        chosen[n] = _in_their_places(plan, uses, found, settings)
        if uses.meanings is not None:
            shuffled[n] = meanings.anchored(uses, chosen[n].labels[0])
    return [
        _initialisation(rows[n], uses, priors[n], chosen[n], settings)
        for n, uses in enumerate(shuffled)
    ]


def _in_their_places(
    plan: Plan, uses: Problem, found: Partitions, settings: Settings
) -> Partitions:
    """The other restarts are later aligned to the best, and so follow it."""
    uses = uses if found.order is None else uses.take(found.order)
    order = places.best_order(plan, uses, found.labels[0], found.senses[0], settings)
    best = np.append(np.argsort(order), NO_LABEL)[found.labels[0]]
    return found._replace(labels=np.vstack([best, found.labels[1:]]))


def initialise_from_senses(
    plan: Plan, problems: Sequence[Problem], given: Sequence[GivenSenses], settings: Settings
) -> list[Initialisation]:
    def initialise(problem: Problem, senses: GivenSenses) -> Initialisation:
        assert problem.senses_wanted
        rows = training_rows(plan, problem, settings)
        rows = rows[np.argsort(senses.labels[0, rows] == NO_LABEL, kind="stable")]
        observed = np.where(senses.anchored, senses.labels[0], problem.labels)
        uses, labels = (
            replace(problem, given_labels=observed).take(rows),
            senses.labels[:, rows[:BLOCK]],
        )
        counts = np.append(problem.senses_wanted, labels[1:].max(1, initial=0) + 1)
        (priors,) = read_priors(plan, [uses], settings.max_senses)
        partitions = Partitions(labels, counts)
        return _initialisation(rows, uses, priors, partitions, settings)

    return list(map(initialise, problems, given))


def training_rows(plan: Plan, problem: Problem, settings: Settings) -> np.ndarray:
    """The rows of the uses that are fitted, shuffled. Those that have an encoding come first."""
    rows = _shuffled(problem, settings.seed)
    if plan.model.options.whole_senses and problem.passage is not None:
        kept = _without_long_passages(problem, problem.passage, settings.rules.search.long_passage)
        rows = rows[np.isin(rows, kept) | (problem.labels[rows] != NO_LABEL)]
    if problem.encodings is not None:
        rows = rows[np.argsort(np.isnan(problem.encodings[rows, 0]), kind="stable")]
    return rows


def _shuffled(problem: Problem, seed: int) -> np.ndarray:
    """A random order of the uses, which does not depend on the order in which they came.

    A passage stays together, and so falls into one minibatch. Its uses share words, and would
    otherwise vouch for each other.
    """
    hashes = np.zeros(len(problem), np.uint64)
    for slot in problem.words.T[::-1]:
        hashes = (hashes + slot.astype(np.uint64)) * np.uint64(0x9E3779B97F4A7C15)
    rows = problem.rng(seed).permutation(np.argsort(hashes + problem.time.astype(np.uint64)))
    if problem.passage is not None:
        _, firsts, which = np.unique(problem.passage[rows], return_index=True, return_inverse=True)
        place_of_passage = np.random.default_rng(seed).permutation(len(rows))[firsts]
        rows = rows[np.argsort(place_of_passage[which], kind="stable")]
    return rows


def _without_long_passages(problem: Problem, passage: np.ndarray, limit: float) -> np.ndarray:
    """The rows left if no passage has more than `limit` times the uses of the mean one, or 5.

    More would let one document make a sense of its own. The rows are the same for every seed, or
    each seed would date a sense from other evidence.
    """
    rows = _shuffled(problem, seed=0)
    _, firsts, which = np.unique(passage[rows], return_index=True, return_inverse=True)
    place_in_passage = np.arange(len(rows)) - firsts[which]
    return rows[place_in_passage < max(limit * len(rows) / len(firsts), 5)]


def _initialisation(
    rows: np.ndarray, uses: Problem, priors: Priors, partitions: Partitions, settings: Settings
) -> Initialisation:
    if partitions.order is not None:
        rows, uses = rows[partitions.order], uses.take(partitions.order)
    whitening = None
    if uses.meanings is not None and uses.encodings is not None:
        within_senses = _whitening(uses.encodings, partitions.labels[0], partitions.senses[0])
        spread = np.mean(priors.use_spread) / settings.rules.meaning.temperature**0.5
        whitening = (spread * within_senses).astype(np.float32)
    return Initialisation(rows, uses.whitened(whitening), priors, partitions, whitening)


def _whitening(encodings: np.ndarray, labels: np.ndarray, senses: int) -> np.ndarray:
    """The inverse root of the covariance within senses, after which topics count as noise."""
    encodings = encodings[: len(labels)]
    known = np.isfinite(encodings[:, 0]) & (labels != NO_LABEL)
    encodings, members = encodings[known], one_hot(labels[known], senses)
    within, features = encodings - members @ (normalised(members.T) @ encodings), encodings.shape[1]
    # The covariance is shrunk, since with few uses the directions of least spread are so by chance.
    prior = features * max(np.square(within).mean(), 1e-6) * np.eye(features)
    variances, axes = np.linalg.eigh((within.T @ within + prior) / (len(within) + features))
    return axes / np.sqrt(variances) @ axes.T
