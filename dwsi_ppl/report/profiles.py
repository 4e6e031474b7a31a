"""A run's tables, regrouped by target for display."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np
import polars as pl

from dwsi_ppl.features.time_units import Unit
from dwsi_ppl.features.vocabulary import are_wordlike
from dwsi_ppl.findings import table_dates
from dwsi_ppl.findings.losses import LOST_WORD
from dwsi_ppl.findings.onsets import NEW_WORD, Onset
from dwsi_ppl.report import wording
from dwsi_ppl.report.timeline import Timeline
from dwsi_ppl.store.run import Run


@dataclass(frozen=True)
class Sense:
    id: int
    name: str | None
    words: list[str]
    substitutes: list[str]
    phrases: list[str]
    share: float
    uses: int
    documents: int
    unstable: bool
    onset: Onset
    unit: Unit
    curve: np.ndarray  # [3, periods]: the share, and its band's low and high; NaN without uses
    counts: list[int]  # by period: the uses whose likeliest sense it is
    added: bool
    name_probability: float | None
    definition: str | None
    definition_model: str | None  # The chat model that wrote it, unless the user has edited it.
    loss: Onset  # Its time is the last at which the sense was in use.
    first_use: int | None
    last_use: int | None

    @property
    def label(self) -> str:
        listed = self.substitutes or self.words
        words = list(compress(listed, are_wordlike(listed)))
        return self.name or ", ".join(words[:3])

    @property
    def start(self) -> tuple[int, int, int] | None:
        """The time of a claimed onset, and its interval."""
        time, low, high = self.onset.time, self.onset.low, self.onset.high
        return None if time is None or low is None or high is None else (time, low, high)

    @property
    def end(self) -> tuple[int, int, int] | None:
        """The time of a claimed loss, and its interval."""
        time, low, high = self.loss.time, self.loss.low, self.loss.high
        return None if time is None or low is None or high is None else (time, low, high)

    @property
    def until(self) -> str:
        return wording.until(*self.end, self.unit) if self.end else ""

    @property
    def since(self) -> str:
        return wording.since(*self.start, self.unit) if self.start else ""

    @property
    def dated(self) -> str:
        """Any claims of an onset and a loss."""
        return f"{self.since} {self.until}".strip()


@dataclass(frozen=True)
class Profile:
    name: str
    uses: int
    verdict: str  # the diagnostics', or else `skipped` or `failed`
    message: str
    change: tuple[float, float, float] | None  # with its interval
    senses: list[Sense]
    timeline: Timeline | None  # None without two periods to compare

    @property
    def new_senses(self) -> list[Sense]:
        return [sense for sense in self.senses if sense.start]

    @property
    def lost_senses(self) -> list[Sense]:
        return [sense for sense in self.senses if sense.end]

    @property
    def finding(self) -> str:
        """The target's main finding, in a sentence or two."""
        if claims := [claim for claim in (self._gain, self._loss) if claim]:
            return " ".join(claims)
        main = max(self.senses, key=lambda sense: sense.share)
        lead = "No new or lost sense was found. " * (self.timeline is not None)
        if not self.senses[1:]:
            return f"{lead}It has one sense: “{main.label}”."
        return f"{lead}Its commonest sense is “{main.label}”, with {wording.percent(main.share)}."

    @property
    def _loss(self) -> str:
        lost = sorted(self.lost_senses, key=lambda sense: sense.end or ())
        what = f"{len(lost)} senses" if lost[1:] else "a sense"
        is_lost_word = [sense.loss.kind for sense in lost] == [LOST_WORD]
        lead = "The word dies out in these texts" if is_lost_word else f"It lost {what}"
        listed = wording.listing([f"“{sense.label}”, in use {sense.until}" for sense in lost])
        return listed and f"{lead}: {listed}."

    @property
    def _gain(self) -> str:
        if new := sorted(self.new_senses, key=lambda sense: sense.start or ()):
            gained = [f"“{sense.label}” {sense.since}" for sense in new]
            what = f"{len(new)} senses" if new[1:] else "a sense"
            is_new_word = len(new) == 1 and new[0].onset.kind == NEW_WORD
            lead = "The word is new in these texts" if is_new_word else f"It gained {what}"
            return f"{lead}: {wording.listing(gained)}."
        return ""


def ranked(run: Run) -> list[str]:
    """The targets: those that gained or lost a sense, then the most changed, the unfitted last."""
    claims = run.tables["senses"].filter(pl.coalesce("onset_year", "loss_year").is_not_null())
    keys = pl.col("target").is_in(claims["target"].implode()), "change", pl.col("status") == "ok"
    table = run.tables["targets"].sort(keys, descending=True, nulls_last=True, maintain_order=True)
    return table["target"].to_list()


def profiles(run: Run, names: Sequence[str]) -> list[Profile]:
    targets, senses, prevalence = (
        table_dates.counted(run.tables[table], run.unit)
        .filter(pl.col("target").is_in(names))
        .partition_by("target", as_dict=True)
        for table in ("targets", "senses", "prevalence")
    )
    return [
        _profile(
            targets[key].row(0, named=True),
            senses.get(key),
            prevalence.get(key),
            run,
        )
        for key in zip(names, strict=True)
    ]


def _profile(
    row: dict[str, Any], senses: pl.DataFrame | None, prevalence: pl.DataFrame | None, run: Run
) -> Profile:
    name, uses, message = row["target"], row["uses"], row["message"]
    if senses is None or prevalence is None:
        return Profile(name, uses, row["status"], message, None, [], None)
    curves = prevalence["share", "low", "high", "sense_uses"].to_numpy().reshape(len(senses), -1, 4)
    times = run.stored(name).times
    periods = prevalence.head(curves.shape[1])
    timeline = Timeline(
        periods["year"].to_numpy(),
        row["period"] or 1,
        periods["uses"].to_numpy(),
        run.unit,
        (times.min(), times.max()),
    )
    change = row["change"], row["change_low"], row["change_high"]
    return Profile(
        name,
        uses,
        row["verdict"],
        message,
        None if row["change"] is None else change,
        [_sense(*pair, run) for pair in zip(senses.rows(named=True), curves, strict=True)],
        timeline if len(periods) > 1 else None,
    )


def _sense(row: dict[str, Any], curve: np.ndarray, run: Run) -> Sense:
    def dated(event: str) -> Onset:
        return Onset(*(row[f"{event}_{field.replace('time', 'year')}"] for field in Onset._fields))

    return Sense(
        id=row["sense"],
        name=row["name"],
        words=row["top_words"].split(),
        substitutes=row["substitutes"].split(),
        phrases=row["phrases"].split("; ") if row["phrases"] else [],
        share=row["share"],
        uses=row["uses"],
        documents=row["documents"],
        unstable=row["stability"] is not None and row["stability"] < run.rules.verdict.stable,
        onset=dated("onset"),
        loss=dated("loss"),
        first_use=row["first_use"],
        last_use=row["last_use"],
        definition=row["definition"],
        definition_model=row["definition_model"],
        unit=run.unit,
        curve=curve.T[:3],
        counts=curve[:, 3].astype(int).tolist(),
        added=row["added"],
        name_probability=row["name_probability"],
    )
