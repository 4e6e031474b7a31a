"""How a target's groups differ in their senses, and which took a late one up first."""

from typing import Any

import numpy as np
import polars as pl

from dwsi_ppl.arrays import normalised, sums
from dwsi_ppl.findings.certainty import attestations
from dwsi_ppl.findings.dating import late_starts
from dwsi_ppl.findings.tables import curve_columns, frame, schema, tidy
from dwsi_ppl.findings.target import INTERVAL, Target

TAKEN_UP = 0.25  # A group has taken a sense up at this part of its highest share of it.
LATE = 0.5  # Take-ups are dated for a sense whose late start has this probability.
_TURNS = (
    0.5  # Groups took turns if they alternate under this part as often as they would by chance.
)

GROUPS = schema(
    "target:s group:s sense:i share:f low:f high:f uses:i sense_uses:i observed_share:f "
    "difference:f difference_low:f difference_high:f higher_probability:f "
    "first_probability:f onset_year:i onset_low:i onset_high:i first_use:i took_turns:b"
)
GROUP_PREVALENCE = schema(
    "target:s group:s sense:i year:i share:f low:f high:f uses:i sense_uses:i status:s"
)


def overall(target: Target) -> pl.DataFrame:
    """A group's share is what it would be if its uses were spread over time as all are."""
    if target.fitted is None:
        return GROUPS.to_frame()
    names, group, use, time, *_ = target.printings
    curves, ids = _curves(target), target.senses.ids
    shares = np.tensordot(curves, target.period_uses / len(target.uses), (1, 0))
    uses, labels = np.bincount(group), np.eye(len(ids))[target.assigned]
    sense_uses, observed = (
        sums(group, table[use]) for table in (labels, target.senses.probabilities)
    )
    differences = _differences(curves, _uses(target))
    starts, in_turn, rows = late_starts(target), took_turns(target), []
    for sense, number in enumerate(ids):
        is_late = starts[sense].probability >= LATE
        take_ups = _take_ups(target, curves[..., sense]) if is_late else [{}] * len(names)
        clear = attestations(target, sense)[use] & target.dated
        for index, name in enumerate(names):
            times = time[clear & (group == index)]
            share, difference = shares[:, index, sense], differences[:, index, sense]
            row = {"target": target.name, "group": name, "sense": number, "uses": uses[index]}
            row |= _estimate(share, "share", "") | take_ups[index]
            row |= {"sense_uses": int(sense_uses[index, sense])}
            row |= {"observed_share": observed[index, sense] / uses[index]}
            row |= {"first_use": times.min() if len(times) else None, "took_turns": in_turn}
            if names[1:] and ids[1:]:
                row |= _estimate(difference, "difference", "difference_")
                row |= {"higher_probability": (difference > 0).mean()}
            rows.append(row)
    return frame(rows, GROUPS).sort(pl.col("group").cast(pl.Enum(names)), "sense")


def by_period(target: Target) -> pl.DataFrame:
    if target.fitted is None:
        return GROUP_PREVALENCE.to_frame()
    names, group, use, _, period, _ = target.printings
    curves = _curves(target).transpose(0, 2, 3, 1)
    groups, senses, periods = np.indices(curves.shape[1:]).reshape(3, -1)
    cells = np.ravel_multi_index((group, target.assigned[use], period), curves.shape[1:])
    uses = _uses(target)[periods, groups]
    low, high = np.quantile(curves, INTERVAL, axis=0)
    columns = {
        "target": target.name,
        "group": pl.Series(names).gather(groups),
        "sense": np.array(target.senses.ids)[senses],
        "year": target.periods.starts[periods] if target.dated else None,
        **curve_columns(curves.mean(0), low, high, uses),
        "sense_uses": np.bincount(cells, minlength=len(uses)),
    }
    return tidy(pl.DataFrame(columns).select(*GROUP_PREVALENCE).cast(GROUP_PREVALENCE))


def took_turns(target: Target) -> bool:
    """Whether the groups mostly wrote at different times, by the runs of Wald and Wolfowitz.

    In order of time, we count how often a document's group is not that of the one before. Those of
    one date come in random order.
    """
    _, group, _, time, _, document = target.printings
    firsts = np.unique(np.column_stack([document, group]), axis=0, return_index=True)[1]
    firsts = np.random.default_rng(0).permutation(firsts)
    in_order = group[firsts[np.argsort(time[firsts], kind="stable")]]
    by_chance = len(firsts) - np.square(np.bincount(in_order)).sum() / len(firsts)
    return bool(np.count_nonzero(np.diff(in_order)) < _TURNS * by_chance)


def _curves(target: Target) -> np.ndarray:
    """[draws, periods, groups, senses]."""
    draws = target.senses.group_draws
    assert draws is not None
    return normalised(draws.reshape(-1, *draws.shape[2:]).astype(np.float32))


def _uses(target: Target) -> np.ndarray:
    """[periods, groups]."""
    printed = target.printings
    is_of_group = np.eye(len(printed.names), dtype=bool)[printed.group]
    return sums(printed.period, is_of_group, target.periods.size).astype(int)


def _differences(curves: np.ndarray, uses: np.ndarray) -> np.ndarray:
    """[draws, groups, senses]: from the other groups of the same periods.

    Periods have the weights of Mantel and Haenszel. A group that meets no other rests on the prior.
    """
    others = (1 - np.eye(uses.shape[1])) * (uses + 1e-3 * normalised(uses.sum(0)))[:, None]
    weights = normalised((uses * others.sum(-1) / uses.sum(1, keepdims=True).clip(1)).T)
    return np.einsum("gt,dtgs->dgs", weights, curves - normalised(others).astype("f4") @ curves)


def _estimate(draws: np.ndarray, name: str, prefix: str) -> dict[str, Any]:
    low, high = np.quantile(draws, INTERVAL)
    return {name: draws.mean(), f"{prefix}low": low, f"{prefix}high": high}


def _take_ups(target: Target, curves: np.ndarray) -> list[dict[str, Any]]:
    """Of one sense's `curves` [draws, periods, groups], for each group.

    A group is first if it has the sense in a period before any other would have. So it gains
    nothing by being alone in the corpus at the time, and a draw with a tie counts for none.
    """
    has, never = curves >= TAKEN_UP * curves.max(1, keepdims=True), target.periods.size
    could = has.argmax(1)
    did = np.where(has & (_uses(target) > 0), np.arange(never)[:, None], never).min(1)
    rows = []
    for group, periods in enumerate(did.T):
        row: dict[str, Any] = {}
        if (others := np.delete(could, group, axis=1)).size:
            row["first_probability"] = (periods < others.min(1)).mean()
        if (periods < never).mean() >= 0.5:
            ends = np.quantile(periods[periods < never], (0.5, *INTERVAL), method="nearest")
            time, low, high = target.periods.starts[ends].tolist()
            last = min(high + target.periods.width - 1, int(target.times.max()))
            row |= {"onset_year": time, "onset_low": low, "onset_high": last}
        rows.append(row)
    return rows


TABLES = {"groups": overall, "group_prevalence": by_period}
