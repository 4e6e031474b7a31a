"""Which late clusters are claimed as new senses, and what the others are."""

from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from dwsi_ppl.arrays import likeness, one_hot
from dwsi_ppl.eval.emergence import WINDOW
from dwsi_ppl.findings import artefacts
from dwsi_ppl.findings.cues import cues, substitutes_likeness, words_likeness
from dwsi_ppl.findings.dating import LateStart, late_starts
from dwsi_ppl.findings.language import Language
from dwsi_ppl.findings.new_words import arrival
from dwsi_ppl.findings.novelty import Calibration, log_odds, weights_for
from dwsi_ppl.findings.target import Target
from dwsi_ppl.rules import OnsetRules, Rules

NEW_SENSE, NEW_WORD, TOPIC, ERA, THIN = "new sense", "new word", "topic", "era", "too thin"
DOUBTFUL, SPELLING, GENRE = "doubtful", "spelling", "genre"

IS_DRIFT = "follows the general drift of the language"
MAY_BE_DRIFT = "general drift of the language was not ruled out"
TOO_NARROW = "rests on one or two documents, or on a repeated sentence"
TOO_THIN = "the early data is too thin to tell"
PART_OF_ANOTHER = "is a topic within another new sense"
MAY_BE_PART = "may be only part of another sense"
BY_FREQUENCY = "dated by the word's frequency"


class Onset(NamedTuple):
    probability: float
    time: int | None = None
    low: int | None = None
    high: int | None = None
    note: str = ""
    kind: str = ""


class Background(NamedTuple):
    """What a late cluster is set against, to tell whether it is a new sense."""

    language: Language
    calibration: Calibration


def needs_decoys(target: Target, rules: OnsetRules) -> bool:
    """Whether it has a late cluster that may be a topic or an era, and so needs the decoys."""
    starts = late_starts(target) if target.fitted and not _has_distinct_meanings(target) else []
    return any(start.probability >= rules.worth_judging for start in starts)


def onsets(
    target: Target, starts: list[LateStart], rules: Rules, background: Background | None
) -> list[Onset]:
    """One for each sense. Without a `background`, every late start counts as a new sense."""
    if np.ptp(target.times) == 0:
        return [Onset(0.0, note="the uses have one date or none")] * len(starts)
    found = [_onset(target, sense, start, rules, background) for sense, start in enumerate(starts)]
    if background is None:
        return found
    language = background.language
    found = _one_claim_for_each_sense(target, found, rules.onset)
    found = _with_arrival(target, found, language, rules.onset)
    return [_unless_artefact(target, sense, onset, language) for sense, onset in enumerate(found)]


def _unless_artefact(target: Target, sense: int, onset: Onset, language: Language) -> Onset:
    """A claim is withdrawn, and so gets no probability, if the texts changed and not the word."""
    if onset.time is None:
        return onset
    subject = None if onset.note == BY_FREQUENCY else sense
    if other := artefacts.other_spelling(target, subject, language):
        return Onset(0.0, note=f"only the spelling changed: see '{other}'", kind=SPELLING)
    if (genre := artefacts.own_genre(target, subject, onset.time, language)) is not None:
        note = f"the change lies only between genres or sources: see '{genre}'"
        return Onset(0.0, note=note, kind=GENRE)
    return onset


def _has_distinct_meanings(target: Target) -> bool:
    """Other clusters may be mere topics or eras."""
    return target.readings is not None and target.told_by == "meaning"


