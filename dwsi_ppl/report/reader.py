"""The uses that a reader may page through and mark. assets/reader.js shows them."""

from typing import Any

import numpy as np
import polars as pl

from dwsi_ppl.findings.certainty import CONFIDENT
from dwsi_ppl.findings.target import Target
from dwsi_ppl.report.quotes import quotes_of
from dwsi_ppl.store import anchors, history
from dwsi_ppl.store.judgement import name_key
from dwsi_ppl.store.run import Run

_IN_ALL, _MOST, _FEWEST = 25_000, 2500, 20  # uses in the page, and of one sense
_EARLIEST = 8


def allowance(sizes: np.ndarray) -> int:
    """How many uses each sense may show, if the senses have these `sizes`."""
    fitting = (most for most in range(_MOST, _FEWEST, -10) if sizes.clip(max=most).sum() <= _IN_ALL)
    return next(fitting, _FEWEST)


def listed(target: Target, sense: int, onset: int | None, most: int) -> list[list[Any]]:
    """A sense's uses, with the earliest and the doubtful first. Beyond `most`, a sample over time.

    A row has a use's id, left, word, right, date, source, probability, time and remark.
    """
    uses = np.flatnonzero(target.assigned == sense)
    uses = uses[np.argsort(target.times[uses], kind="stable")]
    probability = target.senses.probabilities[:, sense]
    open_uses = uses[~target.is_labelled[uses]]
    earliest = open_uses[: 0 if onset is None else _EARLIEST]
    doubtful = open_uses[len(earliest) :]
    doubtful = doubtful[(probability[doubtful] < CONFIDENT) & target.known[doubtful]]
    doubtful = doubtful[np.argsort(probability[doubtful], kind="stable")][: max(most // 4, 1)]
    rest = uses[~np.isin(uses, [*earliest, *doubtful])]
    room = min(most - len(earliest) - len(doubtful), len(rest))
    rest = rest[np.linspace(0, len(rest), room, endpoint=False, dtype=int)]

    remarks = ["among its earliest"] * len(earliest) + ["doubtful"] * len(doubtful)
    remarks += ["your label" if labelled else "" for labelled in target.is_labelled[rest]]
    rows = np.concatenate([earliest, doubtful, rest])
    rounded, times = probability[rows].astype(float).round(3).tolist(), target.times[rows].tolist()
    columns = zip(quotes_of(target, rows), rounded, times, remarks, strict=True)
    return [
        [use.id, use.left, use.word, use.right, use.date, use.source, probability, time, remark]
        for use, probability, time, remark in columns
    ]


def with_stamps(target: Target, by_sense: list[list[list[Any]]]) -> list[list[list[Any]]]:
    """The rows that are `listed`, each with its stamp at the end."""
    ids = pl.Series([row[0] for rows in by_sense for row in rows], dtype=pl.String)
    all_ids = target.whole.all_uses["id"]
    places = ids.replace_strict(all_ids, np.arange(len(all_ids))).to_numpy()
    stamps = iter(history.stamps(target, places))
    return [[[*row, next(stamps)] for row in rows] for rows in by_sense]


def marking(run: Run, target: Target) -> dict[str, Any]:
    """What the page needs to show the marks that were made in an earlier report of the run."""
    whole, judgement = target.whole, run.judgement(target.name)
    names = [*zip(whole.senses.names, whole.senses.ids, strict=True)]
    names += [(name, min(judgement.members(sense))) for name, sense in judgement.seeded.items()]
    labelled = np.flatnonzero(whole.is_labelled[whole.originals])
    keys = anchors.keys(anchors.of(whole.all_uses).gather(labelled) if len(labelled) else [])
    return {
        "heirs": history.heirs(run.history.of(target.name).snapshots, whole, judgement),
        "names": [(name_key(name).upper(), sense) for name, sense in names if name],
        "labels": dict(zip(keys, whole.sense_ids[whole.originals[labelled]].tolist(), strict=True)),
    }
