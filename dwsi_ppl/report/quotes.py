"""Choosing the uses that a reader should see."""

from typing import Any, NamedTuple

import numpy as np

from dwsi_ppl.corpus.schema import FRAME
from dwsi_ppl.features.spacing import spaced
from dwsi_ppl.features.time_units import Unit
from dwsi_ppl.findings.certainty import CONFIDENT, attestations, typicality
from dwsi_ppl.findings.target import Target

_PER_SENSE, _DOUBTFUL = 3, 5
_REACH = 130  # characters a side


class Quote(NamedTuple):
    id: str
    left: str  # with the space before the word, if there is one
    word: str
    right: str
    date: str
    source: str
    probabilities: list[tuple[int, float]]  # the two likeliest senses, by id


def typical(target: Target, sense: int) -> list[Quote]:
    """The most typical of a sense's surest uses."""
    uses = np.flatnonzero(target.known & (target.assigned == sense))
    sureness = target.senses.probabilities[uses, sense].clip(max=CONFIDENT)
    return _varied(
        target, uses[np.lexsort((-typicality(target, sense)[uses], -sureness))], _PER_SENSE
    )


def earliest(target: Target, sense: int, onset: int | None = None) -> list[Quote]:
    """The first uses that confidently belong to a sense, from its onset if it has one."""
    uses = _confident(target, sense)
    return _varied(target, uses if onset is None else uses[target.times[uses] >= onset], _PER_SENSE)


def doubtful(target: Target) -> list[Quote]:
    """The uses whose likeliest sense is least likely."""
    best = target.senses.probabilities.max(1)
    uses = np.flatnonzero(target.known & (best < CONFIDENT))
    return _varied(target, uses[np.argsort(best[uses], kind="stable")], _DOUBTFUL)


def _confident(target: Target, sense: int) -> np.ndarray:
    """The uses that confidently belong to a sense, in order of time."""
    sure = attestations(target, sense) & target.dated
    return np.flatnonzero(sure)[np.argsort(target.times[sure], kind="stable")]


def _varied(target: Target, uses: np.ndarray, most: int) -> list[Quote]:
    """The first of `uses`, passing over any that repeats a document or a context."""
    quotes: list[Quote] = []
    while len(uses) and len(quotes) < most:
        use = uses[0]
        quotes += quotes_of(target, uses[:1])
        fresh = (target.words[uses] != target.words[use]).any(1)
        uses = uses[fresh & (target.documents[uses] != target.documents[use])]
    return quotes


def quotes_of(target: Target, uses: np.ndarray) -> list[Quote]:
    rows = zip(target.uses[uses].rows(named=True), target.senses.probabilities[uses], strict=True)
    return [_quote(target, *row) for row in rows]


def _quote(target: Target, row: dict[str, Any], probabilities: np.ndarray) -> Quote:
    left, right = spaced(*clipped(row["left"] or "", row["right"] or ""))
    file = None if row["source"] == FRAME else row["source"]
    source = dict.fromkeys(filter(None, [row["document"], file, f"use {row['id']}"]))
    return Quote(
        row["id"],
        left,
        row["word"] or target.name,
        right,
        date_of(row),
        " · ".join(source),
        [
            (target.senses.ids[s], float(probabilities[s]))
            for s in np.argsort(-probabilities, kind="stable")[:2]
        ],
    )


def date_of(use: dict[str, Any]) -> str:
    return use.get("date") or ("" if use["year"] is None else Unit.YEAR.label(use["year"]))


def clipped(left: str, right: str) -> tuple[str, str]:
    return _clipped(left[::-1])[::-1], _clipped(right)


def _clipped(text: str) -> str:
    return text if len(text) <= _REACH else f"{text[:_REACH].rsplit(' ', 1)[0]} …"
