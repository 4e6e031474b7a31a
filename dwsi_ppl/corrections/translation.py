"""What the rows of a seeds file mean today, though the file may have left the run long ago."""

import warnings
from typing import NamedTuple

import numpy as np
import polars as pl

from dwsi_ppl.corrections.no_refit import find_sense
from dwsi_ppl.corrections.refit import labels_of
from dwsi_ppl.corrections.seeds_file import SeedsFile
from dwsi_ppl.errors import DwsiWarning, log
from dwsi_ppl.findings import tables
from dwsi_ppl.findings.target import Target
from dwsi_ppl.store import history
from dwsi_ppl.store.judgement import name_key
from dwsi_ppl.store.run import Run

_FEWEST_EXAMPLES = 5  # So many untouched rows show what a sense of an unknown fit was.
_IS_NUMBER = pl.col("sense").str.contains("^[0-9]{1,9}$")

_NO_HEIR = (
    "the row comes from another fit of '{target}', and none of today's senses is surely its sense "
    "{sense}. Name the one that you mean with `dwsi rename`, and write that name here"
)
_MOVED_ON = (
    "the row confirms sense {sense}, but its use is now in a sense that is newer than the file. "
    "Take the x away, or confirm the use in a new concordance"
)
_NO_SUCH_SENSE = "'{target}' had no sense {sense}. To start a new sense, write a name for it"
_RENAMED = "'{sense}' named another sense when the file was written. Write the number that it had"
_UNSURE_MARK = (
    "the mark has no stamp, and the senses of '{target}' have changed since it was made. Write a "
    "sense's name for its number, or mark the use again"
)
_UNSURE_TABLE = (
    "the table has no stamps and may come from another fit of '{target}', so it is unsure which "
    "rows you changed. Keep only your own rows, with today's numbers or names, and delete any "
    "column 'probability' or 'confirmed'"
)


class Seeds(NamedTuple):
    """One target's."""

    rows: np.ndarray  # The rows of the labelled uses.
    labels: np.ndarray  # [rows], as text
    texts: list[tuple[str, str, str]]  # Each has a label, `gloss` or `example`, and that text.
    definitions: dict[str, str]  # By label, any gloss that stands beside a use.
    from_run: bool  # If so, a label that is a number is the id of one of today's senses.


def seeds_of(file: SeedsFile, run: Run, name: str) -> Seeds:
    target, past = run.target(name).whole, run.history.of(name)
    rows = file.located(name, target.all_uses, past.reused_ids["id"])
    rows = pl.concat([rows, file.texts.filter(target=name)], how="diagonal").sort("line")
    if from_run := bool({"stamp", "confirmed", "probability", "was"} & {*file.columns}):
        rows = _with_snapshots(file, run, name, rows)
        rows = _translated(file, run, name, rows)
    rows = rows.filter("is_label")
    rows = rows.with_columns(pl.col("sense").replace(_renamed_since(run, name, rows)))
    spelling = rows["sense"].map_elements(name_key, pl.String)
    rows = rows.with_columns(pl.col("sense").first().over(pl.lit(spelling)))

    uses = rows.drop_nulls("row")
    uses = uses.with_columns(row=target.originals[uses["row"].to_numpy()])
    file.check_agreement(uses)
    uses = uses.unique("row").sort("row")
    texts = [
        (row["sense"], kind, row[kind])
        for row in rows.filter(pl.col("row").is_null()).rows(named=True)
        for kind in ("gloss", "example")
        if row[kind]
    ]
    glossed = rows.drop_nulls("row").remove(gloss="").unique("sense", keep="first")
    definitions = {} if from_run else dict(glossed["sense", "gloss"].rows())
    return Seeds(uses["row"].to_numpy(), uses["sense"].to_numpy(), texts, definitions, from_run)


def _translated(file: SeedsFile, run: Run, name: str, rows: pl.DataFrame) -> pl.DataFrame:
    """The rows that are labels, with today's id for each sense that their snapshot had."""
    target = run.target(name).whole
    known = run.history.of(name).with_snapshot(target).snapshots
    snapshots = pl.concat([known, _snapshots_in(rows.join(known, "snapshot", "anti"), name)])
    heirs, labels = history.heirs(snapshots, target, run.judgement(name)), rows.filter("is_label")
    parts = [labels.clear()]
    for (snapshot, label), alike in labels.group_by("snapshot", "sense", maintain_order=True):
        then, heir_of = known.filter(snapshot=snapshot), heirs.get(snapshot, {})
        if not alike.select(_IS_NUMBER.all()).item():
            named = {name_key(text or ""): old for old, text in then["sense", "name"].rows()}
            sense = heir_of.get(named.get(name_key(label), 0))
            if sense and find_sense(run, name, label, with_dropped=True) not in (None, sense):
                file.refuse(alike, _RENAMED)
        elif (sense := heir_of.get(int(label))) is None:
            if then.is_empty() or int(label) in then["sense"]:
                file.refuse(alike, _NO_HEIR)
            # She may speak of a sense that came after the file, if the others kept their ids.
            if int(label) not in target.senses.ids or _is_renumbered(heir_of, run, name):
                file.refuse(alike, _NO_SUCH_SENSE)
        confirmed = alike.filter(had=label).drop_nulls("row")
        now = target.sense_ids[target.originals[confirmed["row"]]]
        if not then.is_empty():
            file.refuse(confirmed.filter(np.isin(now, _newer(target, heir_of, then))), _MOVED_ON)
        if sense and str(sense) != label:
            log.info(f"{name}: what {file.name} calls sense {label} is now sense {sense}.")
        parts.append(alike.with_columns(sense=pl.lit(str(sense or label))))
    _warn_of_standing_labels(file, run, name, rows, heirs)
    return pl.concat(parts).sort("line")


