"""The judgements that take a refit: moving uses, and splitting a sense."""

import warnings
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from dwsi_ppl.corrections.numbering import Earlier, new_ids, renumbered
from dwsi_ppl.corrections.refit import labels_of, refitted, stem_for
from dwsi_ppl.corrections.spread import Guidance, halves, sample
from dwsi_ppl.errors import DwsiWarning, InputError
from dwsi_ppl.findings.target import Target
from dwsi_ppl.runtime.jobs import Fitter
from dwsi_ppl.store import judgements
from dwsi_ppl.store.run import Run


def moved(run: Run, fitter: Fitter, name: str, ids: Iterable[Any], to: int | str) -> Run:
    """`to` is a sense's id or name, or else the name of a new sense."""
    sense, target = judgements.find(run, name, to), run.stored(name)
    judgement, rows = run.judgements.get(name, {}), _rows(target, ids)
    if sense is None:
        if not isinstance(to, str) or to.strip().isdecimal() or not to.strip():
            judgements.identified(run, name, to)
        sense = max(target.senses.ids) + 1
        judgement = judgement | {
            "names": judgement.get("names", {}) | {str(sense): str(to).strip()}
        }
    labels = labels_of(target)
    labels[rows] = likeliest(target, rows, judgements.members(judgement, sense))
    result = refitted(fitter, target, Guidance(labels, target.sense_ids, judgement.get("held", [])))
    check_labels(result, labels, {sense: str(to)})
    return corrected(run, _with_own_ids(result), judgement)


def split(run: Run, fitter: Fitter, name: str, sense: int | str) -> Run:
    """The smaller part gets a new id. A sense that was merged falls into its members again."""
    sense, judgement = judgements.identified(run, name, sense), run.judgements.get(name, {})
    if (group := judgements.members(judgement, sense))[1:]:
        return judgements.amended(run, name, merged=[g for g in run.merges(name) if g != group])
    target = run.stored(name)
    labels, hints, new = labels_of(target), target.sense_ids.copy(), max(target.senses.ids) + 1
    rows = sample(target, hints)
    rows = rows[hints[rows] == sense]
    side = halves(target, rows, fitter.settings.seed)
    side *= -1 if side[labels[rows] != 0].sum() < 0 else 1  # her own uses stay with the id
    hints[hints == sense] = 0
    hints[rows] = np.choose(side + 1, [new, 0, sense])
    held = sorted({*judgement.get("held", []), sense, new})
    result = refitted(fitter, target, Guidance(labels, hints, held)) if side.any() else target
    if not {sense, new} <= {*result.senses.ids}:
        raise InputError(
            f"the model finds no two senses within sense {sense} of '{name}'. "
            "To say where they part, move some uses to a new name"
        )
    return corrected(run, _with_own_ids(result), judgement | {"held": held})


def corrected(run: Run, target: Target, judgement: judgements.Judgement) -> Run:
    """The run with this fit of one target. The original stays, for `undo`."""
    stem, left = (
        stem_for(run.stems[target.name], target),
        judgements.among(judgement, target.senses.ids),
    )
    if gone := [n for n in judgement.get("names", {}).values() if n not in left["names"].values()]:
        message = f"{target.name}: no use is left for {', '.join(map(repr, gone))}"
        warnings.warn(message, DwsiWarning, stacklevel=4)
    run = replace(run.with_judgements(run.judgements), unsaved=run.unsaved | {stem: target})
    run = judgements.amended(run, target.name, **left, fit=stem)
    run.target(target.name)  # raises if only dropped senses are left
    return run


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


def _with_own_ids(target: Target) -> Target:
    return renumbered(target, new_ids(target, Earlier.of(target), target.senses.ids))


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
