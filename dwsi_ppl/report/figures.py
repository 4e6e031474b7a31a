"""A target's senses as a figure for a paper."""

from math import ceil
from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator, PercentFormatter

from dwsi_ppl.report import group_figures
from dwsi_ppl.report.canvas import SMALL, TEXT, TITLE, Canvas, as_typed, wrapped
from dwsi_ppl.report.groups import GroupComparison, comparisons
from dwsi_ppl.report.palette import GREYS, GROUP_STYLES, MOST_BANDS, colour, line
from dwsi_ppl.report.profiles import Sense, profiles
from dwsi_ppl.report.timeline import THIN, Timeline
from dwsi_ppl.store.run import Run

_WIDTH, _DPI = 7.0, 150  # inches: the text of a page
_COLUMNS = 3
Panel = Figure | SubFigure
_LEGEND: dict[str, Any] = {"frameon": False, "fontsize": SMALL}
_ONSET: dict[str, Any] = {"marker": "D", "markersize": 4}
_LOSS: dict[str, Any] = {"marker": "X", "markersize": 6}
_THIN: dict[str, Any] = {"fc": GREYS["shade"], "linewidth": 0}
_EMPTY: dict[str, Any] = {"fc": "none", "ec": GREYS["thin"], "hatch": "////", "linewidth": 0}


def target_figure(run: Run, target: str) -> Figure:
    """Shares over time: in one chart, or a panel each for many senses. Without time, as bars."""
    _ = run.target(target).senses  # says why, if there is nothing to draw
    (profile,) = profiles(run, [target])
    figure = Canvas(dpi=_DPI, layout="constrained")
    figure.suptitle(wrapped(target, 56), x=0.01, ha="left", weight="bold", **as_typed(TITLE))
    senses, timeline, by_group = profile.senses, profile.timeline, comparisons(run, target)
    heights = [_height(senses, timeline), 0.7 + 1.5 * ceil(len(by_group) / _COLUMNS)]
    figure.set_size_inches(_WIDTH, sum(heights) if by_group else heights[0])
    main: Panel = figure
    if by_group:
        grid = figure.add_gridspec(2, height_ratios=heights)
        main, below = figure.add_subfigure(grid[0]), figure.add_subfigure(grid[1])
        _groups(below, str(run.about.settings.group), senses, by_group, timeline)
    if timeline is None:
        _bars(main, senses)
    else:
        (_one_chart if len(senses) <= MOST_BANDS else _panel_per_sense)(main, senses, timeline)
    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)
        axes.tick_params(labelsize=SMALL)
    return figure


