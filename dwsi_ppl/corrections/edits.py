"""The judgements that take a refit: moving uses, and splitting a sense."""

import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np

from dwsi_ppl.corrections.no_refit import find_sense, sense_id
from dwsi_ppl.corrections.numbering import in_order_of_ids, renumbered
from dwsi_ppl.corrections.propagation import Guidance, halves, sample
from dwsi_ppl.corrections.refit import labels_of, refitted, stem_for
from dwsi_ppl.errors import DwsiWarning, InputError, log
from dwsi_ppl.findings.target import Target
from dwsi_ppl.runtime.fitter import Fitter
from dwsi_ppl.store.judgement import Judgement
from dwsi_ppl.store.run import Run

_MOST_LISTED = 20


def move(run: Run, fitter: Fitter, name: str, ids: Iterable[Any], to: int | str) -> Run:
    """`to` is a sense's id or name, or else the name of a new sense."""
    is_a_name = isinstance(to, str) and to.strip() and not to.strip().isdecimal()
    sense = (find_sense if is_a_name else sense_id)(run, name, to, with_dropped=True)
    target, judgement = run.stored(name), run.judgement(name)
    if sense is None:
        sense = max(target.senses.ids) + 1
        judgement = judgement.with_name(sense, str(to).strip())
    labels, rows = labels_of(target), _rows(target, ids)
    labels[rows] = likeliest(target, rows, judgement.members(sense))
    result = refitted(fitter, target, Guidance(labels, target.sense_ids, judgement.held))
    check_labels(result, labels, {sense: str(to)})
    run = with_refit(run, in_order_of_ids(result), judgement)
    log.info(" ".join(account_of_labels(target, result)).strip())
    return run


def split(run: Run, fitter: Fitter, name: str, sense: int | str) -> Run:
    """The smaller part gets a new id. A sense that was merged falls into its members again."""
    sense, judgement = sense_id(run, name, sense), run.judgement(name)
    if len(judgement.members(sense)) > 1:
        others = [group for group in judgement.merged if sense not in group]
        return run.with_judgement(name, judgement.amended(merged=others))
    target = run.stored(name)
    labels, hints, new = labels_of(target), target.sense_ids.copy(), max(target.senses.ids) + 1
    rows = sample(target, hints)
    rows = rows[hints[rows] == sense]
    side = halves(target, rows, fitter.settings.seed)
    if side[labels[rows] != 0].sum() < 0:  # The uses that the user labelled keep the id.
        side = -side
    hints[hints == sense] = 0
    hints[rows] = np.choose(side + 1, [new, 0, sense])
    held = sorted({*judgement.held, sense, new})
    result = refitted(fitter, target, Guidance(labels, hints, held)) if side.any() else target
    if not {sense, new} <= {*result.senses.ids}:
        raise InputError(
            f"the model finds no two senses within sense {sense} of '{name}'. "
            "To say where they part, move some uses to a new name"
        )
    ids = {each: each for each in result.senses.ids}
    if (result.sense_ids == new).sum() > (result.sense_ids == sense).sum() and sense not in labels:
        ids |= {sense: new, new: sense}
    return with_refit(run, renumbered(result, ids), judgement.amended(held=held))


def with_refit(run: Run, target: Target, judgement: Judgement) -> Run:
    """The run with this fit of one target. The original stays, for `undo`."""
    stem, left = stem_for(run.stems[target.name], target), judgement.among(target.senses.ids)
    gone = [repr(name) for name in judgement.names.values() if name not in left.names.values()]
    before = run.stored(target.name).sense_ids
    if gone := gone + [f"sense {s}" for s in emptied(target, judgement) if s in before]:
        message = f"{target.name}: no use is left for {', '.join(gone)}"
        warnings.warn(message, DwsiWarning, stacklevel=4)
    left.applied_to(target)  # This raises if only dropped senses are left.
    run = run.changed(unsaved=run.unsaved | {stem: target})
    return run.with_judgement(target.name, left.amended(fit=stem))


def emptied(target: Target, judgement: Judgement) -> list[int]:
    """The senses that she has made or named, and that are no use's likeliest."""
    used = {member for sense in np.unique(target.sense_ids) for member in judgement.members(sense)}
    return sorted({*judgement.held, *judgement.names.keys() & target.senses.ids} - used)


def likeliest(target: Target, rows: np.ndarray, senses: list[int]) -> np.ndarray:
    """For each of these uses, which of the `senses` suits it best."""
    if not senses[1:]:
        return np.full(len(rows), senses[0])
    columns = [target.senses.ids.index(sense) for sense in senses]
    return np.array(senses)[target.senses.probabilities[rows][:, columns].argmax(1)]


def check_labels(result: Target, labels: np.ndarray, names: dict[int, str]) -> None:
    for sense in sorted({*labels[labels != 0]} - {*result.senses.ids}):
        raise InputError(
            f"the uses of '{result.name}' that you gave to '{names.get(sense, sense)}' share no "
            "word with any other, so nothing can be learnt from them. Give it more"
        )


def account_of_labels(before: Target, after: Target) -> tuple[str, str]:
    """A sentence on how many uses were labelled, and one on any labels that were reversed."""
    old, new = labels_of(before), labels_of(after)
    count, turned = int((new != old).sum()), np.flatnonzero((new != old) & (old != 0))
    labelled = f"{after.name}: labelled {count:,} use{'s' * (count != 1)}."
    if not len(turned):
        return labelled, ""
    listed = [f"{after.uses['id'][int(n)]} ({old[n]} to {new[n]})" for n in turned[:_MOST_LISTED]]
    more = f" and {len(turned) - _MOST_LISTED:,} more" * (len(turned) > _MOST_LISTED)
    return labelled, f"This reverses your earlier label of {', '.join(listed)}{more}."


def _rows(target: Target, ids: Iterable[Any]) -> np.ndarray:
    wanted = [str(ids)] if isinstance(ids, str | int) else list(map(str, ids))
    found = target.all_uses["id"].is_in(wanted)
    if unknown := sorted({*wanted} - {*target.all_uses["id"].filter(found)}):
        raise InputError(
            f"'{target.name}' has no use with the id {', '.join(map(repr, unknown[:10]))}. "
            "`dwsi uses` lists them"
        )
    if not wanted:
        raise InputError("moving takes the id of one use or more")
    return target.originals[found.to_numpy()]
