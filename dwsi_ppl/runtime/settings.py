"""The choices that decide a fit's result, checked before any work starts."""

from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

from dwsi_ppl.errors import InputError
from dwsi_ppl.features.time_units import Unit

MOST_SENSES = 100
_RANGES = {
    "window": (1, 200),
    "seed": (0, 2**63),
    "restarts": (1, 1000),
    "max_senses": (2, MOST_SENSES),
    "max_steps": (1, 10**9),
}


@dataclass(frozen=True)
class Settings:
    senses: int | str
    window: int
    period: int | str | None  # years, or the name of a finer unit
    seed: int
    restarts: int
    max_senses: int
    max_steps: int
    granularity: float
    inference: str
    group: str | None = None
    keep_reprints: bool | None = None

    def __post_init__(self) -> None:
        checked: dict[str, Any] = {
            name: whole_number(name, getattr(self, name), *limits)
            for name, limits in _RANGES.items()
        }
        checked["period"] = checked_period(self.period)
        if self.senses not in ("auto", "gold"):
            number = int(self.senses) if str(self.senses).isdecimal() else self.senses
            checked["senses"] = whole_number("senses", number, 1, MOST_SENSES, "auto, gold or ")
        if not (isinstance(self.granularity, Real) and 0 < self.granularity < 1000):
            raise InputError(f"--granularity is a number above 0, not {self.granularity!r}")
        if self.inference not in ("auto", "collapsed", "gradient", "nuts"):
            raise InputError(
                f"--inference is auto, collapsed, gradient or nuts, not {self.inference!r}"
            )
        if self.group is not None and not (isinstance(self.group, str) and self.group.strip()):
            raise InputError(f"--group is the name of a column, not {self.group!r}")
        self.__dict__.update(checked, granularity=float(self.granularity))

    @property
    def unit(self) -> Unit:
        return Unit.of_period(self.period)


def checked_period(period: Any) -> int | str | None:
    if period is None or (isinstance(period, str) and period in set(Unit) - {Unit.YEAR}):
        return period and str(period)
    years = 1 if period == "year" else int(period) if str(period).isdecimal() else period
    return whole_number("period", years, 1, 10**6, "quarter, month, week or ")


def whole_number(name: str, value: Any, low: int, high: int, others: str = "") -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        limits = f"from {low} to {high}" if high <= 1000 else f"of {low} or more"
        raise InputError(
            f"--{name.replace('_', '-')} is {others}a whole number {limits}, not {value!r}"
        )
    return int(value)
