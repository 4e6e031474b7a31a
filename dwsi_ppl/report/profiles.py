"""A run's tables, regrouped by target for display."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from dwsi_ppl.findings.onsets import Onset
from dwsi_ppl.report.timeline import Timeline
from dwsi_ppl.store.run import Run


@dataclass(frozen=True)
class Sense:
    id: int
    name: str | None
    words: list[str]
    substitutes: list[str]
    share: float
    uses: int
    documents: int
    unstable: bool
    onset: Onset
    curve: np.ndarray  # [3, periods]: the share, and its band's low and high; NaN without uses

    @property
    def label(self) -> str:
        return self.name or ", ".join((self.substitutes or self.words)[:3])

    @property
    def start(self) -> tuple[int, int, int] | None:
        """The year of a claimed onset, and its interval."""
        year, low, high = self.onset.year, self.onset.low, self.onset.high
        return None if year is None or low is None or high is None else (year, low, high)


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


def ranked(run: Run) -> list[str]:
    """The targets, most changed first and unfitted last."""
    table = run.tables["targets"].sort(
        "change", pl.col("status") == "ok", descending=True, nulls_last=True, maintain_order=True
    )
    return table["target"].to_list()


def profiles(run: Run, names: Sequence[str]) -> list[Profile]:
    targets, senses, prevalence = (
        run.tables[table].filter(pl.col("target").is_in(names)).partition_by("target", as_dict=True)
        for table in ("targets", "senses", "prevalence")
    )
    return [
        _profile(
            targets[key].row(0, named=True),
            senses.get(key),
            prevalence.get(key),
            run.rules.verdict.stable,
        )
        for key in zip(names, strict=True)
    ]


def _profile(
    row: dict[str, Any], senses: pl.DataFrame | None, prevalence: pl.DataFrame | None, stable: float
) -> Profile:
    name, uses, message = row["target"], row["uses"], row["message"]
    if senses is None or prevalence is None:
        return Profile(name, uses, row["status"], message, None, [], None)
    curves = prevalence.select("share", "low", "high").to_numpy().reshape(len(senses), -1, 3)
    periods = prevalence.head(curves.shape[1])
    timeline = Timeline(periods["year"].to_numpy(), row["period"], periods["uses"].to_numpy())
    change = row["change"], row["change_low"], row["change_high"]
    return Profile(
        name,
        uses,
        row["verdict"],
        message,
        None if row["change"] is None else change,
        [_sense(*pair, stable) for pair in zip(senses.rows(named=True), curves, strict=True)],
        timeline if len(periods) > 1 else None,
    )


def _sense(row: dict[str, Any], curve: np.ndarray, stable: float) -> Sense:
    return Sense(
        id=row["sense"],
        name=row["name"],
        words=row["top_words"].split(),
        substitutes=row["substitutes"].split(),
        share=row["share"],
        uses=row["uses"],
        documents=row["documents"],
        unstable=row["stability"] is not None and row["stability"] < stable,
        onset=Onset(*(row[f"onset_{field}"] for field in Onset._fields)),
        curve=curve.T,
    )