def _newer(target: Target, heir_of: dict[int, int], snapshot: pl.DataFrame) -> list[int]:
    """Today's senses that go back to none of the snapshot's."""
    return sorted({*target.senses.ids} - {*heir_of.values(), *snapshot["sense"]})


def _warn_of_standing_labels(
    file: SeedsFile, run: Run, name: str, rows: pl.DataFrame, heirs: dict[str, dict[int, int]]
) -> None:
    """A row whose edit she has taken back looks untouched, and so cannot take back its label."""
    target = run.target(name).whole
    untouched = rows.remove("is_label").drop_nulls(["row", "had"])
    labels = labels_of(target)[target.originals[untouched["row"]]]
    labelled = untouched.with_columns(label=labels).filter(pl.col("label") != 0)
    lines = [
        line
        for line, snapshot, had, label in labelled["line", "snapshot", "had", "label"].rows()
        if heirs.get(snapshot, {}).get(int(had), label) != label
    ]
    if lines:
        message = (
            f"{file.name}, line {', '.join(map(str, lines[:10]))}: you gave the use another "
            "sense, which stands. To go back to the row's sense, put an x under 'confirmed'"
        )
        warnings.warn(message, DwsiWarning, stacklevel=6)


def _renamed_since(run: Run, name: str, rows: pl.DataFrame) -> dict[str, str]:
    """Today's name for each earlier one under which these rows have labelled a sense already."""
    target, renamed = run.target(name).whole, {}
    past, today = run.history.of(name).snapshots, target.senses
    for (label,), alike in rows.drop_nulls("row").remove(_IS_NUMBER).group_by("sense"):
        if name_key(label) in run.judgement(name).seeded or find_sense(run, name, label, True):
            continue
        bearers = {
            s for s, old in past["sense", "name"].rows() if name_key(old or "") == name_key(label)
        }
        for sense in bearers & {*labels_of(target)[target.originals[alike["row"]]]}:
            renamed[label] = today.names[today.ids.index(sense)] or label
    return renamed


def _is_renumbered(heir_of: dict[int, int], run: Run, name: str) -> bool:
    return any(old not in run.judgement(name).members(new) for old, new in heir_of.items())


def _snapshots_in(rows: pl.DataFrame, name: str) -> pl.DataFrame:
    """What a file itself shows of fits that the run does not know, such as another folder's."""
    untouched = rows.filter(pl.col("sense") == pl.col("had"), pl.col("key").is_not_null())
    senses = untouched.group_by("snapshot", pl.col("had").cast(pl.Int64).alias("sense")).agg(
        name=pl.lit(None, pl.String), uses=pl.len().cast(pl.Int64), examples="key"
    )
    return senses.filter(pl.col("uses") >= _FEWEST_EXAMPLES).select(
        pl.lit(name).alias("target"), pl.all()
    )


def _with_snapshots(file: SeedsFile, run: Run, name: str, rows: pl.DataFrame) -> pl.DataFrame:
    """Say of each row without a stamp which snapshot it speaks of, or raise if that is unsure."""
    target = run.target(name).whole
    bare = rows.filter(_IS_NUMBER, pl.col("stamp") == "", pl.col("row").is_not_null())
    is_download = pl.col("was") != "" if "probability" not in file.columns else pl.lit(False)
    if len(marks := bare.filter(is_download)):
        now = pl.Series(target.sense_ids[target.originals[marks["row"]]]).cast(pl.String)
        stale = marks.filter(pl.col("was") != now, pl.col("sense") != now)
        file.refuse(marks if _was_ever_renumbered(run, name) else stale, _UNSURE_MARK)
    elif not rows["key"].count() and _has_unedited_rows(file, bare):
        changed = _changed(bare, target)
        if changed is None or _was_ever_renumbered(run, name):
            raise file.error(bare[:1], _UNSURE_TABLE)
        untouched = bare["line"].filter(~changed & ~bare["is_confirmed"])
        rows = rows.with_columns(is_label=~pl.col("line").is_in(untouched.implode()))
    # A row that she added to a stamped file counts in the numbers of its neighbours.
    nearest = pl.col("snapshot").forward_fill().backward_fill()
    of_file = pl.when(~is_download | pl.col("key").is_not_null()).then(nearest)
    return rows.with_columns(snapshot=of_file.fill_null(history.snapshot_id(target)))


def _has_unedited_rows(file: SeedsFile, rows: pl.DataFrame) -> bool:
    """Whether these rows without stamps may be a concordance, and not only her own labels."""
    is_a_concordance = "confirmed" in file.columns and not rows["is_confirmed"].all()
    return len(rows) > 0 and ("probability" in file.columns or is_a_concordance)


def _changed(rows: pl.DataFrame, target: Target) -> pl.Series | None:
    """Which rows of a table without stamps were edited. None unless it is surely of today's fit.

    It is so if it has today's probabilities, most of each sense, and all the labels of the user.
    """
    today = tables.target_assignments(target)[rows["row"]]
    written = rows["probability"].str.replace(",", ".").cast(pl.Float64, strict=False)
    if not ((written - today["probability"]).abs() < 2e-6).fill_null(False).all():
        return None
    changed = rows["sense"].cast(pl.Int64) != today["sense"]
    parts = today.with_columns(changed=changed).group_by("sense").agg(pl.mean("changed"))
    reverses = changed & pl.Series(target.is_labelled[target.originals[rows["row"]]])
    return None if reverses.any() or (parts["changed"] >= 0.5).any() else changed


def _was_ever_renumbered(run: Run, name: str) -> bool:
    heirs = history.heirs(run.history.of(name).snapshots, run.target(name), run.judgement(name))
    return any(_is_renumbered(heir_of, run, name) for heir_of in heirs.values())
