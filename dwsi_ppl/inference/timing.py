"""The onset model's priors on time, as plain numbers that a run can save."""

from typing import Any, NamedTuple


class Timing(NamedTuple):
    """See models/onset.py. Durations are parts of the data's span."""

    starts_late: Any
    ends_early: Any
    rise: Any
    level: Any
    drift: Any
    stray: Any
