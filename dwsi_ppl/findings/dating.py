"""Whether and when each cluster starts late, by the model's posterior alone."""

from typing import NamedTuple

import numpy as np

from dwsi_ppl.eval.emergence import WINDOW, absent, lr_emerge_time
from dwsi_ppl.findings.certainty import attestations
from dwsi_ppl.findings.target import INTERVAL, Target


class LateStart(NamedTuple):
    """The probability that a sense starts late, and if so when, with a 90% interval."""

    probability: float
    time: int | None = None
    low: int | None = None
    high: int | None = None


def late_starts(target: Target) -> list[LateStart]:
    """One for each sense."""
    senses = target.senses
    if np.ptp(target.times) == 0:
        return [LateStart(0.0)] * len(senses.ids)
    draws = start_times(target).reshape(-1, len(senses.ids)).T
    return [_start(target, sense, times) for sense, times in enumerate(draws)]


def start_times(target: Target) -> np.ndarray:
    """[chains, draws, senses]: times, or NaN. None is after a use that the user has confirmed.

    A model without the site `start` is dated by its share curves.
    """
    senses = target.senses
    starts = surge_times(target) if senses.start_draws is None else senses.start_draws.copy()
    for sense in np.unique(target.assigned[target.is_labelled]):
        confirmed = target.confirmed_times(sense)
        too_late = starts[..., sense] > confirmed[0]
        starts[too_late, sense] = antedated(starts[too_late, sense], confirmed, target.times)
    return starts


def antedated(starts: np.ndarray, confirmed: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Draws of a sense's true start, for `starts` that come after its first `confirmed` use.

    The model took such uses for look-alikes, and dated the time when the sense became common. It
    was rare before that, and is unlikely to have been caught at its very beginning. If k sightings
    lie in the N uses from the first of them to that time, it began m or more uses earlier with

        P = (N / (N + m)) ** k

    as for the range of a fossil (Strauss & Sadler 1989). Before the first of all `times` is NaN.
    """
    times = np.sort(times)
    first = np.flatnonzero(times == confirmed[0]).mean()  # Its place within its date is unknown.
    span, sightings = np.searchsorted(times, starts) - first, np.searchsorted(confirmed, starts)
    levels = (np.random.default_rng(0).permutation(len(starts)) + 0.5) / len(starts)
    place = np.round(first - span * (levels ** (-1 / sightings) - 1))
    earlier = times[place.clip(0).astype(int)]
    return np.where(earlier > times[0], earlier, np.nan)


def surge_times(target: Target) -> np.ndarray:
    """LREmergeTime on each draw of each curve: [chains, draws, senses] times, or NaN.

    Periods without data are left out, since a gap is not an absence.
    """
    filled = target.period_uses > 0
    curves = np.moveaxis(target.senses.share_draws[:, :, filled], 2, -1)
    first = first_present(curves)
    times = target.periods.starts[filled][np.nan_to_num(first).astype(int)]
    return np.where(np.isnan(first), np.nan, times)


def first_present(curves: np.ndarray) -> np.ndarray:
    """The first time inside the surge at which the sense is present, or NaN without an onset.

    A surge that is under way from the very start is no onset. The first window counts only if the
    sense is absent for most of it.
    """
    surge = lr_emerge_time(curves)
    since = np.arange(curves.shape[-1]) - surge[..., None]
    present = ~absent(curves) & (since >= 0) & (since < WINDOW)
    first = present.argmax(-1)
    return np.where(present.any(-1) & (first > WINDOW // 2), first, np.nan)


def _start(target: Target, sense: int, draws: np.ndarray) -> LateStart:
    times = draws[np.isfinite(draws)]
    if not len(times):
        return LateStart(0.0)
    low, high = _interval(target, times)
    high = int(target.confirmed_times(sense).min(initial=high))
    periods = target.periods.starts[target.periods.of(times.astype(int))]
    seen = target.times >= np.clip(_likeliest(periods, np.ptp(target.times) / 50), low, high)
    if target.senses.start_draws is not None:
        # Where uses are sparse, the sense may have begun unseen. We name the first that shows it.
        seen &= attestations(target, sense)
    return LateStart(len(times) / len(draws), int(target.times[seen].min(initial=high)), low, high)


def _interval(target: Target, times: np.ndarray) -> tuple[int, int]:
    """The draws' interval, in the units that the data can tell apart.

    Those are whole periods, and whole gaps: a start at any time after one date shows at the next.
    """
    ends = np.quantile(times, INTERVAL, method="nearest").astype(int)
    first, last = target.periods.starts[target.periods.of(ends)]
    dates = np.unique(target.times)
    low = dates[dates < first].max(initial=dates[0]) + 1
    within = dates[(dates >= last) & (dates < last + target.periods.width)]
    high = within[-1] if len(within) else dates[dates >= last].min(initial=dates[-1])
    return int(min(low, high)), int(high)


def _likeliest(times: np.ndarray, smoothing: float) -> int:
    """The mode. The median would sit in the middle of any gap before the first use."""
    values, counts = np.unique(times, return_counts=True)
    return int(
        values[(np.exp(-np.square((values[:, None] - values) / smoothing) / 2) @ counts).argmax()]
    )
