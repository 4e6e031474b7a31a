"""Sharing a target's clusters out among the senses of the user's entry.

A sense that is probably absent takes nothing. A cluster goes whole to the sense that is most like
it, if that covers it. A sense that gets no cluster starts from the uses that are nearest to it.
"""

from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np

from dwsi_ppl.corrections import entry_check
from dwsi_ppl.corrections.likeness import Vectors
from dwsi_ppl.findings.target import Target
from dwsi_ppl.store.judgement import ListedSense

_NEAREST = 10  # A sense's nearest cluster is the one with most of its so many nearest uses.
# A sense takes uses from this probability on. In a near tie, she can then read what it would have.
_ABSENT = 0.45


class Claims(NamedTuple):
    attested: dict[str, float]  # The probability, for each sense that has examples.
    owners: dict[int, str]  # By id, the sense that takes a whole cluster.
    unrecorded: dict[int, float]  # For any other, the probability that no sense covers it.
    uses: dict[str, np.ndarray]  # The rows that start each sense which is to be made anew.


def claims(
    target: Target,
    entry: Mapping[str, ListedSense],
    vectors: Vectors,
    known: Mapping[str, int],
) -> Claims:
    """The `known` senses have these clusters by the user's own word."""
    is_calibrated = bool(target.encodings and target.encodings.meaning_map)
    counts = {s: len(each.examples) for s, each in entry.items() if each.examples and is_calibrated}
    ids = target.sense_ids[vectors.rows]
    cues = entry_check.attested_cues(vectors)
    attested = {s: entry_check.probability("attested", n, cues[s]) for s, n in counts.items()}
    present = [sense for sense in entry if sense in known or attested.get(sense, 1) >= _ABSENT]
    likeness = {sense: vectors.likeness(sense) for sense in present}
    nearest = {sense: _nearest(sense, likeness, counts) for sense in present}
    nearest_cluster = {
        s: np.bincount(ids[rows]).argmax() for s, rows in nearest.items() if len(rows)
    }

    owners, unrecorded = {}, {}
    for cluster in np.unique(ids).tolist():
        inside = ids == cluster
        covered = {
            sense: entry_check.probability(
                "covered", counts[sense], entry_check.covered_cues(vectors, sense, inside)
            )
            for sense in counts
        }
        claimants = [sense for sense in present if covered.get(sense, 0) >= 0.5] or [
            s
            for s in nearest_cluster
            if s not in counts and s not in known and nearest_cluster[s] == cluster
        ]
        if claimants and cluster not in known.values():
            owners[cluster] = max(claimants, key=lambda sense: likeness[sense][inside].mean())
        elif covered.keys() >= {*present}:
            unrecorded[cluster] = 1 - max(covered.values(), default=0)

    uses = {}
    for sense in [s for s in nearest_cluster if s not in known and s not in owners.values()]:
        rows, owner = nearest[sense], owners.get(nearest_cluster[sense])
        if owner in counts and sense in counts:  # The two share that cluster.
            won = (ids == nearest_cluster[sense]) & (likeness[sense] > likeness[owner])
            rows = np.union1d(rows, np.flatnonzero(won))
        uses[sense] = vectors.rows[rows]
    return Claims(attested, owners, unrecorded, uses)


def _nearest(
    sense: str, likeness: Mapping[str, np.ndarray], examples: Collection[str]
) -> np.ndarray:
    """Among the uses that are nearer to it than to any rival. A gloss's rivals are glosses."""
    rivals = [each for s, each in likeness.items() if (s in examples) == (sense in examples)]
    own = likeness[sense]
    won = np.flatnonzero(own >= np.max(rivals, axis=0))
    most = np.clip(len(own) // (4 * len(likeness)), 1, _NEAREST)
    return won[np.argsort(-own[won], kind="stable")[:most]]
