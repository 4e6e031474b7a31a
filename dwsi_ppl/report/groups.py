"""A run's tables of groups, regrouped by sense for display."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from dwsi_ppl.findings import table_dates
from dwsi_ppl.findings.certainty import attestations
from dwsi_ppl.findings.target import Target
from dwsi_ppl.report import wording
from dwsi_ppl.report.palette import GROUP_STYLES
from dwsi_ppl.report.quotations import Quotation, sentences
from dwsi_ppl.store.run import Run

SURE = 0.99  # From this probability, groups are said to differ.
LIKELY = 0.8  # From this probability, a group is said to have taken a sense up first.


@dataclass(frozen=True)
class GroupComparison:
    """The groups' use of one sense. The largest group comes first."""

    rows: list[dict[str, Any]]  # of groups.tsv
    curves: np.ndarray  # [groups, 3, periods]: as `Sense.curve`

    @property
    def drawn(self) -> list[tuple[str, np.ndarray]]:
        return [
            (row["group"], curve)
            for row, curve in zip(self.rows[: len(GROUP_STYLES)], self.curves, strict=False)
        ]

    @property
    def is_late(self) -> bool:
        return self.rows[0]["first_probability"] is not None

    @property
    def difference(self) -> str:
        more = [row["group"] for row in self.rows if row["higher_probability"] >= SURE]
        less = [row["group"] for row in self.rows if 1 - row["higher_probability"] >= SURE]
        if not (more or less):
            return "No group clearly uses it more than the others of its time."
        parts = [
            f"{how} in {', '.join(names)}"
            for how, names in (("commoner", more), ("rarer", less))
            if names
        ]
        return f"Among uses of the same time, it is {', and '.join(parts)}."

    @property
    def first(self) -> str:
        if not self.is_late:
            return ""
        best = max(self.rows, key=lambda row: row["first_probability"])
        probability = wording.percent(best["first_probability"])
        if best["first_probability"] < LIKELY and best["took_turns"]:
            return (
                "The groups took turns in these texts, so they cannot be compared on who was "
                "first: a group may only have had the first chance."
            )
        if best["first_probability"] < LIKELY:
            return f"No group clearly took it up first (the highest probability is {probability})."
        return f"It was first taken up in {best['group']}, with a probability of {probability}."


def first_uses(target: Target, sense: int, language: str) -> list[tuple[str, Quotation]]:
    """Each group's first clear use of the sense at this position, the earliest first."""
    names, group, use, time, *_ = target.printings
    clear = np.flatnonzero(attestations(target, sense)[use])
    clear = clear[np.argsort(time[clear], kind="stable")]
    firsts = clear[np.sort(np.unique(group[clear], return_index=True)[1])]
    quoted = sentences(target, use[firsts], language)
    return [(names[group[n]], quotation) for n, quotation in zip(firsts, quoted, strict=True)]


def comparisons(run: Run, target: str) -> list[GroupComparison]:
    """One for each sense, or none without two groups and two senses."""
    if "groups" not in run.tables:
        return []
    overall, by_period = (
        table_dates.counted(run.tables[name].filter(pl.col("target") == target), run.unit)
        for name in ("groups", "group_prevalence")
    )
    if not overall["higher_probability"].count():
        return []
    return [
        GroupComparison(
            rows.rows(named=True),
            periods.select("share", "low", "high")
            .to_numpy()
            .reshape(len(rows), -1, 3)
            .swapaxes(1, 2),
        )
        for rows, periods in zip(
            overall.partition_by("sense"), by_period.partition_by("sense"), strict=True
        )
    ]
