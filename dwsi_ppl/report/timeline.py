"""A target's periods, laid out along an axis of years."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from matplotlib.ticker import MaxNLocator

from dwsi_ppl.report import wording

THIN = 5  # a period with fewer uses is marked


class Stroke(NamedTuple):
    """An unbroken piece of a curve: where its points lie, and the period whose value each takes."""

    x: list[float]
    periods: list[int]


@dataclass(frozen=True)
class Timeline:
    starts: np.ndarray  # each period's first year
    width: int
    uses: np.ndarray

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
        return [wording.years(start, start + self.width - 1) for start in self.starts.tolist()]

    def ticks(self, most: int) -> list[float]:
        """Round years within the limits."""
        low, high = self.limits
        ticks = MaxNLocator(most, steps=[1, 2, 5, 10], integer=True).tick_values(low, high)
        return [float(tick) for tick in ticks if low <= tick <= high]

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
