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

    @property
    def middles(self) -> np.ndarray:
        return self.starts + (self.width - 1) / 2

    @property
    def limits(self) -> tuple[float, float]:
        return float(self.starts[0] - 0.5), float(self.starts[-1] + self.width - 0.5)

    @property
    def thin(self) -> np.ndarray:
        return (self.uses > 0) & (self.uses < THIN)

    @property
    def empty(self) -> np.ndarray:
        return self.uses == 0

    @cached_property
    def labels(self) -> list[str]:
        return [
            wording.span(start, start + self.width - 1, self.unit) for start in self.starts.tolist()
        ]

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
        middles, half = self.middles.tolist(), self.width / 2
        return [
            Stroke(
                [middles[first] - half, *middles[first:end], middles[end - 1] + half],
                [first, *range(first, end), end - 1],
            )
            for first, end in edges.tolist()
        ]

    def spans(self, marked: np.ndarray) -> list[tuple[float, float]]:
        """Where each run of marked periods begins and ends."""
        return [(stroke.x[0], stroke.x[-1]) for stroke in self.strokes(marked)]
