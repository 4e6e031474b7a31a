"""What a run remembers of its past, so that a file which left it long ago is still understood.

A *snapshot* is one state of a target's senses: their ids, their names and their uses. Every row
that leaves a run has a *stamp*, which gives the use's key, the snapshot, and the use's sense in it.
"""

import hashlib
from typing import NamedTuple

import numpy as np
import polars as pl

from dwsi_ppl.findings.target import Target
from dwsi_ppl.store import anchors
from dwsi_ppl.store.judgement import Judgement

STAMP = "dwsi_stamp"  # Its column. A spreadsheet takes this form for no number or date.
STAMP_FORM = r"^u(?<key>[0-9a-f]{12})-f(?<snapshot>[0-9a-f]{8})-s(?<had>[0-9]{1,9})$"
_EXAMPLES = 100  # A snapshot has so many uses of each sense.
_HEIR = 0.75  # An earlier sense goes on in the one that has this part of its uses.

_SNAPSHOTS = pl.Schema(
    {"target": pl.String, "snapshot": pl.String, "sense": pl.Int64, "name": pl.String}
    | {"uses": pl.Int64, "examples": pl.List(pl.String)}
)


class History(NamedTuple):
    """The run stores these tables."""

    snapshots: pl.DataFrame = _SNAPSHOTS.to_frame()  # A row for each sense. Its examples are keys.
    # The ids that have stood for one text at one time, and for another text at another.
    reused_ids: pl.DataFrame = pl.DataFrame(schema={"target": pl.String, "id": pl.String})

    def with_snapshot(self, target: Target) -> "History":
        if target.fitted is None:
            return self
        return self.joined(History(_snapshot(target.whole)))

    def with_ids_of(self, before: Target, uses: pl.DataFrame) -> "History":
        """With the ids that other texts take over, when these `uses` replace the target's."""
        old = before.all_uses
        if old["id", "left", "right"].equals(uses["id", "left", "right"]):
            return self
        rows = anchors.locate(anchors.of(old), anchors.of(uses))
        formerly, now = (
            old["id"].filter(rows != anchors.NOWHERE),
            uses["id"].gather(rows[rows >= 0]),
        )
        moved = pl.concat([formerly.filter(formerly != now), now.filter(formerly != now)])
        reused = old.filter(pl.col("id").is_in(ids.implode()) for ids in (uses["id"], moved))
        return self.joined(History(reused_ids=reused.select(target=pl.lit(before.name), id="id")))

    def joined(self, other: "History") -> "History":
        snapshots, reused_ids = map(pl.concat, zip(self, other, strict=True))
        return History(
            snapshots.unique(["target", "snapshot", "sense"], keep="first", maintain_order=True),
            reused_ids.unique(maintain_order=True),
        )

    def of(self, name: str) -> "History":
        return History(*(table.filter(target=name) for table in self))


def snapshot_id(target: Target) -> str:
    senses = target.whole.senses
    content = str((senses.ids, senses.names)).encode() + target.whole.sense_ids.astype("<i4").data
    return hashlib.sha256(content).hexdigest()[:8]


def stamps(target: Target, rows: np.ndarray) -> pl.Series:
    """Those of these `rows` of the target's `all_uses`."""
    target = target.whole
    keys = anchors.keys(anchors.of(target.all_uses).gather(rows))
    senses = pl.Series(target.sense_ids[target.originals[rows]]).cast(pl.String)
    return ("u" + keys + f"-f{snapshot_id(target)}-s" + senses).alias(STAMP)


def heirs(
    snapshots: pl.DataFrame, target: Target, judgement: Judgement
) -> dict[str, dict[int, int]]:
    """For each snapshot and today's own, the id under which each of its senses goes on.

    A sense has no heir if its uses have been divided, or have been lumped with another sense's by
    anything but the user's merge.
    """
    target = target.whole
    found = {snapshot_id(target): {sense: sense for sense in target.senses.ids}}
    if snapshots.is_empty():
        return found
    keys = anchors.keys(anchors.of(target.all_uses))
    today = pl.DataFrame({"examples": keys, "heir": target.sense_ids[target.originals]})
    examples = snapshots.explode("examples", empty_as_null=True).join(today, "examples")
    flows = (
        examples.group_by("snapshot", "sense", "uses", "heir")
        .len()
        .with_columns(part=pl.col("len") / pl.col("len").sum().over("snapshot", "sense"))
        .with_columns(flow=pl.col("part") * pl.col("uses"))
        .with_columns(leads=pl.col("flow") > pl.col("flow").sum().over("snapshot", "heir") / 2)
    )
    is_same = pl.col("leads") | (pl.col("sense") == pl.col("heir"))
    is_merged = pl.col("heir").is_in([min(group) for group in judgement.merged])
    kept = flows.filter(pl.col("part") >= _HEIR, is_same | is_merged).sort("sense")
    return {
        snapshot: dict(kept.filter(snapshot=snapshot)["sense", "heir"].rows())
        for snapshot in snapshots["snapshot"].unique(maintain_order=True)
    } | found


def _snapshot(target: Target) -> pl.DataFrame:
    quotes, ids = anchors.of(target.all_uses), target.sense_ids[target.originals]
    snapshot, rows = snapshot_id(target), []
    for sense, name in zip(target.senses.ids, target.senses.names, strict=True):
        uses = np.flatnonzero(ids == sense)
        examples = anchors.keys(quotes.gather(uses[:: len(uses) // _EXAMPLES + 1]))
        rows.append((target.name, snapshot, sense, name, len(uses), examples.to_list()))
    return pl.DataFrame(rows, _SNAPSHOTS, orient="row")
