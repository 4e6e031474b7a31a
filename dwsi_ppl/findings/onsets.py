"""Whether and when each sense appeared."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from dwsi_ppl.eval.emergence import WINDOW, absent, lr_emerge_time
from dwsi_ppl.findings.target import INTERVAL, Target

CONFIDENT = 0.9

IS_DRIFT = "follows the general drift of the language"
MAY_BE_DRIFT = "general drift of the language was not ruled out"
TOO_NARROW = "rests on one or two documents, or on a repeated sentence"
TOO_THIN = "the early data is too thin to tell"


class OnsetRules(NamedTuple):
    claim: float = 0.5  # the probability from which an onset is claimed
    fewest_documents: int = 3
    fewest_expected: int = 3  # early uses that we should have seen, to speak of a sense's absence


class Onset(NamedTuple):
    probability: float
    year: int | None = None
    low: int | None = None
    high: int | None = None
    note: str = ""


# The probability that an onset, of a sense in a year, is more than drift; None if that is unknown.
DriftCheck = Callable[[Target, int, int], float | None]


def onsets(target: Target, rules: OnsetRules, beyond_drift: DriftCheck | None) -> list[Onset]:
    """One for each sense."""
    senses = target.senses
    if np.ptp(target.years) == 0:
        return [Onset(0.0, note="the uses have one date or none")] * len(senses.ids)
    starts = surge_years(target) if senses.start_draws is None else senses.start_draws
    draws = starts.reshape(-1, len(senses.ids)).T
    return [_onset(target, sense, years, rules, beyond_drift) for sense, years in enumerate(draws)]


def surge_years(target: Target) -> np.ndarray:
    """LREmergeTime on each draw of each curve: [chains, draws, senses] years, or NaN.

    Periods without data are left out, since a gap is not an absence.
    """
    filled = target.period_uses > 0
    curves = np.moveaxis(target.senses.share_draws[:, :, filled], 2, -1)
    first = first_present(curves)
    years = target.periods.years[filled][np.nan_to_num(first).astype(int)]
    return np.where(np.isnan(first), np.nan, years)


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


def _onset(
    target: Target,
    sense: int,
    draws: np.ndarray,
    rules: OnsetRules,
    beyond_drift: DriftCheck | None,
) -> Onset:
    years = draws[np.isfinite(draws)]
    probability = len(years) / len(draws)
    if probability < rules.claim:
        return Onset(probability, note=_too_thin(target, sense, rules))

    low, high = _interval(target, years)
    year = _likeliest(
        target.periods.years[target.periods.of(years.astype(int))], np.ptp(target.years) / 50
    )
    year = int(np.clip(year, low, high))
    if target.senses.start_draws is not None:
        # Where uses are sparse, the sense may have begun unseen: name the year that shows it.
        seen = target.known & (target.senses.probabilities[:, sense] >= CONFIDENT)
        year = int(target.years[seen & (target.years >= year)].min(initial=high))
    else:
        year = int(target.years[target.years >= year].min(initial=high))
    uses = np.flatnonzero((target.labels == sense) & target.known & (target.years >= year))
    uses = uses[:: len(uses) // 1000 + 1]
    uses = uses[np.unique(target.words[uses], axis=0, return_index=True)[1]]
    if len(np.unique(target.documents[uses])) < rules.fewest_documents:
        return Onset(0.0, note=TOO_NARROW)
    if beyond_drift is None:
        return Onset(probability, year, low, high)

    real = beyond_drift(target, sense, year)
    if real is None:
        return Onset(probability, year, low, high, MAY_BE_DRIFT)
    if probability * real < rules.claim:
        return Onset(probability * real, note=IS_DRIFT)
    return Onset(probability * real, year, low, high)


def _interval(target: Target, years: np.ndarray) -> tuple[int, int]:
    """The draws' interval, in the units that the data can tell apart.

    Those are whole periods, and whole gaps: a start at any time after one date shows at the next.
    """
    ends = np.quantile(years, INTERVAL, method="nearest").astype(int)
    first, last = target.periods.years[target.periods.of(ends)]
    dates = np.unique(target.years)
    low = dates[dates < first].max(initial=dates[0]) + 1
    within = dates[(dates >= last) & (dates < last + target.periods.width)]
    high = within[-1] if len(within) else dates[dates >= last].min(initial=dates[-1])
    return int(min(low, high)), int(high)


def _likeliest(years: np.ndarray, smoothing: float) -> int:
    """The mode. The median would sit in the middle of any gap before the first use."""
    values, counts = np.unique(years, return_counts=True)
    return int(
        values[(np.exp(-np.square((values[:, None] - values) / smoothing) / 2) @ counts).argmax()]
    )


def _too_thin(target: Target, sense: int, rules: OnsetRules) -> str:
    """A note if the sense is unseen early on, but would be so by chance."""
    if target.senses.start_draws is None and (target.period_uses > 0).sum() < WINDOW:
        return f"fewer than {WINDOW} periods have data: too few to tell"
    own = target.labels == sense
    first = target.years[own].min(initial=target.years.max())
    if first - target.years.min() <= np.ptp(target.years) / 10:
        return ""
    expected = (
        len(np.unique(target.documents[target.years < first])) * own[target.years >= first].mean()
    )
    return TOO_THIN if expected < rules.fewest_expected else ""
