"""Fitting a target again, from given senses and with the user's labels observed."""

import hashlib
from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from dwsi_ppl.corrections.numbering import Earlier, new_ids
from dwsi_ppl.corrections.spread import Guidance, spread
from dwsi_ppl.errors import InputError
from dwsi_ppl.findings.target import Senses, Target
from dwsi_ppl.runtime.encoding import Encoded
from dwsi_ppl.runtime.jobs import Fitter, Job
from dwsi_ppl.runtime.preparation import Start
from dwsi_ppl.runtime.settings import MOST_SENSES


def refitted(fitter: Fitter, target: Target, guidance: Guidance) -> Target:
    """Its senses have the ids of the `guidance`, and come by falling share."""
    _check(fitter, target)
    with threadpool_limits(1):
        start = spread(target, guidance)
        ids, sizes = np.unique(start[start != 0], return_counts=True)
        if len(ids) > MOST_SENSES:
            raise InputError(
                f"'{target.name}' would have {len(ids)} senses, of {MOST_SENSES} at most"
            )
        ids = ids[np.argsort(-sizes, kind="stable")]
        labelled = replace(target, observed=_places(guidance.labels, ids), posterior=None)
        # The other chains start from their own restarts, so the intervals keep that doubt.
        others = np.where(start != 0, target.senses.restart_labels, -1)
        chains = np.resize(others, (fitter.settings.restarts, len(start)))
        chains[0] = _places(start, ids)
        given = Start(chains, guidance.anchors(start))
        vectors = target.senses.predictor["vectors"]
        (outcome,) = fitter.fit([Job(labelled, len(ids), vectors, Encoded.of(target), given)])
    if (senses := outcome.posterior) is None:
        raise InputError(f"the fit of '{target.name}' {outcome.message}")

    found = ids[senses.predictor["slots"][senses.membership.argmax(0)]].tolist()
    senses = _pinned(replace(senses, ids=found), np.where(labelled.is_labelled, guidance.labels, 0))
    result = replace(labelled, message=outcome.message, posterior=senses)
    return replace(result, posterior=_with_findings_of_search(result, target))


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
    if "projections" in (saved := target.senses.predictor) and "encoded" not in saved:
        raise InputError("this run is of format 1, and has no encodings. Fit it again first")


def _places(senses: np.ndarray, ids: np.ndarray) -> np.ndarray:
    places = np.full(len(senses), -1, np.int8)
    for place, sense in enumerate(ids):
        places[senses == sense] = place
    return places


def _pinned(senses: Senses, labels: np.ndarray) -> Senses:
    """The model never sees a use without a known word, and a user's own may ignore labels."""
    certain = labels[:, None] == senses.ids
    is_sure = certain.any(1, keepdims=True)
    return replace(
        senses,
        probabilities=np.where(is_sure, certain, senses.probabilities),
        draws=np.where(is_sure, certain, senses.draws),
    )


def _with_findings_of_search(result: Target, source: Target) -> Senses:
    """No search was run again, so the last one's restarts, topics and expansions still hold."""
    old, formerly = source.senses, new_ids(result, Earlier.of(source))
    names = dict(zip(old.ids, old.names, strict=True))
    return replace(
        result.senses,
        names=[names.get(formerly[sense]) for sense in result.senses.ids],
        name_probabilities=old.name_probabilities,
        restart_labels=old.restart_labels,
        sense_counts=old.sense_counts,
        topics=old.topics,
        added=old.added,
    )
