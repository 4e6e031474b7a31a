"""Rare senses of a large target, of which the search's one block holds too few uses.

The senses found so far are tried on many more uses, and the search is run again on those that fit
worst. A cluster from there becomes a sense if, by cross-validated naive Bayes, its uses have

    mean over their words of   log P(word | cluster) - log P(word | best other sense)   >= rare_gain

A floor under every word's probability leaves only a sense's frequent words with any say. Otherwise
the uses that merely have rare words would fit worst, and would pass for a sense.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from dwsi_ppl.arrays import EMPTY, NO_LABEL, one_hot
from dwsi_ppl.inference.init.alignment import Partitions
from dwsi_ppl.inference.init.search import Searched, search
from dwsi_ppl.inference.naive_bayes import Folds
from dwsi_ppl.inference.padding import BLOCK
from dwsi_ppl.inference.problem import LARGE
from dwsi_ppl.inference.structure.plan import Plan
from dwsi_ppl.rules import CountRules
from dwsi_ppl.settings import Settings

TRIED_USES = 16 * BLOCK
PROMOTED_USES = 256  # So many of each rare sense join the first block, so that the model learns it.
_FOLDS, _ROUNDS = 4, 3


def with_rare_senses(
    plan: Plan, searches: Sequence[Searched], partitions: Sequence[Partitions], settings: Settings
) -> list[Partitions]:
    """Encodings cover only a sample of the uses, so a target that has them is left as it is."""
    trials = {
        n: _Trial.of(searched, partitions[n], settings.rules.sense_count)
        for n, searched in enumerate(searches)
        if len(searched.problem) >= LARGE
        and not searched.problem.senses_wanted
        and searched.problem.encodings is None
    }
    worst = [
        replace(searches[n].problem.take(trial.worst), vectors=None) for n, trial in trials.items()
    ]
    again = search(plan, worst, [searches[n].priors for n in trials], settings)

    results = list(partitions)
    for (n, trial), (_, _, history) in zip(trials.items(), again, strict=True):
        held_out, room = history.total_held_out, settings.max_senses - partitions[n].senses[0]
        restarts = np.argsort(-held_out.max(1), kind="stable")
        rare = (
            trial.rare_labels(history.solution(r, held_out[r].argmax()), room) for r in restarts
        )
        if (of_best := next(rare)).max() != NO_LABEL:
            results[n] = _joined(
                partitions[n], np.stack([of_best, *rare]), len(searches[n].problem)
            )
    return results


@dataclass(frozen=True)
class _Classifier:
    folds: Folds
    rules: CountRules

    def log_likelihoods(self, labels: np.ndarray, senses: int) -> np.ndarray:
        return self.folds.log_likelihoods(one_hot(labels, senses), 1e-9, self.rules.rare_floor)

    def relabel(self, labels: np.ndarray, senses: int) -> tuple[np.ndarray, np.ndarray]:
        """A few rounds of hard EM. Returns the labels, and the log likelihoods that gave them."""
        for _ in range(_ROUNDS):
            logs = self.log_likelihoods(labels, senses)
            labels = (logs + _log_sizes(labels, senses)).argmax(1)
        return labels, logs


@dataclass(frozen=True)
class _Trial:
    """A target's first TRIED_USES, under the senses that were found in its first block."""

    classifier: _Classifier
    lengths: np.ndarray  # [uses]: their weighted numbers of words
    labels: np.ndarray
    worst: np.ndarray  # The rows of the uses to search again.

    @classmethod
    def of(cls, searched: Searched, found: Partitions, rules: CountRules) -> "_Trial":
        words, weights = searched.problem.words[:TRIED_USES], searched.priors.slot_weights
        fold = np.arange(len(words)) * _FOLDS // len(words)  # A passage stays within its fold.
        classifier = _Classifier(
            Folds.of(words, searched.problem.vocabulary_size, fold, weights), rules
        )
        labels = np.full(len(words), NO_LABEL)
        labels[: found.labels.shape[1]] = found.labels[0]
        labels, _ = classifier.relabel(labels, found.senses[0])

        # A fit is set against the median use's, so that a short use is not the worst by chance.
        fit = classifier.log_likelihoods(labels, found.senses[0]).max(1)
        lengths = (words != EMPTY) @ weights
        excess = fit - lengths * np.median(fit / lengths.clip(1e-9))
        return cls(classifier, lengths, labels, np.sort(np.argsort(excess, kind="stable")[:BLOCK]))

    def rare_labels(self, clusters: np.ndarray, room: int) -> np.ndarray:
        """Each use's rare sense or NO_LABEL, given the `clusters` of the worst uses.

        All clusters that are like a known sense are dropped at once. Of those that are like each
        other, or for which there is no `room`, one is dropped at a time.
        """
        known, labels = self.labels.max() + 1, self.labels.copy()
        labels[self.worst] = np.where(clusters == NO_LABEL, NO_LABEL, known + clusters)
        least_gain = self.classifier.rules.rare_gain
        while (senses := labels.max() + 1) > known:
            labels, logs = self.classifier.relabel(labels, senses)
            new = np.arange(known, senses)
            over_known = np.array([self._gain(logs, labels, n, known) for n in new])
            over_all = np.array([self._gain(logs, labels, n, senses) for n in new])
            dropped = new[over_known < least_gain]
            if not len(dropped):
                if over_all.min() >= least_gain and len(new) <= room:
                    return (labels - known).clip(NO_LABEL)
                dropped = new[over_all.argmin()]
            labels = np.delete(logs + _log_sizes(labels, senses), dropped, axis=1).argmax(1)
        return np.full(len(labels), NO_LABEL)

    def _gain(self, logs: np.ndarray, labels: np.ndarray, sense: int, rivals: int) -> float:
        """In nats a word, on the sense's own uses, over the best of the first `rivals` senses."""
        uses = labels == sense
        if uses.sum() < self.classifier.rules.rare_uses:
            return -np.inf
        best_other = logs[uses][:, np.setdiff1d(range(rivals), sense)].max(1)
        return (logs[uses, sense] - best_other).sum() / self.lengths[uses].sum()


def _log_sizes(labels: np.ndarray, senses: int) -> np.ndarray:
    return np.log(np.bincount(labels[labels != NO_LABEL], minlength=senses) + 1e-9)


def _joined(common: Partitions, rare: np.ndarray, uses: int) -> Partitions:
    """Add the `rare` labels [restarts, tried uses], and move the uses of rare senses forward.

    Some are spread over the first block, and the others come right after it. So a rare sense has
    its words before the smoothing has grown (see words/collapsed.py).
    """
    block, senses = common.labels.shape[1], rare[0].max() + 1
    later = [block + np.flatnonzero(rare[0, block:] == sense) for sense in range(senses)]
    most = min(PROMOTED_USES, block // 4 // senses)
    promoted = np.sort(np.concatenate([rows[:most] for rows in later]))
    places = np.linspace(0, block, len(promoted), endpoint=False, dtype=int)
    order = np.arange(uses)
    order[places], order[promoted] = promoted, places
    rest = order[block:]
    order[block:] = rest[np.argsort(~np.isin(rest, np.concatenate(later)), kind="stable")]

    labels, rare = common.labels.copy(), rare[:, order[:block]]
    first_rare = labels.max(1, keepdims=True) + 1
    labels[:, places] = 0  # A restart that finds no rare sense in such a use gives it the largest.
    labels = np.where(rare == NO_LABEL, labels, first_rare + rare)
    return Partitions(labels, np.maximum(labels.max(1) + 1, 1), order=order)