def _height(senses: list[Sense], timeline: Timeline | None) -> float:
    if timeline is None:
        return 1.1 + 0.35 * len(senses)
    return 4.4 if len(senses) <= MOST_BANDS else 0.8 + 1.35 * (len(senses) // _COLUMNS + 1)


def _one_chart(figure: Panel, senses: list[Sense], timeline: Timeline) -> None:
    shares, uses = figure.subplots(2, sharex=True, height_ratios=[5, 1])
    _shares(shares, senses, timeline, onset_step=0.05)
    shares.set_ylabel("Share of uses", fontsize=TEXT)
    _uses(uses, timeline, ticks=9)
    uses.set_ylabel("Uses", fontsize=TEXT)
    lines = [
        Line2D([], [], color=colour(s.id), linestyle=line(s.id), label=_caption(s, 28))
        for s in senses
    ]
    legend = shares.legend(
        handles=lines, loc="lower left", bbox_to_anchor=(0, 1), ncols=_COLUMNS, **_LEGEND
    )
    for text in legend.get_texts():
        text.set(**as_typed(SMALL))
    _key(figure, senses, timeline)


def _panel_per_sense(figure: Panel, senses: list[Sense], timeline: Timeline) -> None:
    rows = len(senses) // _COLUMNS + 1  # with room for the uses
    *panels, uses = (figure.add_subplot(rows, _COLUMNS, n + 1) for n in range(len(senses) + 1))
    for axes, sense in zip(panels, senses, strict=True):
        _shares(axes, [sense], timeline, onset_step=0.12)
        _time_axis(axes, timeline, ticks=4)
        axes.set_title(_caption(sense, 32), loc="left", **as_typed(SMALL))
    _uses(uses, timeline, ticks=4)
    uses.set_title("Uses per period", loc="left", fontsize=SMALL)
    figure.supylabel("Share of uses", fontsize=TEXT)
    _key(figure, senses, timeline)


def _bars(figure: Panel, senses: list[Sense]) -> None:
    axes = figure.subplots()
    for row, sense in enumerate(senses):
        share, low, high = sense.curve[:, 0]
        axes.barh(row, share, 0.6, color=colour(sense.id))
        axes.hlines(row, low, high, color=GREYS["ink"], linewidth=1)
    axes.set_yticks(range(len(senses)), [_caption(s, 36) for s in senses], **as_typed(TEXT))
    axes.set(xlim=(0, 1), ylim=(len(senses) - 0.4, -0.6))
    axes.set_xlabel("Share of uses, with its 90% interval", fontsize=TEXT)
    axes.xaxis.set_major_formatter(PercentFormatter(1))


def _groups(
    figure: Panel,
    column: str,
    senses: list[Sense],
    by_group: list[GroupComparison],
    timeline: Timeline | None,
) -> None:
    figure.suptitle(wrapped(f"Share by {column}", 80), x=0.01, ha="left", **as_typed(TEXT))
    columns = min(len(senses), _COLUMNS)
    for number, (sense, comparison) in enumerate(zip(senses, by_group, strict=True), 1):
        axes = figure.add_subplot(ceil(len(senses) / columns), columns, number)
        axes.set_title(wrapped(f"{sense.id}. {sense.label}", 32), loc="left", **as_typed(SMALL))
        if timeline is None:
            group_figures.bars(axes, comparison, colour(sense.id))
        else:
            group_figures.curves(axes, comparison, timeline)
            _time_axis(axes, timeline, ticks=4)
    if timeline:
        lines = [Line2D([], [], color=ink, linestyle=dash) for ink, dash in GROUP_STYLES]
        names = [wrapped(name, 24) for name, _ in by_group[0].drawn]
        legend = figure.legend(
            lines[: len(names)], names, loc="outside lower center", ncols=len(names), **_LEGEND
        )
        for text in legend.get_texts():
            text.set(**as_typed(SMALL))


def _shares(axes: Axes, senses: list[Sense], timeline: Timeline, onset_step: float) -> None:
    """Curves with bands, and above them each onset and loss with its interval."""
    for marked, style in ((timeline.thin, _THIN), (timeline.empty, _EMPTY)):
        spans = [(start, end - start) for start, end in timeline.spans(marked)]
        axes.broken_barh(spans, (0, 1), zorder=0, **style)
    top = 1.0
    for sense in senses:
        ink = colour(sense.id)
        for x, periods in timeline.strokes(~timeline.empty):
            share, low, high = sense.curve[:, periods]
            axes.fill_between(x, low, high, color=ink, alpha=0.18, linewidth=0)
            axes.plot(x, share, color=ink, linestyle=line(sense.id), linewidth=1.4)
        for claim, marker in ((sense.start, _ONSET), (sense.end, _LOSS)):
            if claim:
                time, first, last = claim
                top += onset_step
                axes.hlines(top, first, last, color=ink, linewidth=1.2)
                axes.plot(time, top, color=ink, **marker)
    axes.set_ylim(-0.01, top + onset_step / 2)
    axes.set_yticks([0, 0.5, 1], ["0%", "50%", "100%"])
    axes.spines["left"].set_bounds(0, 1)


def _uses(axes: Axes, timeline: Timeline, ticks: int) -> None:
    greys = [GREYS["thin" if thin else "bar"] for thin in timeline.thin]
    axes.bar(timeline.middles, timeline.uses, 0.85 * timeline.widths, color=greys, snap=False)
    axes.yaxis.set_major_locator(MaxNLocator(3, steps=[1, 2, 5, 10], integer=True))
    _time_axis(axes, timeline, ticks)


def _time_axis(axes: Axes, timeline: Timeline, ticks: int) -> None:
    labels = timeline.ticks(ticks)
    axes.set_xticks(list(labels), labels.values())
    axes.set_xlim(timeline.limits)


def _key(figure: Panel, senses: list[Sense], timeline: Timeline) -> None:
    """What the marks mean, for those that are drawn."""
    grey = GREYS["bar"]
    marks: list[Artist] = [Patch(color=grey, alpha=0.4, linewidth=0, label="90% band")]
    if any(sense.start for sense in senses):
        marks.append(Line2D([], [], color=grey, label="Onset, with 90% interval", **_ONSET))
    if any(sense.end for sense in senses):
        marks.append(Line2D([], [], color=grey, label="Loss, with 90% interval", **_LOSS))
    if timeline.thin.any():
        marks.append(Patch(label=f"Fewer than {THIN} uses", **_THIN))
    if timeline.empty.any():
        marks.append(Patch(label="No uses", **_EMPTY))
    figure.legend(handles=marks, loc="outside lower center", ncols=len(marks), **_LEGEND)


def _caption(sense: Sense, width: int) -> str:
    caption = wrapped(f"{sense.id}. {sense.label}", width)
    return "\n".join(filter(None, [caption, sense.since, sense.until]))
