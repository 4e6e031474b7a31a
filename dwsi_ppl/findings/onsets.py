"""Which late clusters are claimed as new senses, and what the others are."""

from itertools import combinations
from typing import NamedTuple

import numpy as np

from dwsi_ppl.eval.emergence import WINDOW
from dwsi_ppl.findings.cues import cues, substitutes_likeness, words_likeness
from dwsi_ppl.findings.dating import Start, late_starts
from dwsi_ppl.findings.language import Language
from dwsi_ppl.findings.new_words import arrival
from dwsi_ppl.findings.novelty import Calibration, NoveltyRules
from dwsi_ppl.findings.target import Target

NEW_SENSE, NEW_WORD, TOPIC, ERA, THIN = "new sense", "new word", "topic", "era", "too thin"

IS_DRIFT = "follows the general drift of the language"
MAY_BE_DRIFT = "general drift of the language was not ruled out"
TOO_NARROW = "rests on one or two documents, or on a repeated sentence"
TOO_THIN = "the early data is too thin to tell"
PART_OF_ANOTHER = "is a topic within another new sense"
BY_FREQUENCY = "dated by the word's frequency"

_WORTH_JUDGING = 0.1  # below this probability of a late start, it is that of an onset too


class OnsetRules(NamedTuple):
    claim: float = 0.5  # the probability from which an onset is claimed
    fewest_documents: int = 3
    fewest_expected: int = 3  # early uses that we should have seen, to speak of a sense's absence
    most_before_new_word: int = 10  # documents
    era: float = 0.3  # nats a word: drift from which a rejected cluster is called an era
    one_sense: float = 0.35  # the likeness from which two new clusters are topics of one sense


class Onset(NamedTuple):
    probability: float
    time: int | None = None
    low: int | None = None
    high: int | None = None
    note: str = ""
    kind: str = ""


class Judge(NamedTuple):
    """What tells a new sense from a cluster that is merely late."""

    language: Language
    rules: NoveltyRules
    calibration: Calibration


def may_have_onset(target: Target) -> bool:
    starts = late_starts(target) if target.posterior else []
    return any(start.probability >= _WORTH_JUDGING for start in starts)


def onsets(
    target: Target, starts: list[Start], rules: OnsetRules, judge: Judge | None
) -> list[Onset]:
    """One for each sense. Without a `judge`, every late start counts."""
    if np.ptp(target.times) == 0:
        return [Onset(0.0, note="the uses have one date or none")] * len(starts)
    found = [_onset(target, sense, start, rules, judge) for sense, start in enumerate(starts)]
    if judge is None:
        return found
    found, arrived = _one_for_each_sense(target, found, rules), arrival(target, judge.language)
    return _with_arrival(target, found, arrived, rules) if arrived else found


def _onset(
    target: Target, sense: int, start: Start, rules: OnsetRules, judge: Judge | None
) -> Onset:
    probability, note, otherwise = start.probability, "", TOPIC
    if judge and start.time is not None and probability >= _WORTH_JUDGING:
        if (seen := cues(target, sense, start.time, judge.language)) is None:
            note = MAY_BE_DRIFT
        else:
            probability *= judge.calibration.probability(judge.rules.log_odds(seen))
            otherwise = ERA if seen.is_era(rules.era) else TOPIC
    if start.probability < rules.claim:
        note = _too_thin(target, sense, rules)
        return Onset(probability, note=note, kind=THIN if note else "")
    if _documents(target, sense, start) < rules.fewest_documents:
        return Onset(0.0, note=TOO_NARROW, kind=THIN)
    if probability < rules.claim:
        return Onset(probability, note=IS_DRIFT if otherwise == ERA else "", kind=otherwise)
    return Onset(probability, start.time, start.low, start.high, note, NEW_SENSE)


def _one_for_each_sense(target: Target, found: list[Onset], rules: OnsetRules) -> list[Onset]:
    """A new cluster that is much like an earlier one is new only if that one is not."""
    sizes, found = np.bincount(target.labels, minlength=len(found)), list(found)
    claims = sorted((own.time, -sizes[n], n) for n, own in enumerate(found) if own.time is not None)
    for (*_, first), (*_, second) in combinations(claims, 2):
        pair = target.labels == first, target.labels == second
        alike = substitutes_likeness(target, *pair)
        if (words_likeness(target, *pair) if alike is None else alike) >= rules.one_sense:
            probability = found[second].probability * (1 - found[first].probability)
            found[second] = Onset(probability, note=PART_OF_ANOTHER, kind=TOPIC)
    return found


def _with_arrival(
    target: Target, found: list[Onset], arrived: Start, rules: OnsetRules
) -> list[Onset]:
    """A word that arrives brings its commonest sense, unless that has an onset of its own."""
    main = int(np.bincount(target.labels).argmax())
    if found[main].time is not None or arrived.probability < rules.claim:
        return found
    if len(np.unique(target.documents)) < rules.fewest_documents:
        return found
    earlier = len(np.unique(target.documents[target.times < arrived.low]))
    kind = NEW_WORD if earlier <= rules.most_before_new_word else NEW_SENSE
    return [*found[:main], Onset(*arrived, BY_FREQUENCY, kind), *found[main + 1 :]]


def _documents(target: Target, sense: int, start: Start) -> int:
    """Those with a distinct context of the sense since its start, as far as a thousand."""
    uses = np.flatnonzero((target.labels == sense) & target.known & (target.times >= start.time))
    uses = uses[:: len(uses) // 1000 + 1]
    uses = uses[np.unique(target.words[uses], axis=0, return_index=True)[1]]
    return len(np.unique(target.documents[uses]))


def _too_thin(target: Target, sense: int, rules: OnsetRules) -> str:
    """A note if the sense is unseen early on, but would be so by chance."""
    if target.senses.start_draws is None and (target.period_uses > 0).sum() < WINDOW:
        return f"fewer than {WINDOW} periods have data: too few to tell"
    own = target.labels == sense
    first = target.times[own].min(initial=target.times.max())
    if first - target.times.min() <= np.ptp(target.times) / 10:
        return ""
    expected = (
        len(np.unique(target.documents[target.times < first])) * own[target.times >= first].mean()
    )
    return TOO_THIN if expected < rules.fewest_expected else ""
