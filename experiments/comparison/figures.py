"""The counterparts of the paper's figures."""

from collections.abc import Sequence

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from dwsi_ppl.arrays import sums
from dwsi_ppl.eval import matching
from dwsi_ppl.eval.scores import Gold, score_senses
from dwsi_ppl.features.periods import choose_periods
from experiments.comparison.outcomes import Outcome
from experiments.labelled import certain

MOST_PERIODS = 30
PANELS_IN_A_ROW = 4
_PAIRED_COLOURS = colormaps["tab20"](np.arange(20))
COLOURS = [*_PAIRED_COLOURS[::2], *_PAIRED_COLOURS[1::2]]  # the strong ones first


def prevalence(outcomes: Sequence[Outcome], gold: Gold) -> Figure:
    """Figure 1: P(S|Y) of one target's gold senses, and of each system's paired senses."""
    assert gold.years is not None
    periods = choose_periods(gold.years, None, MOST_PERIODS)
    period = periods.of(gold.years)
    filled, uses = np.unique(period, return_counts=True)

    def shares(probabilities: np.ndarray) -> np.ndarray:
        return sums(period, probabilities)[filled].T / uses

    shown = [(outcome.name, outcome.example) for outcome in outcomes if outcome.example is not None]
    columns = min(len(shown), PANELS_IN_A_ROW)
    rows = -(-len(shown) // columns)
    figure = Figure(figsize=(3.2 * columns + 1, 2.5 * rows + 1), layout="constrained")
    years, true = periods.starts[filled], shares(certain(gold.senses))
    for number, (name, probabilities) in enumerate(shown):
        axes = figure.add_subplot(rows, columns, number + 1, title=name, ylim=(-0.03, 1.03))
        pairs = score_senses(gold, probabilities)["paired"]
        induced = shares(matching.paired_columns(probabilities, pairs))
        lines = []
        for sense, pair in enumerate(pairs):
            colour = COLOURS[sense % len(COLOURS)]
            lines += axes.plot(years, true[sense], "--", color=colour, linewidth=1)
            if pair != matching.UNPAIRED:
                axes.plot(years, induced[sense], color=colour, linewidth=2)
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]))
        axes.spines[["top", "right"]].set_visible(False)
    figure.suptitle(f"{_plain(gold.target)}: gold senses (dashed) and induced senses (solid)")
    figure.supylabel("share of uses, P(S|Y)", fontsize="medium")
    names = [_plain(name) for name in gold.names]
    figure.legend(lines, names, loc="outside lower center", ncols=4, frameon=False)
    return figure


def v_measure_quantiles(outcomes: Sequence[Outcome]) -> Figure:
    """Figure 2: the targets' V-measures in rising order. The area under a line is their mean."""
    figure = Figure(figsize=(8, 4.5), layout="constrained")
    axes = figure.add_subplot(xlim=(0, 1), ylim=(-0.02, 1.02))
    for outcome, colour in zip(outcomes, COLOURS, strict=False):
        values = np.sort(outcome.senses.drop_duplicates("target")["v_measure"])
        edges = np.linspace(0, 1, len(values) + 1)
        axes.stairs(values, edges, baseline=None, color=colour, linewidth=1.8, label=outcome.name)
    axes.set(title="V-measure by target", xlabel="quantile of targets", ylabel="V-measure")
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside right upper", frameon=False)
    return figure


def _plain(text: str) -> str:
    """Matplotlib reads text between dollar signs as a formula."""
    return text.replace("$", r"\$")
