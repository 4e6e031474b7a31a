"""The panels that compare groups, one for each sense."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from dwsi_ppl.report.canvas import SMALL, as_typed, wrapped
from dwsi_ppl.report.groups import GroupComparison
from dwsi_ppl.report.palette import GREYS, GROUP_STYLES
from dwsi_ppl.report.timeline import Timeline

MOST_BARS = 8


def curves(axes: Axes, comparison: GroupComparison, timeline: Timeline) -> None:
    for (_, curve), (ink, line) in zip(comparison.drawn, GROUP_STYLES, strict=False):
        for x, periods in timeline.strokes(~np.isnan(curve[0])):
            share, low, high = curve[:, periods]
            axes.fill_between(x, low, high, color=ink, alpha=0.15, linewidth=0)
            axes.plot(x, share, color=ink, linestyle=line, linewidth=1.2)
    axes.set_ylim(-0.01, 1.02)
    axes.set_yticks([0, 0.5, 1], ["0%", "50%", "100%"])


def bars(axes: Axes, comparison: GroupComparison, ink: str) -> None:
    rows = comparison.rows[:MOST_BARS]
    for place, row in enumerate(rows):
        axes.barh(place, row["share"], 0.6, color=ink)
        axes.hlines(place, row["low"], row["high"], color=GREYS["ink"], linewidth=1)
    axes.set_yticks(range(len(rows)), [wrapped(r["group"], 14) for r in rows], **as_typed(SMALL))
    axes.set(xlim=(0, 1), ylim=(len(rows) - 0.4, -0.6), xticks=[0, 0.5, 1])
    axes.xaxis.set_major_formatter(PercentFormatter(1))
