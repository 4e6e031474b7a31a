"""A target's new fit takes over the ids of its earlier senses, and the user's judgements."""

import itertools
import warnings
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from dwsi_ppl.corrections.edits import emptied, with_refit
from dwsi_ppl.corrections.numbering import EarlierSenses, in_order_of_ids, new_ids, renumbered
from dwsi_ppl.corrections.propagation import Guidance
from dwsi_ppl.corrections.refit import labels_of, refitted, refitted_from
from dwsi_ppl.errors import DwsiWarning, InputError
from dwsi_ppl.findings.target import Target
from dwsi_ppl.runtime.fitter import Fitter
from dwsi_ppl.runtime.preparation import senses_wanted
from dwsi_ppl.store import anchors, record
from dwsi_ppl.store.judgement import Judgement, name_key
from dwsi_ppl.store.record import TargetRecord
from dwsi_ppl.store.run import Run

_FOUND_AGAIN = 0.8  # With this overlap, the new fit has found an earlier sense by itself.


class Successor(NamedTuple):
    original: Target  # This is what `undo` returns to.
    corrected: Target | None
    judgement: Judgement
    losses: list[str]  # They describe the judgements that could not be carried over.


def succeed(
    fitter: Fitter,
    fresh: Target,
    before: Target | None,
    recorded: TargetRecord | None,
    extends: bool,
) -> Successor:
    """`before` is the earlier fit, if it is at hand, and `recorded` has any judgements of it.

    A fit that `extends` the earlier one keeps all its senses. Any other keeps only those that the
    user made, and her other judgements go to whichever senses have their uses.
    """
    if fresh.fitted is None:
        return _with_nothing_carried(fresh, recorded, f"it is now {fresh.status}")
    said, earlier = recorded or Judgement(), _earlier_senses(fresh, before, recorded)
    labels = _senses_at(fresh, recorded.labels if recorded else {})
    if recorded and not before and (again := _as_recorded(fitter, fresh, recorded, labels)):
        judgement = said.among(again.senses.ids)
        return Successor(fresh, again, judgement, _losses(recorded, judgement, again, earlier))
    if not (earlier.ids.any() or labels.any()):
        return _with_nothing_carried(fresh, recorded, "it has other uses now")

    staying = [sense for sense in earlier.sizes if (earlier.ids[fresh.known] == sense).any()]
    is_judged = bool(recorded and recorded.guides_a_fit)
    keeps_all = extends and (is_judged or np.count_nonzero(earlier.ids) >= len(labels) / 2)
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
    if recorded and not before and _is_only_near(shown, recorded):
        message = (
            f"{fresh.name}: the record cannot be replayed on this input, so its senses were found "
            "again from its labels. Some uses have another sense than they had"
        )
        warnings.warn(message, DwsiWarning, stacklevel=5)
    judgement = said.among(shown.senses.ids)
    if np.isin(judgement.shown_ids(shown.sense_ids), judgement.dropped).all():
        judgement = judgement.amended(dropped=[])
    losses = _losses(recorded, judgement, shown, earlier) if recorded else []
    return Successor(original, shown if is_corrected else None, judgement, losses)


def restore(run: Run, fitter: Fitter, records: Mapping[str, TargetRecord]) -> Run:
    """The run with these judgements in place of its own, for each target that they speak of."""
    if not records.keys() & run.stems:
        raise InputError(f"the run has none of the record's targets: {', '.join(records)}")
    for name, recorded in records.items():
        if name not in run.stems:
            warn_of_losses(name, ["all, since it is no target now"])
            continue
        now = record.of_target(run, name) if run.stored(name).fitted else None
        if now and (now.senses, now.labels, now.refit) == (
            recorded.senses,
            recorded.labels,
            recorded.refit,
        ):
            judgement = _checked(run.stored(name), recorded.judgement)
            run = run.with_judgement(name, judgement.amended(fit=run.judgement(name).fit))
            continue
        run = run.with_judgement(name, Judgement())
        successor = succeed(fitter, run.stored(name), None, recorded, extends=True)
        warn_of_losses(name, successor.losses)
        if successor.original.fitted:
            run = with_refit(run, successor.corrected or successor.original, successor.judgement)
    return run


def warn_of_losses(name: str, losses: list[str], backup: Path | None = None) -> None:
    if losses:
        message = f"{name}: these judgements could not be carried over: {', '.join(losses)}."
        where = f" They are kept in {backup}" if backup else ""
        warnings.warn(message + where, DwsiWarning, stacklevel=5)


def _checked(target: Target, judgement: Judgement) -> Judgement:
    """One that may have been edited by hand. A merged sense is dropped under its lowest id."""
    taken = {str(sense): sense for sense in target.senses.ids}
    for sense, name in judgement.shown_names.items():
        is_her_number = name.isdecimal() and name in judgement.seeded
        if (
            name
            and not is_her_number
            and (other := taken.setdefault(name_key(name), sense)) != sense
        ):
            raise InputError(
                f"the record calls sense {sense} of '{target.name}' '{name}', which stands for "
                f"sense {other}. Choose another name"
            )
    dropped = sorted({min(judgement.members(sense)) for sense in judgement.dropped})
    judgement = judgement.amended(dropped=dropped)
    judgement.applied_to(target)  # This raises if it drops every sense.
    return judgement


