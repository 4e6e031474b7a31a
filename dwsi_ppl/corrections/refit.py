"""Fitting a target again, from given senses and with the user's labels observed."""

import hashlib
from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from dwsi_ppl.arrays import NO_LABEL
from dwsi_ppl.corrections.numbering import EarlierSenses, new_ids
from dwsi_ppl.corrections.propagation import Guidance, propagate
from dwsi_ppl.errors import InputError
from dwsi_ppl.findings.target import Senses, Target
from dwsi_ppl.inference.init import places
from dwsi_ppl.inference.init.initialisation import GivenSenses
from dwsi_ppl.runtime.fitter import Fitter
from dwsi_ppl.runtime.preparation import problem_of
from dwsi_ppl.settings import MOST_SENSES


def refitted(fitter: Fitter, target: Target, guidance: Guidance) -> Target:
    """Its senses have the ids of the `guidance`, and come by falling share."""
    _check(fitter, target)
    with threadpool_limits(1):
        start = propagate(target, guidance)
        ids, sizes = np.unique(start[start != 0], return_counts=True)
        if len(ids) > MOST_SENSES:
            raise InputError(
                f"'{target.name}' would have {len(ids)} senses, of {MOST_SENSES} at most"
            )
        ids = ids[np.argsort(-sizes, kind="stable")]
        labels = _components(start, ids)[target.known]
        ids = ids[
            places.best_order(fitter.plan, problem_of(target), labels, len(ids), fitter.settings)
        ]
    by_component = np.array([_components(start, ids), guidance.anchors(start)], np.int8)
    return refitted_from(fitter, target, by_component, ids, guidance.labels)


def refitted_from(
    fitter: Fitter, target: Target, start: np.ndarray, ids: np.ndarray, labels: np.ndarray
) -> Target:
    """From a `Target.refit_start`, in which component n is the sense ids[n]."""
    _check(fitter, target)
    (components, held), observed = start, _components(labels, ids)
    labelled = replace(
        target, observed=observed, refit_start=start, senses_wanted=len(ids), fitted=None
    )
    # The other chains start from their own restarts, so that the intervals keep that doubt.
    restarts = np.where(components != NO_LABEL, target.senses.restart_labels, NO_LABEL)
    chains = np.resize(restarts, (fitter.settings.restarts, len(components)))
    chains[0] = components
    given = GivenSenses(chains[:, target.known], held[target.known] == 1)
    with threadpool_limits(1):
        (result,) = fitter.fit([labelled], [given])
    if (senses := result.fitted) is None:
        raise InputError(f"the fit of '{target.name}' {result.message}")

    senses = replace(senses, ids=ids[senses.model.membership.argmax(0)].tolist())
    senses = _pinned(senses, np.where(labelled.is_labelled, labels, 0))
    refit = replace(labelled, message=result.message, fitted=senses)
    return replace(refit, fitted=_with_findings_of_search(refit, target))


def labels_of(target: Target) -> np.ndarray:
    """[uses]: the id that the user gave, or 0."""
    return target.sense_ids * target.is_labelled


def stem_for(base: str, target: Target) -> str:
    """A name to store it under, which changes with its senses."""
    senses = target.senses
    content = str((senses.ids, senses.added)).encode() + senses.probabilities.tobytes()
    return f"{base}-{hashlib.sha256(content + target.is_labelled.tobytes()).hexdigest()[:8]}"


def _check(fitter: Fitter, target: Target) -> None:
    if not fitter.plan.starts_from_sketch:
        raise InputError(
            f"{fitter.source.name} starts at random, and so cannot start from your senses. "
            "Its senses can still be merged, named and dropped"
        )
    if target.encodings and not len(target.encodings.rows):
        raise InputError("this run has not kept its encodings. Fit it again first")


def _components(senses: np.ndarray, ids: np.ndarray) -> np.ndarray:
    components = np.full(len(senses), NO_LABEL, np.int8)
    for component, sense in enumerate(ids):
        components[senses == sense] = component
    return components


def _pinned(senses: Senses, labels: np.ndarray) -> Senses:
    """A labelled use has its sense, even if it has no word or the model ignores labels."""
    certain = labels[:, None] == senses.ids
    is_sure = certain.any(1, keepdims=True)
    return replace(
        senses,
        probabilities=np.where(is_sure, certain, senses.probabilities),
        draws=np.where(is_sure, certain, senses.draws),
    )


def _with_findings_of_search(result: Target, source: Target) -> Senses:
    """No search was run again, so the last one's restarts, subsenses and expansions still hold."""
    old, formerly = source.senses, new_ids(result, EarlierSenses.of(source))
    names = dict(zip(old.ids, old.names, strict=True))
    return replace(
        result.senses,
        names=[names.get(formerly[sense]) for sense in result.senses.ids],
        name_probabilities=old.name_probabilities,
        restart_labels=old.restart_labels,
        count_probabilities=old.count_probabilities,
        subsenses=old.subsenses,
        added=old.added,
    )
