"""Fitting a target under the user's seeds."""

import warnings
from collections.abc import Collection

import numpy as np
from msgspec.structs import replace

from dwsi_ppl.corrections import entries
from dwsi_ppl.corrections.edits import account_of_labels, check_labels, likeliest, with_refit
from dwsi_ppl.corrections.no_refit import define, find_sense
from dwsi_ppl.corrections.numbering import EarlierSenses, new_ids, renumbered
from dwsi_ppl.corrections.propagation import Guidance
from dwsi_ppl.corrections.refit import labels_of, refitted
from dwsi_ppl.corrections.seeds_file import SeedsFile
from dwsi_ppl.corrections.translation import Seeds, seeds_of
from dwsi_ppl.errors import DwsiWarning, InputError, log
from dwsi_ppl.findings.target import Target
from dwsi_ppl.runtime.fitter import Fitter
from dwsi_ppl.runtime.preparation import senses_wanted
from dwsi_ppl.store.judgement import Judgement, name_key
from dwsi_ppl.store.run import Run


def with_seeds(run: Run, fitter: Fitter, file: SeedsFile, seen: Collection[str]) -> Run:
    """Seeds add to the labels that a target has. Only where she has `seen` its fit do ids count."""
    fitted = {}
    for name in file.targets:  # All are checked before any is fitted.
        if (target := run.stored(name)).fitted is None:
            message = f"{name} was {target.status}, so its seeds are not used"
            warnings.warn(message, DwsiWarning, stacklevel=3)
        elif len((seeds := seeds_of(file, run, name)).rows) or seeds.texts:
            fitted[name] = seeds
    if not fitted and all(run.stored(name).fitted for name in file.targets):
        message = (
            f"{file.name}: no row was changed or confirmed, so no use is labelled. To confirm a "
            "row, put an x in its column 'confirmed'"
        )
        warnings.warn(message, DwsiWarning, stacklevel=3)
    for name, seeds in fitted.items():
        before, fit = run.stored(name), run.judgement(name).fit
        if len(seeds.rows):
            run = _with_labels(run, fitter, before, seeds, is_seen=name in seen)
            labelled, reversed_labels = account_of_labels(before, run.stored(name))
            if reversed_labels:
                warnings.warn(f"{labelled} {reversed_labels}", DwsiWarning, stacklevel=3)
            else:
                log.info(labelled)
        known = run.judgement(name).entry
        entry = entries.entry_of(before, seeds.texts) or known
        is_new = seeds.texts and not _is_same(entry, known)
        if entry and (is_new or run.judgement(name).fit != fit):
            run = entries.with_entry(run, fitter, name, entry)
        for label, gloss in seeds.definitions.items():
            sense = run.judgement(name).seeded.get(name_key(label), label)
            run = define(run, name, sense, gloss)
    return run


def _is_same(entry: entries.ListedSenses, checked: entries.ListedSenses) -> bool:
    return entry == {key: replace(each, probability=None) for key, each in checked.items()}


def _with_labels(run: Run, fitter: Fitter, target: Target, seeds: Seeds, is_seen: bool) -> Run:
    """A *label* is what the seeds call a sense. Until the refit, a new sense has a negative id."""
    name, judgement = target.name, run.judgement(target.name)
    given = [*dict.fromkeys(seeds.labels)]
    numbers = {*filter(str.isdecimal, given)}
    is_her_numbering = any(
        label.isdecimal() for label in [*judgement.entry, *(t[0] for t in seeds.texts)]
    )
    may_be_ids = is_seen and not is_her_numbering and numbers <= {*map(str, target.senses.ids)}
    numbers_are_ids = seeds.from_run or may_be_ids
    ids = _known_senses(run, target, seeds, given, numbers_are_ids)
    new = [label for label in given if label not in ids]
    ids |= {label: -number for number, label in enumerate(new, 1)}
    names = [label for label in given if not (numbers_are_ids and label.isdecimal())]

    observed = _observed(target, judgement, seeds, ids)
    if (observed == labels_of(target)).all():
        return run.with_judgement(name, judgement.with_seeded({n: ids[n] for n in names}))

    staying = _staying(target, judgement, seeds, {*ids.values()})
    hints = target.sense_ids * np.isin(target.sense_ids, staying)
    most = senses_wanted(target.uses, fitter.settings) or fitter.settings.max_senses
    result = refitted(fitter, target, Guidance(observed, hints, judgement.held, most))
    check_labels(result, observed, {sense: label for label, sense in ids.items()})

    earlier = EarlierSenses.of(target) if is_seen or seeds.from_run else EarlierSenses(hints, {})
    final = new_ids(result, earlier, [sense for sense in result.senses.ids if sense > 0])
    judgement = judgement.with_seeded({label: final[ids[label]] for label in names})
    return with_refit(run, renumbered(result, final), judgement)


