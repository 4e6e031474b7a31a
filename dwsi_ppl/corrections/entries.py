"""Fitting a target under the user's own entry: her senses, with their examples and glosses."""

import warnings
from collections.abc import Mapping, Sequence

import numpy as np
from msgspec.structs import replace

from dwsi_ppl.corrections.claims import Claims, claims
from dwsi_ppl.corrections.edits import with_refit
from dwsi_ppl.corrections.likeness import Vectors, split_example
from dwsi_ppl.corrections.numbering import in_order_of_ids
from dwsi_ppl.corrections.propagation import Guidance
from dwsi_ppl.corrections.refit import labels_of, refitted
from dwsi_ppl.errors import DwsiWarning
from dwsi_ppl.findings.target import Target
from dwsi_ppl.runtime.as_fitted import language_models_of
from dwsi_ppl.runtime.fitter import Fitter
from dwsi_ppl.store.judgement import Definition, Judgement, ListedSense, name_key
from dwsi_ppl.store.run import Run

ListedSenses = dict[str, ListedSense]


def entry_of(target: Target, texts: Sequence[tuple[str, str, str]]) -> ListedSenses:
    """Each text has a sense's name and a kind."""
    entry = {name_key(name): ListedSense(name) for name, *_ in texts}
    for name, kind, text in dict.fromkeys(texts):
        listed = entry[name_key(name)]
        if kind == "gloss":
            listed.glosses.append(text)
        elif split_example(target, text):
            listed.examples.append(text)
        else:
            listed.wordless.append(text)
            message = f"{target.name}: the example '{text}' lacks the word, so it counts as a gloss"
            warnings.warn(message, DwsiWarning, stacklevel=4)
    return entry


def with_entries_checked(run: Run, fitter: Fitter) -> Run:
    """Again for each target that was fitted anew, which may have a sense that was absent."""
    for name, judgement in run.judgements.items():
        stems = sorted([judgement.checked or "", run.stems[name]], key=len)
        if not judgement.entry or stems[1].startswith(stems[0]):
            continue
        if run.about.settings.views and (run.about.lm or run.about.encoder):
            run = with_entry(run, fitter, name, judgement.entry)
        else:
            entry = {key: replace(each, probability=None) for key, each in judgement.entry.items()}
            run = run.with_judgement(name, judgement.amended(entry=entry, unrecorded={}))
    return run


def with_entry(run: Run, fitter: Fitter, name: str, entry: ListedSenses) -> Run:
    """In place of any earlier one. A sense that she has labelled or judged keeps its uses."""
    target, before = run.stored(name), run.judgement(name)
    if gone := [repr(each.name) for key, each in before.entry.items() if key not in entry]:
        message = f"{name}: this entry replaces the earlier one, which also had {', '.join(gone)}"
        warnings.warn(message, DwsiWarning, stacklevel=4)
    judged, labels = _judged_senses(target, before), labels_of(target)
    earlier_ids = before.amended(entry=entry).entry_senses
    known = {
        key: sense for key, sense in earlier_ids.items() if sense is not None and sense in judged
    }
    vectors = Vectors.of(target, entry, language_models_of(run))
    found = claims(target, entry, vectors, known)

    ids, hints = _hints(target, found, known, earlier_ids, judged)
    probabilities = found.attested | {key: 1.0 for key, sense in known.items() if sense in labels}
    entry = {key: replace(each, probability=probabilities.get(key)) for key, each in entry.items()}
    judgement = _with_senses(_without_entry(before, judged).amended(entry=entry), ids)
    judgement = judgement.amended(unrecorded=found.unrecorded, checked=run.stems[name])
    if (hints == target.sense_ids).all():
        return run.with_judgement(name, judgement)
    held = sorted({*judgement.held, *(ids[key] for key in found.uses)} & {*hints.tolist()})
    result = refitted(fitter, target, Guidance(labels, hints, [*held, *ids.values()]))
    return with_refit(run, in_order_of_ids(result), judgement.amended(held=held))


def _judged_senses(target: Target, judgement: Judgement) -> set[int]:
    """The senses that she has judged or labelled, other than through the entry."""
    by_entry = {
        sense
        for key, sense in judgement.seeded.items()
        if key in judgement.entry and name_key(judgement.names.get(sense, "")) == key
    }
    labelled = {*labels_of(target).tolist()} - {0}
    return (judgement.senses_judged - by_entry).union(
        labelled, judgement.dropped, *judgement.merged
    )


def _hints(
    target: Target,
    found: Claims,
    known: Mapping[str, int],
    earlier_ids: Mapping[str, int | None],
    judged: set[int],
) -> tuple[dict[str, int], np.ndarray]:
    """Each sense's id, and each use's sense. Unjudged clusters with one owner are joined."""
    ids, hints = dict(known), target.sense_ids.copy()
    for cluster in sorted(
        found.owners, key=lambda c: (c not in judged, c not in earlier_ids.values())
    ):
        sense = ids.setdefault(found.owners[cluster], cluster)
        hints[target.sense_ids == cluster] = cluster if cluster in judged else sense
    for number, (key, rows) in enumerate(found.uses.items(), max(target.senses.ids) + 1):
        before = earlier_ids[key]  # A sense that an earlier check made is not made twice.
        ids[key] = before if before and before not in found.owners else number
        if ids[key] == number:
            hints[rows[~target.is_labelled[rows]]] = number
    return ids, hints


def _without_entry(judgement: Judgement, judged: set[int]) -> Judgement:
    """Without the names and definitions that its entry gave."""
    given = {sense for key, sense in judgement.seeded.items() if key in judgement.entry} - judged
    glosses = {gloss for listed in judgement.entry.values() for gloss in listed.glosses}
    return judgement.amended(
        names={sense: name for sense, name in judgement.names.items() if sense not in given},
        seeded={key: sense for key, sense in judgement.seeded.items() if sense not in given},
        definitions={s: d for s, d in judgement.definitions.items() if d.text not in glosses},
    )


def _with_senses(judgement: Judgement, ids: Mapping[str, int]) -> Judgement:
    """A sense gets the entry's name and first gloss, unless she has named or defined it herself."""
    entry, names, definitions = judgement.entry, judgement.names, dict(judgement.definitions)
    named = {key: s for key, s in ids.items() if s in names and name_key(names[s]) != key}
    for key, sense in ids.items():
        if entry[key].glosses and (sense not in definitions or definitions[sense].written_by):
            definitions[sense] = Definition(entry[key].glosses[0])
    judgement = judgement.amended(seeded=named | judgement.seeded, definitions=definitions)
    return judgement.with_seeded({entry[key].name: sense for key, sense in ids.items()})
