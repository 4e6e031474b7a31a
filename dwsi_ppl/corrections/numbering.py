"""Giving a new fit's senses the ids of the earlier senses that have their uses."""

from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from dwsi_ppl.findings.regrouping import merged
from dwsi_ppl.findings.target import Target

_SAME = 0.5  # Two senses are one if their Jaccard overlap is above this.


class EarlierSenses(NamedTuple):
    """The senses of an earlier fit, on the present uses."""

    ids: np.ndarray  # [uses]: 0 where it is not known
    sizes: dict[int, int]  # How many uses each had. Those whose id is known are a sample of them.

    @classmethod
    def of(cls, target: Target, ids: np.ndarray | None = None) -> "EarlierSenses":
        sizes = np.bincount(target.assigned, minlength=len(target.senses.ids)).tolist()
        by_id = dict(zip(target.senses.ids, sizes, strict=True))
        return cls(target.sense_ids if ids is None else ids, by_id)

    def overlaps(self, target: Target) -> np.ndarray:
        """[earlier senses, the target's]: their Jaccard overlap."""
        count = len(target.senses.ids)
        table = np.zeros((len(self.sizes), count))
        for row, (sense, size) in enumerate(self.sizes.items()):
            shared = np.bincount(target.assigned[self.ids == sense], minlength=count)
            table[row] = shared * size / max(shared.sum(), 1)
        return table / (table.sum(1, keepdims=True) + table.sum(0) - table).clip(1e-9)


def new_ids(target: Target, earlier: EarlierSenses, kept: Collection[int] = ()) -> dict[int, int]:
    """Each present id's new one. A sense that is neither `kept` nor known gets a fresh id."""
    present, former = target.senses.ids, list(earlier.sizes)
    ids = {sense: sense for sense in present if sense in kept}
    for row, column in np.argwhere(earlier.overlaps(target) > _SAME):
        if former[row] not in ids.values():
            ids.setdefault(present[column], former[row])
    unknown = [sense for sense in present if sense not in ids]
    first = max([0, *former, *ids.values()]) + 1
    return ids | {sense: first + number for number, sense in enumerate(unknown)}


def renumbered(target: Target, ids: dict[int, int]) -> Target:
    new = [ids[sense] for sense in target.senses.ids]
    senses = merged(replace(target.senses, ids=new), np.argsort(new)[:, None].tolist())
    return replace(target, fitted=senses)


def in_order_of_ids(target: Target) -> Target:
    return renumbered(target, {sense: sense for sense in target.senses.ids})