def _known_senses(
    run: Run, target: Target, seeds: Seeds, labels: list[str], numbers_are_ids: bool
) -> dict[str, int]:
    """The ids of those labels that stand for a sense that the target has."""
    seeded, observed, ids = run.judgement(target.name).seeded, labels_of(target), {}
    for label in labels:
        sense = seeded.get(name_key(label))
        if not label.isdecimal():
            sense = _sense_named(run, target, label, sense, seeds.rows[seeds.labels == label])
        elif seeds.from_run or (sense is None and numbers_are_ids):
            sense = int(label) if int(label) in target.senses.ids else None
        if sense is not None:
            ids[label] = sense
    # A sense that was seeded before may have just the same uses under another label here.
    for sense in sorted({*seeded.values()} - {*ids.values()}):
        now = seeds.labels[observed[seeds.rows] == sense]
        if len(now) == (observed == sense).sum() and len({*now}) == 1:
            ids.setdefault(now[0], sense)
    return ids


def _sense_named(
    run: Run, target: Target, label: str, seeded: int | None, rows: np.ndarray
) -> int | None:
    """A label goes on meaning the sense that it `seeded`, even after that one is renamed.

    If another sense has the name now, the label's uses show whether this is the old file again.
    """
    named, judgement = find_sense(run, target.name, label, True), run.judgement(target.name)
    if seeded is None or named is None or seeded in judgement.members(named):
        return seeded or named
    is_as_before = labels_of(target)[rows] == seeded
    if is_as_before.any() and not is_as_before.all():
        raise InputError(
            f"'{label}' was your seeds' name for sense {seeded} of '{target.name}', and is now the "
            f"name of sense {named}. Write the id of the one that you mean"
        )
    return seeded if is_as_before.any() else named


def _observed(
    target: Target, judgement: Judgement, seeds: Seeds, ids: dict[str, int]
) -> np.ndarray:
    """[uses]: the earlier labels and the seeds. A merged sense gives its likeliest member."""
    observed = labels_of(target)
    for label in {*seeds.labels}:
        rows, members = seeds.rows[seeds.labels == label], judgement.members(ids[label])
        rows = rows[~np.isin(observed[rows], members)]
        observed[rows] = likeliest(target, rows, members)
    return observed


def _staying(target: Target, judgement: Judgement, seeds: Seeds, used: set[int]) -> list[int]:
    """The senses that start as they are. The others start again from their seeds, if any.

    A new name takes over the senses that hold its uses, unless she has vouched for them. She does
    so by judging one, or by a file that amends the model's answer instead of replacing it.
    """
    labelled, holding_seeds = {*labels_of(target)}, {*target.sense_ids[seeds.rows]}
    made_by_seeds = ({*judgement.seeded.values()} & labelled) - {*judgement.held}
    names_a_found_sense = any(sense > 0 and sense not in made_by_seeds for sense in used)
    renames_all = len(used) > 1 and holding_seeds == {*target.sense_ids}
    amends = names_a_found_sense or (seeds.from_run and not renames_all)
    taken_over = set() if amends else holding_seeds - judgement.senses_judged - labelled
    return [sense for sense in target.senses.ids if sense not in made_by_seeds | taken_over]
