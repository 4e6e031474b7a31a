"""Naming induced senses with a dictionary's expansions, by a conditional logit.

Its weights are learnt by `experiments/acronym_names.py`, on the senses of SciAD's training part.
"""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.special import softmax

from dwsi_ppl.acronyms import logit
from dwsi_ppl.acronyms.definitions import definition
from dwsi_ppl.acronyms.embedding import unit
from dwsi_ppl.acronyms.examples import Example
from dwsi_ppl.acronyms.words import stems
from dwsi_ppl.features.encoder import Encoder

SURE = 0.8  # the probability from which a name is given
ON_WORDS = {
    "all its words": 2.01,
    "its words": 2.54,
    "its own words": 0.94,
    "its own words, by log uses": 0.29,
    "spelt out": 0.39,
    "defined again": 2.31,
    "defined otherwise": 2.87,
    "listed early": 0.85,
    "listed early, by share": 0.36,
    "none": -0.21,
    "none, by log uses": 0.21,
}
WITH_ENCODER = {
    "all its words": 1.68,
    "its words": 0.69,
    "its own words": 0.25,
    "its own words, by log uses": 0.33,
    "spelt out": 0.55,
    "defined again": 2.21,
    "defined otherwise": 3.19,
    "listed early": 0.69,
    "listed early, by share": 0.51,
    "none": 1.03,
    "none, by log uses": 0.17,
    "like the uses": 5.82,
    "their votes": 2.77,
}
_SAMPLE = 200  # uses per sense
_DEFINING = 0.05  # the share of its uses from which their definitions count in full
_STRAY = 0.02  # a word in a smaller share of a sense's uses is there by chance


class Name(NamedTuple):
    expansion: str | None  # None if it is in doubt
    probability: float  # that the likeliest expansion is that of most of the sense's uses


def name_senses(
    expansions: Sequence[str],
    uses: pl.DataFrame,
    probabilities: np.ndarray,
    encoder: Encoder | None,
    ranked: bool = False,
) -> list[Name]:
    """One for each sense. Several may have the same expansion.

    Args:
        expansions: The dictionary's entry for the target.
        uses: Columns `left word right`.
        probabilities: [uses, senses].
        encoder: Without one, only shared words count.
        ranked: Whether the commoner expansions tend to come first.
    """
    names = [Name(None, 0.0)] * probabilities.shape[1]
    if not expansions:
        return names
    for sense in np.unique(labels := probabilities.argmax(1)):
        found = evidence(expansions, uses, labels == sense, encoder, ranked)
        odds = logit.probabilities(found, WITH_ENCODER if encoder else ON_WORDS)[0, :-1]
        best = expansions[int(odds.argmax())]
        names[sense] = Name(best if odds.max() >= SURE else None, float(odds.max()))
    return names


def _sample(uses: pl.DataFrame) -> list[Example]:
    rows = np.linspace(0, len(uses) - 1, min(len(uses), _SAMPLE)).astype(int)
    texts = uses.select("left", "word", "right")[rows].fill_null("").rows()
    return [Example("", word, left, word, right) for left, word, right in texts]


def evidence(
    expansions: Sequence[str],
    uses: pl.DataFrame,
    members: np.ndarray,
    encoder: Encoder | None,
    ranked: bool,
) -> dict[str, np.ndarray]:
    """By kind, [1, expansions and none of them], for the sense whose `members` are marked."""
    sample = _sample(uses.filter(members))
    found = _of_words(expansions, sample) | (
        _of_vectors(expansions, sample, encoder) if encoder else {}
    )
    kinds = {kind: np.append(own, 0) for kind, own in found.items()}
    forms = filter(None, (definition(use.word, use.left, use.right, expansions) for use in sample))
    places = [expansions.index(form) if form in expansions else len(expansions) for form in forms]
    is_none = np.arange(len(expansions) + 1) == len(expansions)
    enough = max(len(places), _DEFINING * len(sample))
    defined = np.bincount(places, minlength=len(is_none))
    # One definition speaks through its words alone, since it is often a stray in its sense.
    kinds["defined again"] = (defined - 1).clip(0) / enough * ~is_none
    kinds["defined otherwise"] = defined / enough * is_none
    kinds["its own words, by log uses"] = kinds["its own words"] * np.log(len(sample))
    log_ranks = np.log1p(np.arange(len(expansions))) * ranked
    early = np.append(log_ranks.mean() - log_ranks, 0)
    kinds |= {"listed early": early, "listed early, by share": early * members.mean()}
    kinds |= {"none": 1.0 * is_none, "none, by log uses": is_none * np.log(len(sample))}
    return {kind: own[None] for kind, own in kinds.items()}


def _of_words(expansions: Sequence[str], sample: list[Example]) -> dict[str, list[float]]:
    texts, spellings = stems([use.context for use in sample]), stems(expansions)
    seen, shared = (
        Counter(s for text in texts for s in {*text}),
        Counter(s for own in spellings for s in {*own}),
    )
    lines = [f" {' '.join(text)} " for text in texts]

    def shares(words: list[str]) -> np.ndarray:
        own = np.array([seen[word] for word in words] or [0]) / len(sample)
        return own * (own >= _STRAY)

    return {
        # Close to a geometric mean: one common word, such as "network", does not carry it.
        "all its words": [np.mean(shares(own) ** 0.125) ** 4 for own in spellings],
        "its words": [np.mean(shares(own) ** 0.5) for own in spellings],
        "its own words": [
            shares([s for s in own if shared[s] == 1]).max() ** 0.5 for own in spellings
        ],
        "spelt out": [
            np.mean([f" {' '.join(own)} " in line for line in lines]) ** 0.5 for own in spellings
        ],
    }


def _of_vectors(
    expansions: Sequence[str], sample: list[Example], encoder: Encoder
) -> dict[str, np.ndarray]:
    # Every context holds the acronym, which favours whichever expansion it is best known for.
    acronym = encoder.encode([Counter(use.word for use in sample).most_common(1)[0][0]])
    contexts, meanings = (
        unit(vectors - vectors @ acronym.T * acronym / 2)
        for vectors in map(encoder.encode, ([use.text for use in sample], expansions))
    )
    likeness = contexts @ meanings.T
    return {
        "like the uses": likeness.mean(0),
        "their votes": softmax(
            20 * np.pad(likeness, ((0, 0), (0, 1)), constant_values=0.15), 1
        ).mean(0)[:-1],
    }
