"""Binning years into periods."""

from itertools import count
from typing import NamedTuple

import numpy as np

from dwsi_ppl.errors import InputError

MOST_PERIODS = 2000
FEWEST_USES = 8  # on average, in a default period that has any


class Periods(NamedTuple):
    """Equal stretches of years, each named by its first. Undated uses share one, named None."""

    first: int | None
    width: int
    size: int

    @classmethod
    def covering(cls, years: np.ndarray, width: int) -> "Periods":
        first, last = int(years.min()) // width, int(years.max()) // width
        return cls(first * width, width, last - first + 1)

    @property
    def years(self) -> np.ndarray:
        return (self.first or 0) + self.width * np.arange(self.size)

    def of(self, years: np.ndarray) -> np.ndarray:
        """Each year's period, or the nearest one."""
        return ((years - (self.first or 0)) // self.width).clip(0, self.size - 1)


UNDATED = Periods(None, 1, 1)


def choose_periods(years: np.ndarray, width: int | None, most: int) -> Periods:
    """Periods of `width` years. By default, the shortest round ones that the uses can fill."""
    if width is not None:
        periods = Periods.covering(years, width)
        if periods.size > MOST_PERIODS:
            raise InputError(
                f"years {years.min()} to {years.max()} make {periods.size:,} periods, and the "
                f"limit is {MOST_PERIODS:,}. Check the years, or raise --period"
            )
        return periods
    distinct = np.unique(years)
    for width in (step * 10**power for power in count() for step in (1, 2, 5)):
        periods = Periods.covering(years, width)
        occupied = len(np.unique(periods.of(distinct)))
        if periods.size <= most and (len(years) >= FEWEST_USES * occupied or occupied <= 2):
            return periods
    raise AssertionError
