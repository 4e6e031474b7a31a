"""Numbers and findings in plain words."""

from itertools import compress
from typing import TYPE_CHECKING

from dwsi_ppl.features.time_units import Unit
from dwsi_ppl.features.vocabulary import are_wordlike
from dwsi_ppl.findings import losses, onsets
from dwsi_ppl.findings.onsets import Onset

if TYPE_CHECKING:
    from dwsi_ppl.report.profiles import Sense

_NOTES = {
    onsets.IS_DRIFT: (
        "Its words are common in the writing of its time, so it may mark an era, not a meaning."
    ),
    onsets.MAY_BE_DRIFT: (
        "There was no other text to compare it with, so it may mark an era, not a meaning."
    ),
    onsets.TOO_NARROW: "It rests on one or two documents, or on a repeated sentence.",
    onsets.PART_OF_ANOTHER: "It is much like another new sense, and probably a topic within it.",
    onsets.BY_FREQUENCY: "The date is that from which the word became common in these texts.",
}
_LOSS_NOTES = _NOTES | {
    losses.PART_OF_ANOTHER: "It is much like another lost sense, and probably a topic within it.",
    onsets.BY_FREQUENCY: "The date is that until which the word was common in these texts.",
}
CHECKED = {
    "attested": "these texts have it.",
    "unattested": "these texts seem not to have it.",
    "unsure": "it cannot be told whether these texts have it. More examples would help.",
    "unrecorded": "these texts have this sense, and your entry lacks it.",
}
_UNCLAIMED = {
    "": "This sense was probably there from the start.",
    onsets.TOPIC: "It came late, but is more likely a new topic than a new meaning.",
}


def span(first: int, last: int, unit: Unit = Unit.YEAR) -> str:
    if first == last:
        return unit.label(first)
    if unit is not Unit.YEAR:
        return f"{unit.label(first)} – {unit.label(last)}"
    if last < 0:
        return f"{-first}–{unit.label(last)}"
    return f"{unit.label(first)}–{'AD ' * (first < 0)}{last}"


def since(onset: int, low: int, high: int, unit: Unit = Unit.YEAR) -> str:
    return f"from {unit.label(onset)}" + f" ({span(low, high, unit)})" * (low < high)


def until(loss: int, low: int, high: int, unit: Unit = Unit.YEAR) -> str:
    return f"until {unit.label(loss)}" + f" ({span(low, high, unit)})" * (low < high)


def title(texts: list[str]) -> str:
    """For a report on these files or folders."""
    if not texts:
        return "Word senses over time"
    more = [count(len(texts) - 2, "other file")] if texts[3:] else texts[2:]
    return f"Word senses in {listing([*texts[:2], *more])}"


def listing(items: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def percent(part: float) -> str:
    """An estimate is never rounded to a certainty."""
    if part < 0.005:
        return "under 1%"
    return "over 99%" if part >= 0.995 else f"{part:.0%}"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def rate(per_million: float) -> str:
    return f"{per_million:,.0f}" if per_million >= 10 else f"{per_million:.2g}"


def sentence(fragment: str) -> str:
    return fragment and f"{fragment[0].upper()}{fragment[1:].rstrip('.')}."


def onset(found: Onset, unit: Unit = Unit.YEAR) -> str:
    """Whether a sense is new, since when, and how sure that is."""
    certainty = f"The probability that it is new is {percent(found.probability)}."
    subject = "The word itself" if found.kind == onsets.NEW_WORD else "This sense"
    if found.time is None or found.low is None or found.high is None:
        claim = "This sense cannot be called new." if found.note else _UNCLAIMED[found.kind]
    elif found.low == found.high:
        week = "the week of " * (unit is Unit.WEEK)
        claim = f"{subject} appeared in {week}{unit.label(found.time)}."
    else:
        between = f"between {unit.label(found.low)} and {unit.label(found.high)}"
        around = unit.label(found.time)
        claim = f"{subject} appeared around {around}, most likely {between} (90% interval)."
    return " ".join(filter(None, [claim, certainty, _NOTES.get(found.note, sentence(found.note))]))


def loss(found: Onset, unit: Unit = Unit.YEAR) -> str:
    """When a sense went out of use, and how sure that is. It is empty for one that lasts."""
    if found.probability is None or not found.kind:
        return ""
    certainty = f"The probability that it is lost is {percent(found.probability)}."
    subject = "The word itself" if found.kind == losses.LOST_WORD else "This sense"
    if found.time is None or found.low is None or found.high is None:
        claim = "It is not seen towards the end, but cannot be called lost."
    else:
        between = f"between {unit.label(found.low)} and {unit.label(found.high)}"
        interval = f", and most likely ended {between} (90% interval)" * (found.low < found.high)
        claim = f"{subject} was in use until {unit.label(found.time)}{interval}."
    note = _LOSS_NOTES.get(found.note, sentence(found.note))
    return " ".join(filter(None, [claim, certainty, note]))


def meaning(substitutes: list[str], words: list[str]) -> str:
    """What stands for a sense's definition until it has one."""
    listed = substitutes or words
    shown = ", ".join(list(compress(listed, are_wordlike(listed)))[:4])
    return shown and f"{'Close to' if substitutes else 'Used with'}: {shown}."


def dates(sense: "Sense") -> str:
    """When a sense is in use, as an entry says it."""
    if sense.start or sense.end:
        claims = [
            f"new {sense.since}" * bool(sense.start),
            f"in use only {sense.until}" * bool(sense.end),
        ]
        return sentence(", and ".join(filter(None, claims)))
    if sense.first_use is None or sense.last_use is None:
        return ""
    return f"Attested {span(sense.first_use, sense.last_use, sense.unit)}."


def frequency(sense: "Sense", has_others: bool) -> str:
    share = f", or {percent(sense.share)} of all" * has_others
    return f"{count(sense.uses, 'use')}{share}."
