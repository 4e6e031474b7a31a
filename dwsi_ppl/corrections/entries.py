"""Fitting a target under the user's own entry: her senses, with their examples and glosses."""

from collections.abc import Mapping, Sequence

import numpy as np
from msgspec.structs import replace

from dwsi_ppl.corrections.claims import Claims, claims
from dwsi_ppl.corrections.edits import with_refit
from dwsi_ppl.corrections.likeness import Vectors, split_example
from dwsi_ppl.corrections.numbering import in_order_of_ids
from dwsi_ppl.corrections.propagation import Guidance
from dwsi_ppl.corrections.refit import labels_of, refitted
from dwsi_ppl.findings.target import Target
from dwsi_ppl.runtime.as_fitted import language_models_of
from dwsi_ppl.runtime.fitter import Fitter
from dwsi_ppl.store.judgement import Definition, Judgement, ListedSense, name_key
from dwsi_ppl.store.run import Run

Entry = dict[str, ListedSense]


def with_texts(target: Target, entry: Entry, texts: Sequence[tuple[str, str, str]]) -> Entry:
    """Each text has a sense's name and a kind. An example that lacks the word counts as a gloss."""
    entry = dict(entry)
    for name, kind, text in texts:
        listed = entry.get(name_key(name), ListedSense(name))
        field = "examples" if kind == "example" and split_example(target, text) else "glosses"
        known = getattr(listed, field)
        entry[name_key(name)] = replace(listed, **{field: [*dict.fromkeys([*known, text])]})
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


def with_entry(run: Run, fitter: Fitter, name: str, entry: Entry) -> Run:
    """Check it afresh. A sense that she has labelled or judged keeps its uses in any case."""
    target = run.stored(name)
    judgement = run.judgement(name).amended(entry=entry, checked=run.stems[name])
    places, labels = judgement.entry_senses, labels_of(target)
    hers = _her_own(target, judgement)
    known = {key: sense for key, sense in places.items() if sense is not None and sense in hers}
    vectors = Vectors.of(target, entry, language_models_of(run))
    found = claims(target, entry, vectors, known)

    ids, hints = _hints(target, found, known, places, hers)
    probabilities = found.attested | {key: 1.0 for key, sense in known.items() if sense in labels}
    entry = {key: replace(each, probability=probabilities.get(key)) for key, each in entry.items()}
    judgement = _with_senses(judgement.amended(entry=entry, unrecorded=found.unrecorded), ids, hers)
    if (hints == target.sense_ids).all():
        return run.with_judgement(name, judgement)
    held = sorted({*judgement.held, *(ids[key] for key in found.uses)} & {*hints.tolist()})
    result = refitted(fitter, target, Guidance(labels, hints, [*held, *ids.values()]))
    return with_refit(run, in_order_of_ids(result), judgement.amended(held=held))


def _her_own(target: Target, judgement: Judgement) -> set[int]:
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
    places: Mapping[str, int | None],
    hers: set[int],
) -> tuple[dict[str, int], np.ndarray]:
    """Each sense's id, and each use's sense. Clusters with one owner are joined, but never hers."""
    ids, hints = dict(known), target.sense_ids.copy()
    for cluster in sorted(found.owners, key=lambda c: (c not in hers, c not in places.values())):
        sense = ids.setdefault(found.owners[cluster], cluster)
        hints[target.sense_ids == cluster] = cluster if cluster in hers else sense
    for number, (key, rows) in enumerate(found.uses.items(), max(target.senses.ids) + 1):
        before = places[key]  # A sense that an earlier check made is not made twice.
        ids[key] = before if before and before not in found.owners else number
        if ids[key] == number:
            hints[rows[~target.is_labelled[rows]]] = number
    return ids, hints


def _with_senses(judgement: Judgement, ids: Mapping[str, int], hers: set[int]) -> Judgement:
    """The entry's names replace those that it gave before. A first gloss is a definition."""
    entry, seeded = judgement.entry, judgement.seeded
    earlier = {sense for key, sense in seeded.items() if key in entry} - hers
    names = {sense: name for sense, name in judgement.names.items() if sense not in earlier}
    seeded = {key: sense for key, sense in seeded.items() if sense not in earlier}
    # Her own name for a sense stands.
    named = {k: s for k, s in ids.items() if s in names and name_key(names[s]) != k}
    glosses = {gloss for listed in entry.values() for gloss in listed.glosses}
    definitions = {s: each for s, each in judgement.definitions.items() if each.text not in glosses}
    for key, sense in ids.items():
        if entry[key].glosses and (sense not in definitions or definitions[sense].written_by):
            definitions[sense] = Definition(entry[key].glosses[0])
    judgement = judgement.amended(names=names, seeded=named | seeded, definitions=definitions)
    return judgement.with_seeded({entry[key].name: sense for key, sense in ids.items()})
