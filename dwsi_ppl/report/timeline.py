"""A target's periods, laid out along an axis of time."""

from dataclasses import dataclass
from functools import cached_property
from math import ceil
from typing import NamedTuple

import numpy as np
from matplotlib.ticker import MaxNLocator

from dwsi_ppl.features.time_units import Unit
from dwsi_ppl.report import wording

THIN = 5  # a period with fewer uses is marked


class Stroke(NamedTuple):
    """An unbroken piece of a curve: where its points lie, and the period whose value each takes."""

    x: list[float]
    periods: list[int]


@dataclass(frozen=True)
class Timeline:
    starts: np.ndarray  # each period's first time
    width: int
    uses: np.ndarray
    unit: Unit = Unit.YEAR
    extent: tuple[int, int] | None = None  # the first and last time of the uses

    @cached_property
    def ends(self) -> np.ndarray:
        """[periods, 2]: each one's first and last time, as far as the uses go."""
        ends = np.add.outer(self.starts, [0, self.width - 1])
        return ends.clip(*self.extent) if self.extent else ends

    @property
    def widths(self) -> np.ndarray:
        return np.ptp(self.ends, axis=1) + 1

    @property
    def middles(self) -> np.ndarray:
        return self.ends.mean(1)

    @property
    def limits(self) -> tuple[float, float]:
        return float(self.ends[0, 0] - 0.5), float(self.ends[-1, 1] + 0.5)

    @property
    def thin(self) -> np.ndarray:
        return (self.uses > 0) & (self.uses < THIN)

    @property
    def empty(self) -> np.ndarray:
        return self.uses == 0

    @cached_property
    def labels(self) -> list[str]:
        return [wording.span(first, last, self.unit) for first, last in self.ends.tolist()]

    def ticks(self, most: int) -> dict[int, str]:
        """Round times within the limits, with their labels."""
        low, high = self.limits
        if self.unit is Unit.YEAR:
            ticks = MaxNLocator(most, steps=[1, 2, 5, 10], integer=True).tick_values(low, high)
        else:  # whose labels are longer
            steps = (1, 2, 3, 6, 12) if self.unit is Unit.MONTH else (1, 2, 4)
            least = len(self.starts) / max(most - 2, 2)
            step = next((s for s in steps if s >= least), steps[-1] * ceil(least / steps[-1]))
            ticks = self.starts[self.starts % step == 0]
        return {int(tick): self.unit.label(int(tick)) for tick in ticks if low <= tick <= high}

    def strokes(self, marked: np.ndarray) -> list[Stroke]:
        """One for each run of marked periods. It reaches their edges, so that a lone one shows."""
        edges = np.flatnonzero(np.diff(marked, prepend=False, append=False)).reshape(-1, 2)
        middles, ends = self.middles.tolist(), self.ends.tolist()
        return [
            Stroke(
                [ends[first][0] - 0.5, *middles[first:end], ends[end - 1][1] + 0.5],
                [first, *range(first, end), end - 1],
            )
            for first, end in edges.tolist()
        ]

    def spans(self, marked: np.ndarray) -> list[tuple[float, float]]:
        """Where each run of marked periods begins and ends."""
        return [(stroke.x[0], stroke.x[-1]) for stroke in self.strokes(marked)]
