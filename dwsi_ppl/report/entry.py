"""A target as a dictionary entry. The report opens with it, and drafts/ writes it to files."""

from dataclasses import dataclass
from string import ascii_lowercase

import numpy as np
import polars as pl

from dwsi_ppl.findings.subsenses import Subsense, subsenses
from dwsi_ppl.findings.target import Target
from dwsi_ppl.report import wording
from dwsi_ppl.report.profiles import Profile, Sense
from dwsi_ppl.report.quotations import Quotation, Quoter
from dwsi_ppl.store.run import Run

_OVER_TIME = 3  # A sense has so many typical quotations, beside its first and any last.
_MOST_SUBSENSES = 4


@dataclass(frozen=True)
class Subentry:
    letter: str
    meaning: str
    usage: str
    quotation: Quotation | None


@dataclass(frozen=True)
class EntrySense:
    number: int  # Its place in the entry. Commands know it by `sense.id`.
    sense: Sense
    meaning: str  # Its definition, or else the words that show it.
    usage: str  # Its dates and its share.
    typical: Quotation | None
    quotations: list[Quotation]  # They come in order of time, and include the `typical` one.
    subsenses: list[Subentry]

    @property
    def credit(self) -> str:
        model = self.sense.definition_model
        return f"Model-written, by {model}" if model else ""


@dataclass(frozen=True)
class Entry:
    headword: str
    extent: str
    senses: list[EntrySense]  # In order of appearance.
    not_found: list[str]  # The senses of the user's own entry that have no use.


def entry(run: Run, profile: Profile) -> Entry:
    target = run.target(profile.name)
    first, last = int(target.times.min()), int(target.times.max())

    def appearance(index: int) -> tuple[int, float]:
        sense = profile.senses[index]
        times = sense.onset.time, sense.first_use, last
        return next(time for time in times if time is not None), -sense.share

    order = sorted(range(len(profile.senses)), key=appearance)
    senses = [_sense(run, target, profile, index, number) for number, index in enumerate(order, 1)]
    span = wording.span(first, last, run.unit) if target.dated else "undated"
    extent = f"{wording.count(profile.uses, 'use')}, {span}."
    return Entry(profile.name, extent, senses, _not_found(run, profile.name))


def _sense(run: Run, target: Target, profile: Profile, index: int, number: int) -> EntrySense:
    sense, quoter = profile.senses[index], Quoter(target, index, run.about.language or "en")
    onset, loss = sense.onset.time, sense.loss.time
    in_use = (target.times >= (-np.inf if onset is None else onset)) & (
        target.times <= (np.inf if loss is None else loss)
    )
    clear = target.times[quoter.clear & in_use & target.dated]
    first = quoter.at(clear.min()) if len(clear) else None
    last = quoter.at(clear.max()) if len(clear) and loss is not None else None
    typical = quoter.typical(in_use)
    quotations = [first, typical, *quoter.over_time(_OVER_TIME - 1, in_use), last]
    times = dict(target.uses.select("id", pl.Series(target.times)).rows())
    finer = zip(ascii_lowercase, subsenses(target, index)[:_MOST_SUBSENSES], strict=False)
    usage = [wording.dates(sense), wording.frequency(sense, has_others=len(profile.senses) > 1)]
    return EntrySense(
        number,
        sense,
        sense.definition or wording.meaning(sense.substitutes, sense.words),
        " ".join(filter(None, usage)),
        typical or first or last,
        sorted(filter(None, quotations), key=lambda quotation: times[quotation.id]),
        [_subentry(letter, each, quoter, sense) for letter, each in finer],
    )


def _subentry(letter: str, subsense: Subsense, quoter: Quoter, sense: Sense) -> Subentry:
    when = f", mostly {wording.span(*subsense.times, sense.unit)}" if subsense.times else ""
    usage = f"{wording.percent(subsense.share)} of this sense{when}."
    meaning = wording.meaning(subsense.substitutes, subsense.words)
    return Subentry(letter, meaning, usage, quoter.typical(subsense.uses))


def _not_found(run: Run, name: str) -> list[str]:
    if "entries" not in run.tables:
        return []
    rows = run.tables["entries"].filter(target=name, uses=0).remove(status="unrecorded")
    return [
        sense + " (unsure)" * (status == "unsure")
        for sense, status in rows["sense", "status"].rows()
    ]
