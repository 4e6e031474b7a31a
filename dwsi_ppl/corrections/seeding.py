"""Fitting a target under the user's seeds."""

import warnings
from collections.abc import Callable

import numpy as np

from dwsi_ppl.corrections import glosses
from dwsi_ppl.corrections.edits import check_labels, corrected, likeliest
from dwsi_ppl.corrections.numbering import Earlier, new_ids, renumbered
from dwsi_ppl.corrections.refit import labels_of, refitted
from dwsi_ppl.corrections.seeds_file import Seeds
from dwsi_ppl.corrections.spread import Guidance
from dwsi_ppl.errors import DwsiWarning
from dwsi_ppl.findings.target import Target
from dwsi_ppl.runtime.encoding import Pretrained
from dwsi_ppl.runtime.jobs import Fitter
from dwsi_ppl.runtime.preparation import wanted_senses
from dwsi_ppl.store import judgements
from dwsi_ppl.store.judgements import Judgement
from dwsi_ppl.store.run import Run


def seeded(
    run: Run,
    fitter: Fitter,
    name: str,
    seeds: Seeds,
    pretrained: Callable[[], Pretrained],
    is_seen: bool = True,
) -> Run:
    """Seeds add to the labels that a target has. Unless its fit `is_seen`, no id means anything."""
    target, judgement = run.stored(name), run.judgements.get(name, {})
    if target.posterior is None:
        message = f"{name} was {target.status}, so its seeds are not used"
        warnings.warn(message, DwsiWarning, stacklevel=3)
        return run
    given = [*dict.fromkeys([*seeds.labels, *(label for label, *_ in seeds.texts)])]
    numbers = {*filter(str.isdecimal, given)}
    numbered = seeds.from_run or (is_seen and numbers <= {*map(str, target.senses.ids)})
    ids = _known_senses(run, name, seeds, given, numbered)
    new = [label for label in given if label not in ids]
    if seeds.from_concordance and (new or seeds.texts):
        seeds = _edited_rows(seeds, run.whole(name))
    ids |= {label: -number for number, label in enumerate(new, 1)}

    labels = labels_of(target)
    for label in {*seeds.labels}:
        rows, group = seeds.rows[seeds.labels == label], judgements.members(judgement, ids[label])
        rows = rows[~np.isin(labels[rows], group)]
        labels[rows] = likeliest(target, rows, group)
    told = judgement.get("glosses", {})
    texts = [own for own in seeds.texts if own[2] not in told.get(str(ids[own[0]]), [])]
    names = {label: ids[label] for label in given if not (numbered and label.isdecimal())}
    if not texts and (labels == labels_of(target)).all():
        return judgements.amended(run, name, **_named(judgement, names, [], ids))

    used = {ids[label] for label in [*seeds.labels, *(label for label, *_ in texts)]}
    hints = target.sense_ids * np.isin(target.sense_ids, _staying(target, judgement, used))
    if texts:
        likest = glosses.likest_uses(
            target, [(ids[own[0]], *own[1:]) for own in texts], pretrained()
        )
        hints = np.where(likest, likest, hints)
    most = wanted_senses(target.uses, fitter.settings) or fitter.settings.max_senses
    held = [*judgement.get("held", []), *(ids[label] for label, *_ in texts)]
    result = refitted(fitter, target, Guidance(labels, hints, held, most))
    check_labels(result, labels, {sense: label for label, sense in ids.items()})

    earlier = Earlier.of(target) if is_seen or seeds.from_run else Earlier(hints, {})
    final = new_ids(result, earlier, [sense for sense in result.senses.ids if sense > 0])
    for label in [label for label in names if ids[label] not in final]:
        message = f"{name}: the model finds no sense like '{label}'. Label some of its uses"
        warnings.warn(message, DwsiWarning, stacklevel=3)
    ids = {label: final[sense] for label, sense in ids.items() if sense in final}
    names = {label: ids[label] for label in names if label in ids}
    return corrected(run, renumbered(result, final), _named(judgement, names, texts, ids))


def _known_senses(
    run: Run, name: str, seeds: Seeds, labels: list[str], numbered: bool
) -> dict[str, int]:
    """The labels that stand for a sense that the target has."""
    target, earlier = run.stored(name), run.judgements.get(name, {}).get("seeded", {})
    former, ids = labels_of(target), {}
    for label in labels:
        sense = earlier.get(label.casefold())
        if sense is None and not label.isdecimal():
            sense = judgements.find(run, name, label)
        elif sense is None and numbered and int(label) in target.senses.ids:
            sense = int(label)
        if sense is not None:
            ids[label] = sense
    for sense in {*earlier.values()} - {*ids.values()}:  # one that has another name in this file
        own = seeds.labels[former[seeds.rows] == sense]
        if len(own) == (former == sense).sum() and len({*own}) == 1:
            ids.setdefault(own[0], sense)
    return ids


def _edited_rows(seeds: Seeds, shown: Target) -> Seeds:
    """Were the model's own numbers observed too, a sense with a new name could get no use."""
    edited = seeds.labels != shown.sense_ids[seeds.rows].astype(str)
    if not edited.all():
        message = (
            f"{shown.name}: {(~edited).sum():,} rows have the model's own sense, and are no seeds"
        )
        warnings.warn(message, DwsiWarning, stacklevel=4)
    return seeds._replace(rows=seeds.rows[edited], labels=seeds.labels[edited])


def _staying(target: Target, judgement: Judgement, used: set[int]) -> list[int]:
    """The senses that start as they are. The others follow their seeds, or make way for some.

    If the seeds speak of one of the model's own senses, they only amend its answer.
    """
    from_seeds = {*judgement.get("seeded", {}).values()} & {*labels_of(target)}
    from_seeds -= {*judgement.get("held", [])}
    amending = any(sense > 0 and sense not in from_seeds for sense in used)
    judged = judgements.senses_of(judgement) | {*labels_of(target)}
    return [s for s in target.senses.ids if s not in from_seeds and (amending or s in judged)]


def _named(
    judgement: Judgement,
    names: dict[str, int],
    texts: list[tuple[str, str, str]],
    ids: dict[str, int],
) -> Judgement:
    """A name from the seeds is given once, so that a later `rename` stands."""
    seeded, shown = dict(judgement.get("seeded", {})), dict(judgement.get("names", {}))
    for label, sense in names.items():
        first = str(min(judgements.members(judgement, sense)))
        if label.casefold() not in seeded and label.casefold() != shown.get(first, "").casefold():
            seeded[label.casefold()], shown[first] = sense, label
    told = dict(judgement.get("glosses", {}))
    for label, _, text in texts:
        if label in ids:
            told[str(ids[label])] = [*told.get(str(ids[label]), []), text]
    held = sorted({*judgement.get("held", []), *map(int, told)})
    return judgement | {"seeded": seeded, "names": shown, "glosses": told, "held": held}
