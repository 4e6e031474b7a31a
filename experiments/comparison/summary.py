"""The main scores as one Markdown table, which also reads well in a terminal."""

import math
from collections.abc import Sequence

from experiments.comparison.outcomes import Outcome

MAIN = {"Macro F1": "macro_f1", "Micro F1": "micro_f1", "MAE": "mae"}
OVER_TIME = {"Emergence F1": "emergence_f1", "DTW": "dtw", "Euclidean": "euclidean"}


def markdown(outcomes: Sequence[Outcome]) -> str:
    dated = any("dtw" in outcome.scores for outcome in outcomes)
    cells = [_cells(outcome, OVER_TIME if dated else {}) for outcome in outcomes]
    rows = [list(cells[0]), *(list(row.values()) for row in cells)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in rows)


def _cells(outcome: Outcome, over_time: dict[str, str]) -> dict[str, str]:
    def numbers(titles: dict[str, str]) -> dict[str, str]:
        return {title: _shown(outcome.scores.get(name, math.nan)) for title, name in titles.items()}

    v_measure = _shown(outcome.scores["v_measure_mean"])
    if intervals := outcome.scores.get("intervals"):
        v_measure += " ({:.3f}-{:.3f})".format(*intervals["v_measure_mean"])
    return {
        "System": outcome.name,
        "Senses": outcome.sense_count,
        **numbers(MAIN),
        "V-measure (90%)": v_measure,
        **numbers(over_time),
        "Training": _shown(outcome.seconds, "{:,.0f} s"),
    }


def _shown(value: float, form: str = "{:.3f}") -> str:
    return "-" if math.isnan(value) else form.format(value)
