"""The numbers from which assets/charts.js draws a target. Shares are in thousandths."""

from typing import Any

import numpy as np

from dwsi_ppl.report import palette
from dwsi_ppl.report.chapters import Chapter
from dwsi_ppl.report.gold import GoldLabel
from dwsi_ppl.report.groups import GroupComparison
from dwsi_ppl.report.profiles import Sense
from dwsi_ppl.report.timeline import Timeline

_TICKS = 6


def chart_data(chapter: Chapter) -> dict[str, Any]:
    profile, timeline = chapter.profile, chapter.profile.timeline
    data: dict[str, Any] = {
        "name": profile.name,
        "senses": [_sense(sense) for sense in profile.senses],
        "marking": chapter.marking,
    }
    if timeline is None:
        return data
    data["timeline"] = _timeline(timeline)
    if chapter.rates is not None:
        data["rates"] = {
            "strokes": timeline.strokes(~np.isnan(chapter.rates[0])),
            "senses": np.nan_to_num(chapter.rates).round(2).tolist(),
        }
    if chapter.by_group:
        data["groups"] = [_groups(comparison, timeline) for comparison in chapter.by_group]
    if chapter.against_gold is not None:
        labels = chapter.against_gold.labels
        data["gold"] = {
            "strokes": timeline.strokes(~np.isnan(labels[0].shares)),
            "labels": [_label(label) for label in labels],
        }
    return data


def _timeline(timeline: Timeline) -> dict[str, Any]:
    ticks = timeline.ticks(_TICKS)
    return {
        "limits": timeline.limits,
        "ticks": list(ticks),
        "tickLabels": list(ticks.values()),
        "widths": timeline.widths.tolist(),
        "middles": timeline.middles.tolist(),
        "labels": timeline.labels,
        "uses": timeline.uses.tolist(),
        "thin": np.flatnonzero(timeline.thin).tolist(),
        "thinSpans": timeline.spans(timeline.thin),
        "emptySpans": timeline.spans(timeline.empty),
        "strokes": timeline.strokes(~timeline.empty),
    }


def _sense(sense: Sense) -> dict[str, Any]:
    share, low, high = _thousandths(sense.curve)
    return {
        "id": sense.id,
        "label": sense.label,
        "unstable": sense.unstable,
        "counts": sense.counts,
        "colour": palette.colour(sense.id),
        "line": palette.line(sense.id),
        "share": share,
        "low": low,
        "high": high,
        "onset": sense.start,
        "loss": sense.end,
    }


def _groups(comparison: GroupComparison, timeline: Timeline) -> list[dict[str, Any]]:
    return [
        {
            "name": name,
            "colour": colour,
            "line": line,
            "strokes": timeline.strokes(~np.isnan(curve[0])),
            **dict(zip(("share", "low", "high"), _thousandths(curve), strict=True)),
        }
        for (name, curve), (colour, line) in zip(
            comparison.drawn, palette.GROUP_STYLES, strict=False
        )
    ]


def _label(label: GoldLabel) -> dict[str, Any]:
    return {"name": label.name, "sense": label.sense, "share": _thousandths(label.shares)}


def _thousandths(shares: np.ndarray) -> list[Any]:
    """No stroke visits a period without a share, so 0 can stand there."""
    return np.rint(1000 * np.nan_to_num(shares)).astype(int).tolist()
