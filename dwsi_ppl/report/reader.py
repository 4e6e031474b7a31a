"""The uses that a reader may page through and mark. assets/reader.js shows them."""

from typing import Any

import numpy as np
import polars as pl

from dwsi_ppl.findings import antedating
from dwsi_ppl.findings.certainty import CONFIDENT
from dwsi_ppl.findings.target import Target
from dwsi_ppl.report.quotes import quotes_of
from dwsi_ppl.store import anchors, history
from dwsi_ppl.store.judgement import name_key
from dwsi_ppl.store.run import Run

_IN_ALL, _MOST, _FEWEST = 25_000, 2500, 20  # uses in the page, and of one sense
_CANDIDATES = 10


def allowance(sizes: np.ndarray) -> int:
    """How many uses each sense may show, if the senses have these `sizes`."""
    fitting = (most for most in range(_MOST, _FEWEST, -10) if sizes.clip(max=most).sum() <= _IN_ALL)
    return next(fitting, _FEWEST)


def listed(target: Target, sense: int, most: int) -> list[list[Any]]:
    """A sense's uses, with the doubtful first. Beyond `most`, a sample over time."""
    uses = np.flatnonzero(target.assigned == sense)
    uses = uses[np.argsort(target.times[uses], kind="stable")]
    probability = target.senses.probabilities[:, sense]
    doubtful = uses[(probability[uses] < CONFIDENT) & target.known[uses]]
    doubtful = doubtful[np.argsort(probability[doubtful], kind="stable")][: max(most // 4, 1)]
    rest = uses[~np.isin(uses, doubtful)]
    rest = rest[np.linspace(0, len(rest), min(most - len(doubtful), len(rest)), False, dtype=int)]
    remarks = ["doubtful"] * len(doubtful) + [""] * len(rest)
    return _rows(target, sense, np.concatenate([doubtful, rest]), remarks)


def candidates(target: Target, sense: int) -> list[list[Any]]:
    """The uses that are likeliest to be a sense's first."""
    uses, own = antedating.candidates(target, sense, _CANDIDATES), target.senses.ids[sense]
    remarks = [f"now in sense {now}" * int(now != own) for now in target.sense_ids[uses]]
    return _rows(target, sense, uses, remarks)


def _rows(target: Target, sense: int, uses: np.ndarray, remarks: list[str]) -> list[list[Any]]:
    """Each has a use's id, left, word, right, date, source, probability, time and remark."""
    rounded = target.senses.probabilities[uses, sense].astype(float).round(3).tolist()
    remarks = np.where(target.is_labelled[uses], "your label", remarks).tolist()
    columns = zip(
        quotes_of(target, uses), rounded, target.times[uses].tolist(), remarks, strict=True
    )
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
