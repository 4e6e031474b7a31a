"""The onset model's priors on time, as plain numbers that a run can save."""

from typing import Any, NamedTuple


class Timing(NamedTuple):
    """See models/onset.py. Durations are parts of the data's span."""

    starts_late: Any
    ends_early: Any
    rise: Any
    level: Any
    drift: Any
    least_stray: Any
    most_stray: Any

    @property
    def strays(self) -> list[float]:
        """The quartiles of that log-uniform prior, which stand for it on a grid."""
        return [self.least_stray ** (1 - q) * self.most_stray**q for q in (0.25, 0.75)]
