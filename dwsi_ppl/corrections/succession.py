"""A target's new fit takes over the ids of its earlier senses, and the user's judgements."""

import warnings
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from dwsi_ppl.corrections.numbering import EarlierSenses, new_ids, renumbered
from dwsi_ppl.corrections.propagation import Guidance
from dwsi_ppl.corrections.refit import refitted
from dwsi_ppl.errors import DwsiWarning
from dwsi_ppl.findings.target import Target
from dwsi_ppl.runtime.fitter import Fitter
from dwsi_ppl.runtime.preparation import senses_wanted
from dwsi_ppl.store import record
from dwsi_ppl.store.judgement import Judgement
from dwsi_ppl.store.record import Entry

_FOUND_AGAIN = 0.8  # With this overlap, the new fit has found an earlier sense by itself.


class Successor(NamedTuple):
    original: Target  # This is what `undo` returns to.
    corrected: Target | None
    judgement: Judgement
    losses: list[str]  # They describe the judgements that could not be carried over.


def succeed(
    fitter: Fitter, fresh: Target, before: Target | None, entry: Entry | None, extends: bool
) -> Successor:
    """`before` is the earlier fit, if it is at hand, and `entry` its judgements, if it had any.

    A fit that `extends` the earlier one keeps all its senses. Any other keeps only those that the
    user made, and her other judgements go to whichever senses have their uses.
    """
    if fresh.fitted is None:
        return _with_nothing_carried(fresh, entry, f"it is now {fresh.status}")
    anchors, said = record.anchors(fresh.uses), entry or Judgement()
    earlier = _earlier_senses(anchors, before, entry)
    labels = record.senses_at(anchors, entry.labels if entry else {})
    if not (earlier.ids.any() or labels.any()):
        return _with_nothing_carried(fresh, entry, "it has other uses now")

    staying = [sense for sense in earlier.sizes if (earlier.ids[fresh.known] == sense).any()]
    keeps_all = extends and (entry or np.count_nonzero(earlier.ids) >= len(labels) / 2)
    has_moved_uses = {*labels} - {0, *said.seeded.values()}  # A few do not define their senses.
    if not (keeps_all or has_moved_uses):
        staying = [sense for sense in staying if sense in said.held]

    original = shown = _numbered(fresh, earlier, [], extends)
    found = dict(zip(earlier.sizes, earlier.overlaps(fresh).max(1) >= _FOUND_AGAIN, strict=True))
    needs_refit = labels[fresh.known].any() or not all(found[sense] for sense in staying)
    if needs_refit and fitter.plan.starts_from_sketch:
        most = senses_wanted(fresh.uses, fitter.settings) or fitter.settings.max_senses
        guidance = Guidance(labels, earlier.ids * np.isin(earlier.ids, staying), said.held, most)
        shown = _numbered(refitted(fitter, fresh, guidance), earlier, [*earlier.sizes], extends)
    is_corrected = shown is not original and bool(labels.any() or said.held)
    if not is_corrected:
        original = shown = replace(shown, observed=None)

    if extends and (gone := ", ".join(map(str, sorted(earlier.sizes.keys() - shown.senses.ids)))):
        message = f"{fresh.name}: the new fit has no sense like the earlier {gone}"
        warnings.warn(message, DwsiWarning, stacklevel=5)
    judgement = said.among(shown.senses.ids)
    if np.isin(judgement.shown_ids(shown.sense_ids), judgement.dropped).all():
        judgement = judgement.amended(dropped=[])
    losses = _losses(entry, judgement, shown, earlier) if entry else []
    return Successor(original, shown if is_corrected else None, judgement, losses)


def _with_nothing_carried(fresh: Target, entry: Entry | None, reason: str) -> Successor:
    return Successor(fresh, None, Judgement(), [f"all, since {reason}"] if entry else [])


def _earlier_senses(
    anchors: pl.Series, before: Target | None, entry: Entry | None
) -> EarlierSenses:
    """Without the earlier fit, only the examples in its record show its senses."""
    if before is not None:
        ids = anchors.replace_strict(record.anchors(before.uses), before.sense_ids, default=0)
        return EarlierSenses.of(before, ids.to_numpy())
    recorded = entry.senses if entry else {}
    examples = {quote: sense for sense in recorded for quote in recorded[sense].examples}
    sizes = {sense: recorded[sense].uses for sense in recorded}
    return EarlierSenses(record.senses_at(anchors, examples), sizes)


def _numbered(target: Target, earlier: EarlierSenses, kept: list[int], extends: bool) -> Target:
    target = renumbered(target, new_ids(target, earlier, kept))
    added = [sense for sense in target.senses.ids if extends and sense not in earlier.sizes]
    return replace(target, fitted=replace(target.senses, added=added))


def _losses(entry: Entry, left: Judgement, shown: Target, earlier: EarlierSenses) -> list[str]:
    def is_still_one(group: list[int]) -> bool:
        """Whether the group's uses still have one sense, though a member may be gone."""
        now = left.shown_ids(shown.sense_ids)
        mains = {np.bincount(now[earlier.ids == sense], minlength=1).argmax() for sense in group}
        return len(mains - {0}) == 1

    losses = [f"the name '{n}'" for n in entry.names.values() if n and n not in left.names.values()]
    losses += [
        f"the merge of {' and '.join(map(str, group))}"
        for group in entry.merged
        if group not in left.merged and not is_still_one(group)
    ]
    losses += [
        f"dropping sense {s}" for s in entry.dropped if not {*entry.members(s)} & {*left.dropped}
    ]
    losses += [f"your sense {sense}" for sense in entry.held if sense not in left.held]
    if missing := len(entry.labels) - shown.is_labelled.sum():
        losses.append(f"the labels of {missing:,} use{'s' * int(missing > 1)}")
    return losses
