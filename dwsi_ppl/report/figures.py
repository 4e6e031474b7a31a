"""A target's senses as a figure for a paper."""

import textwrap
from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator, PercentFormatter

from dwsi_ppl.report.canvas import Canvas, as_typed
from dwsi_ppl.report.palette import GREYS, MOST_BANDS, colour, line
from dwsi_ppl.report.profiles import Sense, profiles
from dwsi_ppl.report.timeline import THIN, Timeline
from dwsi_ppl.store.run import Run

_WIDTH, _DPI = 7.0, 150  # inches: the text of a page
_TITLE, _TEXT, _SMALL = 12, 8.5, 7.5  # points
_COLUMNS = 3
_LEGEND: dict[str, Any] = {"frameon": False, "fontsize": _SMALL}
_THIN: dict[str, Any] = {"fc": GREYS["shade"], "linewidth": 0}
_EMPTY: dict[str, Any] = {"fc": "none", "ec": GREYS["thin"], "hatch": "////", "linewidth": 0}


def target_figure(run: Run, target: str) -> Figure:
    """Shares over time: in one chart, or a panel each for many senses. Without time, as bars."""
    run.fitted(target)  # says why, if there is nothing to draw
    (profile,) = profiles(run, [target])
    figure = Canvas(dpi=_DPI, layout="constrained")
    figure.suptitle(_wrapped(target, 56), x=0.01, ha="left", weight="bold", **as_typed(_TITLE))
    if profile.timeline is None:
        _bars(figure, profile.senses)
    elif len(profile.senses) <= MOST_BANDS:
        _together(figure, profile.senses, profile.timeline)
    else:
        _apart(figure, profile.senses, profile.timeline)
    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)
        axes.tick_params(labelsize=_SMALL)
    return figure


def _together(figure: Figure, senses: list[Sense], timeline: Timeline) -> None:
    figure.set_size_inches(_WIDTH, 4.4)
    shares, uses = figure.subplots(2, sharex=True, height_ratios=[5, 1])
    _shares(shares, senses, timeline, onset_step=0.05)
    shares.set_ylabel("Share of uses", fontsize=_TEXT)
    _uses(uses, timeline, ticks=9)
    uses.set_ylabel("Uses", fontsize=_TEXT)
    lines = [
        Line2D([], [], color=colour(s.id), linestyle=line(s.id), label=_caption(s, 28))
        for s in senses
    ]
    legend = shares.legend(
        handles=lines, loc="lower left", bbox_to_anchor=(0, 1), ncols=_COLUMNS, **_LEGEND
    )
    for text in legend.get_texts():
        text.set(**as_typed(_SMALL))
    _key(figure, senses, timeline)


def _apart(figure: Figure, senses: list[Sense], timeline: Timeline) -> None:
    rows = len(senses) // _COLUMNS + 1  # with room for the uses
    figure.set_size_inches(_WIDTH, 0.8 + 1.35 * rows)
    *panels, uses = (figure.add_subplot(rows, _COLUMNS, n + 1) for n in range(len(senses) + 1))
    for axes, sense in zip(panels, senses, strict=True):
        _shares(axes, [sense], timeline, onset_step=0.12)
        _time_axis(axes, timeline, ticks=4)
        axes.set_title(_caption(sense, 32), loc="left", **as_typed(_SMALL))
    _uses(uses, timeline, ticks=4)
    uses.set_title("Uses per period", loc="left", fontsize=_SMALL)
    figure.supylabel("Share of uses", fontsize=_TEXT)
    _key(figure, senses, timeline)


def _bars(figure: Figure, senses: list[Sense]) -> None:
    figure.set_size_inches(_WIDTH, 1.1 + 0.35 * len(senses))
    axes = figure.subplots()
    for row, sense in enumerate(senses):
        share, low, high = sense.curve[:, 0]
        axes.barh(row, share, 0.6, color=colour(sense.id))
        axes.hlines(row, low, high, color=GREYS["ink"], linewidth=1)
    axes.set_yticks(range(len(senses)), [_caption(s, 36) for s in senses], **as_typed(_TEXT))
    axes.set(xlim=(0, 1), ylim=(len(senses) - 0.4, -0.6))
    axes.set_xlabel("Share of uses, with its 90% interval", fontsize=_TEXT)
    axes.xaxis.set_major_formatter(PercentFormatter(1))


def _shares(axes: Axes, senses: list[Sense], timeline: Timeline, onset_step: float) -> None:
    """Curves with bands, and above them each onset with its interval."""
    for marked, look in ((timeline.thin, _THIN), (timeline.empty, _EMPTY)):
        spans = [(start, end - start) for start, end in timeline.spans(marked)]
        axes.broken_barh(spans, (0, 1), zorder=0, **look)
    top = 1.0
    for sense in senses:
        ink = colour(sense.id)
        for x, periods in timeline.strokes(~timeline.empty):
            share, low, high = sense.curve[:, periods]
            axes.fill_between(x, low, high, color=ink, alpha=0.18, linewidth=0)
            axes.plot(x, share, color=ink, linestyle=line(sense.id), linewidth=1.4)
        if sense.start:
            time, first, last = sense.start
            top += onset_step
            axes.hlines(top, first, last, color=ink, linewidth=1.2)
            axes.plot(time, top, "D", color=ink, markersize=4)
    axes.set_ylim(-0.01, top + onset_step / 2)
    axes.set_yticks([0, 0.5, 1], ["0%", "50%", "100%"])
    axes.spines["left"].set_bounds(0, 1)


def _uses(axes: Axes, timeline: Timeline, ticks: int) -> None:
    greys = [GREYS["thin" if thin else "bar"] for thin in timeline.thin]
    axes.bar(timeline.middles, timeline.uses, 0.85 * timeline.width, color=greys, snap=False)
    axes.yaxis.set_major_locator(MaxNLocator(3, steps=[1, 2, 5, 10], integer=True))
    _time_axis(axes, timeline, ticks)


def _time_axis(axes: Axes, timeline: Timeline, ticks: int) -> None:
    labels = timeline.ticks(ticks)
    axes.set_xticks(list(labels), labels.values())
    axes.set_xlim(timeline.limits)


def _key(figure: Figure, senses: list[Sense], timeline: Timeline) -> None:
    """What the marks mean, for those that are drawn."""
    grey = GREYS["bar"]
    marks: list[Artist] = [Patch(color=grey, alpha=0.4, linewidth=0, label="90% band")]
    if any(sense.start for sense in senses):
        label = "Onset, with 90% interval"
        marks.append(Line2D([], [], color=grey, marker="D", markersize=4, label=label))
    if timeline.thin.any():
        marks.append(Patch(label=f"Fewer than {THIN} uses", **_THIN))
    if timeline.empty.any():
        marks.append(Patch(label="No uses", **_EMPTY))
    figure.legend(handles=marks, loc="outside lower center", ncols=len(marks), **_LEGEND)


def _caption(sense: Sense, width: int) -> str:
    caption = _wrapped(f"{sense.id}. {sense.label}", width)
    return f"{caption}\n{sense.since}" if sense.start else caption


def _wrapped(text: str, width: int) -> str:
    return textwrap.fill(text, width, max_lines=3, placeholder=" …")
