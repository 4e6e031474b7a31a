"""Numbers and findings in plain words."""

from dwsi_ppl.findings import onsets
from dwsi_ppl.findings.onsets import Onset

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
_UNCLAIMED = {
    "": "This sense was probably there from the start.",
    onsets.TOPIC: "It came late, but is more likely a new topic than a new meaning.",
}


def year(number: float) -> str:
    return f"{-number:.0f} BC" if number < 0 else f"{abs(number):.0f}"


def years(first: int, last: int) -> str:
    if first == last:
        return year(first)
    if last < 0:
        return f"{-first}–{year(last)}"
    return f"{year(first)}–{'AD ' * (first < 0)}{last}"


def since(onset: int, low: int, high: int) -> str:
    return f"from {year(onset)}" + f" ({years(low, high)})" * (low < high)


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


def onset(found: Onset) -> str:
    """Whether a sense is new, since when, and how sure that is."""
    odds = f"The probability that it is new is {percent(found.probability)}."
    subject = "The word itself" if found.kind == onsets.NEW_WORD else "This sense"
    if found.year is None or found.low is None or found.high is None:
        claim = "This sense cannot be called new." if found.note else _UNCLAIMED[found.kind]
    elif found.low == found.high:
        claim = f"{subject} appeared in {year(found.year)}."
    else:
        between = f"between {year(found.low)} and {year(found.high)}"
        claim = (
            f"{subject} appeared around {year(found.year)}, most likely {between} (90% interval)."
        )
    return " ".join(filter(None, [claim, odds, _NOTES.get(found.note, sentence(found.note))]))