def _is_only_near(target: Target, recorded: TargetRecord) -> bool:
    """Whether it has as many uses as the record, but shares them out in another way."""
    sizes = Counter(target.sense_ids[target.known].tolist())
    before = Counter({sense: each.uses for sense, each in recorded.senses.items()})
    return sizes.total() == before.total() and sizes != before


def _as_recorded(
    fitter: Fitter, fresh: Target, recorded: TargetRecord, labels: np.ndarray
) -> Target | None:
    """The very refit that the record tells of, if the target still has the same uses."""
    refit = recorded.refit
    if not (refit and fitter.plan.starts_from_sketch) or (start := refit.start_for(fresh)) is None:
        return None
    unused = itertools.count(max(recorded.senses) + 1)
    ids = np.array([sense if sense in recorded.senses else next(unused) for sense in refit.ids])
    again = in_order_of_ids(refitted_from(fitter, fresh, start, ids, labels))
    if not refit.gave(again):
        message = (
            f"{fresh.name}: some uses have another sense than in the record, since the labels, "
            "settings, version or processor differ"
        )
        warnings.warn(message, DwsiWarning, stacklevel=6)
    return again


def _with_nothing_carried(fresh: Target, recorded: TargetRecord | None, reason: str) -> Successor:
    return Successor(fresh, None, Judgement(), [f"all, since {reason}"] if recorded else [])


def _earlier_senses(
    fresh: Target, before: Target | None, recorded: TargetRecord | None
) -> EarlierSenses:
    """Without the earlier fit, only the examples in its record show its senses."""
    if before is not None:
        ids = before.sense_ids[before.originals]
        return EarlierSenses.of(before, _placed(fresh, anchors.of(before.all_uses), ids))
    senses = recorded.senses if recorded else {}
    examples = {quote: sense for sense in senses for quote in senses[sense].examples}
    sizes = {sense: senses[sense].uses for sense in senses}
    return EarlierSenses(_senses_at(fresh, examples), sizes)


def _senses_at(target: Target, by_anchor: Mapping[str, int]) -> np.ndarray:
    quotes = pl.Series(list(by_anchor), dtype=pl.String)
    return _placed(target, quotes, np.array(list(by_anchor.values()), int))


def _placed(target: Target, quotes: pl.Series, senses: np.ndarray) -> np.ndarray:
    """[uses]: the sense of each use that has one of these anchors, or whose reprint has, or 0."""
    rows, placed = (
        anchors.locate(quotes, anchors.of(target.all_uses)),
        np.zeros(len(target.uses), int),
    )
    found = rows != anchors.NOWHERE
    placed[target.originals[rows[found]]] = senses[found]
    return placed


def _numbered(target: Target, earlier: EarlierSenses, kept: list[int], extends: bool) -> Target:
    target = renumbered(target, new_ids(target, earlier, kept))
    added = [sense for sense in target.senses.ids if extends and sense not in earlier.sizes]
    return replace(target, fitted=replace(target.senses, added=added))


def _losses(
    recorded: TargetRecord, left: Judgement, shown: Target, earlier: EarlierSenses
) -> list[str]:
    def is_still_one(group: list[int]) -> bool:
        """Whether the group's uses still have one sense, though a member may be gone."""
        now = left.shown_ids(shown.sense_ids)
        mains = {np.bincount(now[earlier.ids == sense], minlength=1).argmax() for sense in group}
        return len(mains - {0}) == 1

    losses = [
        f"the name '{n}'" for n in recorded.names.values() if n and n not in left.names.values()
    ]
    losses += [
        f"the merge of {' and '.join(map(str, group))}"
        for group in recorded.merged
        if group not in left.merged and not is_still_one(group)
    ]
    losses += [
        f"dropping sense {s}"
        for s in recorded.dropped
        if not {*recorded.members(s)} & {*left.dropped}
    ]
    losses += [
        f"the definition of sense {sense}"
        for sense, definition in recorded.definitions.items()
        if definition not in left.definitions.values()
    ]
    losses += [f"your sense {sense}" for sense in emptied(shown, recorded)]
    rows = anchors.locate(
        pl.Series(list(recorded.labels), dtype=pl.String), anchors.of(shown.all_uses)
    )
    holds = labels_of(shown)[shown.originals[rows]] == list(recorded.labels.values())
    for is_lost, cause in (
        (rows == anchors.NOWHERE, "that the input no longer has"),
        ((rows != anchors.NOWHERE) & ~holds, "whose sense is gone, or whose reprint has another"),
    ):
        if count := int(is_lost.sum()):
            losses.append(f"the labels of {count:,} use{'s' * (count > 1)} {cause}")
    return losses
