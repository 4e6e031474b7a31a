"""Binning times into periods."""

from itertools import count
from typing import NamedTuple

import numpy as np

from dwsi_ppl.errors import InputError
from dwsi_ppl.features.time_units import Unit

MOST_PERIODS = 2000
FEWEST_PER_PERIOD = 8  # that default periods must hold on average, leaving aside the empty ones


class Periods(NamedTuple):
    """`size` periods of `width` units each, from `first`. Undated uses have one, from None."""

    first: int | None
    width: int
    size: int
    unit: Unit = Unit.YEAR

    @classmethod
    def covering(cls, times: np.ndarray, width: int, unit: Unit = Unit.YEAR) -> "Periods":
        first, last = int(times.min()) // width, int(times.max()) // width
        return cls(first * width, width, last - first + 1, unit)

    @property
    def starts(self) -> np.ndarray:
        return (self.first or 0) + self.width * np.arange(self.size)

    def mirrored(self) -> "Periods":
        """The same periods, for times that are negated."""
        last = None if self.first is None else self.first + self.width * self.size - 1
        return self._replace(first=last and -last)

    def of(self, times: np.ndarray) -> np.ndarray:
        """Each time's period, or the nearest one."""
        return ((times - (self.first or 0)) // self.width).clip(0, self.size - 1)


def choose_periods(
    times: np.ndarray, width: int | None, most: int, unit: Unit = Unit.YEAR
) -> Periods:
    """Periods of `width` units. By default, the shortest round ones that the uses can fill."""
    if not len(times):
        return Periods(None, 1, 1, unit)
    if width is not None:
        periods = Periods.covering(times, width, unit)
        if periods.size > MOST_PERIODS:
            first, last = unit.years([times.min(), times.max()])
            raise InputError(
                f"years {first} to {last} make {periods.size:,} periods, and the "
                f"limit is {MOST_PERIODS:,}. Check the years, or raise --period"
            )
        return periods
    distinct = np.unique(times)
    round_widths = (step * 10**power for power in count() for step in (1, 2, 5))
    while True:
        periods = Periods.covering(times, next(round_widths), unit)
        occupied = len(np.unique(periods.of(distinct)))
        if periods.size <= most and (len(times) >= FEWEST_PER_PERIOD * occupied or occupied <= 2):
            return periods