def _onset(
    target: Target, sense: int, start: LateStart, rules: Rules, background: Background | None
) -> Onset:
    """P(onset) = P(late start) * P(new sense | late start).

    A cluster of words may be mere chance, which limits the second. A branch of the tree of meaning
    was cut with its dates in view, and is judged by its cues alone.
    """
    is_new, note, kind_if_rejected = 1.0, "", TOPIC
    if background and start.time is not None and start.probability >= rules.onset.worth_judging:
        if (seen := cues(target, sense, start.time, background.language)) is None:
            note = "" if _has_distinct_meanings(target) else MAY_BE_DRIFT
        elif _has_distinct_meanings(target):
            is_new = expit(log_odds(seen, rules.novelty.by_own_vectors))
            kind_if_rejected = THIN
        else:
            is_new = background.calibration.probability(
                log_odds(seen, weights_for(seen, rules.novelty))
            )
            kind_if_rejected = ERA if seen.is_era(rules.onset.era) else TOPIC
    if target.told_by != "meaning" and (distinct := float(target.senses.distinct[sense])) < is_new:
        is_new, kind_if_rejected = distinct, DOUBTFUL
    probability = start.probability * is_new
    if start.probability < rules.onset.claim:
        note = _too_thin(target, sense, rules.onset)
        return Onset(probability, note=note, kind=THIN if note else "")
    if _documents(target, sense, start) < rules.onset.fewest_documents:
        return Onset(0.0, note=TOO_NARROW, kind=THIN)
    if probability < rules.onset.claim:
        note = {ERA: IS_DRIFT, THIN: TOO_THIN, DOUBTFUL: MAY_BE_PART}.get(kind_if_rejected, "")
        return Onset(probability, note=note, kind=kind_if_rejected)
    return Onset(probability, start.time, start.low, start.high, note, NEW_SENSE)


def _one_claim_for_each_sense(target: Target, found: list[Onset], rules: OnsetRules) -> list[Onset]:
    """A new cluster that is much like an earlier one is new only if that one is not."""
    sizes, found = np.bincount(target.assigned, minlength=len(found)), list(found)
    claims = [(onset.time, -sizes[n], n) for n, onset in enumerate(found) if onset.time is not None]
    for (*_, first), (*_, second) in combinations(sorted(claims), 2):
        if _are_one_sense(target, first, second, found, rules):
            probability = found[second].probability * (1 - found[first].probability)
            found[second] = Onset(probability, note=PART_OF_ANOTHER, kind=TOPIC)
    return found


def _are_one_sense(
    target: Target, first: int, second: int, found: list[Onset], rules: OnsetRules
) -> bool:
    """Distinct meanings are so if they came together, and the first is the second's nearest."""
    if _has_distinct_meanings(target):
        assert target.meanings is not None
        alike = likeness(target.meanings, one_hot(target.assigned, len(found)))[second]
        alike[second] = -1
        low, high = found[second].low, found[first].high
        return alike.argmax() == first and low is not None and high is not None and low <= high
    pair = target.assigned == first, target.assigned == second
    of_substitutes = substitutes_likeness(target, *pair)
    return (
        words_likeness(target, *pair) if of_substitutes is None else of_substitutes
    ) >= rules.one_sense


def _with_arrival(
    target: Target, found: list[Onset], language: Language, rules: OnsetRules
) -> list[Onset]:
    """A word that arrives brings its commonest sense, unless that has an onset already."""
    main = int(np.bincount(target.assigned).argmax())
    arrived = arrival(target, language, rules.new_word_prior, target.confirmed_times(main))
    if found[main].time is not None or arrived is None or arrived.probability < rules.claim:
        return found
    if len(np.unique(target.documents)) < rules.fewest_documents:
        return found
    earlier = len(np.unique(target.documents[target.times < arrived.low]))
    kind = NEW_WORD if earlier <= rules.most_before_new_word else NEW_SENSE
    return [*found[:main], Onset(*arrived, BY_FREQUENCY, kind), *found[main + 1 :]]


def _documents(target: Target, sense: int, start: LateStart) -> int:
    """How many documents have a distinct context of the sense since its start, up to 1,000."""
    uses = np.flatnonzero((target.assigned == sense) & target.known & (target.times >= start.time))
    uses = uses[:: len(uses) // 1000 + 1]
    uses = uses[np.unique(target.words[uses], axis=0, return_index=True)[1]]
    return len(np.unique(target.documents[uses]))


def _too_thin(target: Target, sense: int, rules: OnsetRules) -> str:
    """A note if the sense is unseen early on, but would be so by chance."""
    if target.senses.start_draws is None and (target.period_uses > 0).sum() < WINDOW:
        return f"fewer than {WINDOW} periods have data: too few to tell"
    has_sense = target.assigned == sense
    first = target.times[has_sense].min(initial=target.times.max())
    if first - target.times.min() <= np.ptp(target.times) / 10:
        return ""
    expected = (
        len(np.unique(target.documents[target.times < first]))
        * has_sense[target.times >= first].mean()
    )
    return TOO_THIN if expected < rules.fewest_expected else ""
