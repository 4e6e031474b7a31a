"""A target's new fit takes over the ids of its earlier senses, and the user's judgements."""

import warnings
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from dwsi_ppl.corrections.numbering import Earlier, new_ids, renumbered
from dwsi_ppl.corrections.refit import refitted
from dwsi_ppl.corrections.spread import Guidance
from dwsi_ppl.errors import DwsiWarning
from dwsi_ppl.findings.target import Target
from dwsi_ppl.runtime.jobs import Fitter
from dwsi_ppl.runtime.preparation import wanted_senses
from dwsi_ppl.store import judgements, record
from dwsi_ppl.store.judgements import Judgement
from dwsi_ppl.store.record import Entry

_FOUND_AGAIN = 0.8  # the overlap from which a sense needs no holding


class Successor(NamedTuple):
    original: Target  # what `undo` returns to
    corrected: Target | None
    judgement: Judgement
    losses: list[str]


def succeed(
    fitter: Fitter, fresh: Target, before: Target | None, entry: Entry, extends: bool
) -> Successor:
    """`before` is the earlier fit, if it is at hand, and `entry` its judgements, if it had any.

    A fit that `extends` the earlier one keeps all its senses. Any other keeps only those that the
    user made, and her other judgements go to whichever senses have their uses.
    """
    if fresh.posterior is None:
        return Successor(fresh, None, {}, [f"all, since it is now {fresh.status}"] if entry else [])
    anchors = record.anchors(fresh.uses)
    if before is None:
        senses = {int(sense): own for sense, own in entry["senses"].items()}
        known = {quote: sense for sense, own in senses.items() for quote in own["examples"]}
        earlier = Earlier(
            record.senses_at(anchors, known), {s: own["uses"] for s, own in senses.items()}
        )
    else:
        ids = anchors.replace_strict(record.anchors(before.uses), before.sense_ids, default=0)
        earlier = Earlier.of(before, ids.to_numpy())
    labels = record.senses_at(anchors, entry.get("labels", {}))
    if not (earlier.ids.any() or labels.any()):
        return Successor(fresh, None, {}, ["all, since it has other uses now"] if entry else [])
    present = [sense for sense in earlier.sizes if (earlier.ids[fresh.known] == sense).any()]
    holds_all = extends and (entry or np.count_nonzero(earlier.ids) >= len(labels) / 2)
    staying = [s for s in present if holds_all or s in entry.get("held", [])]
    if labels.any() and not holds_all:  # a few moved uses do not say what their senses are
        from_seeds = entry.get("seeded", {}).values()
        staying = present if {*labels} - {0, *from_seeds} else staying

    original = shown = _numbered(fresh, earlier, [], extends)
    found = dict(zip(earlier.sizes, earlier.overlaps(fresh).max(1) >= _FOUND_AGAIN, strict=True))
    needs_refit = labels[fresh.known].any() or not all(found[sense] for sense in staying)
    if needs_refit and fitter.plan.starts_from_sketch:
        most = wanted_senses(fresh.uses, fitter.settings) or fitter.settings.max_senses
        hints = earlier.ids * np.isin(earlier.ids, staying)
        guidance = Guidance(labels, hints, entry.get("held", []), most)
        shown = _numbered(refitted(fitter, fresh, guidance), earlier, [*earlier.sizes], extends)
    is_corrected = shown is not original and bool(labels.any() or entry.get("held"))
    if not is_corrected:
        original = shown = replace(shown, observed=None)

    if extends and (gone := ", ".join(map(str, sorted(earlier.sizes.keys() - shown.senses.ids)))):
        message = f"{fresh.name}: the new fit has no sense like the earlier {gone}"
        warnings.warn(message, DwsiWarning, stacklevel=4)
    judgement = judgements.among(entry, shown.senses.ids)
    if np.isin(judgements.heads(judgement, shown.sense_ids), judgement["dropped"]).all():
        judgement["dropped"] = []
    losses = _losses(entry, judgement, shown, earlier)
    return Successor(original, shown if is_corrected else None, judgement, losses)


def _numbered(target: Target, earlier: Earlier, kept: list[int], extends: bool) -> Target:
    target = renumbered(target, new_ids(target, earlier, kept))
    added = [sense for sense in target.senses.ids if extends and sense not in earlier.sizes]
    return replace(target, posterior=replace(target.senses, added=added))


def _losses(entry: Entry, left: Judgement, shown: Target, earlier: Earlier) -> list[str]:
    def is_whole(group: list[int]) -> bool:
        """Whether its uses still have one sense, though a member may be gone."""
        now = judgements.heads(left, shown.sense_ids)
        mains = {np.bincount(now[earlier.ids == sense], minlength=1).argmax() for sense in group}
        return len(mains - {0}) == 1

    kept = left["names"].values()
    losses = [f"the name '{n}'" for n in entry.get("names", {}).values() if n and n not in kept]
    losses += [
        f"the merge of {' and '.join(map(str, group))}"
        for group in entry.get("merged", [])
        if group not in left["merged"] and not is_whole(group)
    ]
    losses += [
        f"dropping sense {sense}"
        for sense in entry.get("dropped", [])
        if not {*judgements.members(entry, sense)} & {*left["dropped"]}
    ]
    losses += [
        f"your sense {sense}" for sense in entry.get("held", []) if sense not in left["held"]
    ]
    if missing := len(entry.get("labels", {})) - shown.is_labelled.sum():
        losses.append(f"the labels of {missing:,} use{'s' * int(missing > 1)}")
    return losses
