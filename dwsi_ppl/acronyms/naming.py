"""Naming induced senses with a dictionary's expansions, by a conditional logit (see `logit.py`).

    P(expansion e | sense s) ∝ exp(Σₖ weightₖ · evidenceₖ[s, e])

The last choice is that the dictionary lacks the sense's expansion.
"""

import json
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.special import softmax

from dwsi_ppl.acronyms import logit
from dwsi_ppl.acronyms.definitions import long_form_beside
from dwsi_ppl.acronyms.embedding import unit
from dwsi_ppl.acronyms.examples import Example
from dwsi_ppl.acronyms.words import spelt_out, stems
from dwsi_ppl.features.encoder import Encoder

# `experiments/acronym_names.py` learnt these from the senses induced in SciAD's training part.
WEIGHTS = json.loads(Path(__file__).with_name("naming_weights.json").read_bytes())
SURE = 0.8  # the probability from which a name is given
SAMPLE = 200  # the most uses of a sense that are read
DEFINING = 0.05  # Definitions count in full once this share of a sense's uses has one.
STRAY = 0.02  # A word in a smaller share of a sense's uses is taken to be there by chance.
VOTE_SHARPNESS = 20  # the log odds of a use's vote for an expansion, per unit of cosine
ABSTENTION = 0.15  # the cosine at which a use is as likely to abstain


class SenseName(NamedTuple):
    expansion: str | None  # None if it is in doubt
    probability: float  # that the likeliest expansion is that of most of the sense's uses


def name_senses(
    expansions: Sequence[str],
    uses: pl.DataFrame,
    probabilities: np.ndarray,
    encoder: Encoder | None,
    ranked: bool = False,
) -> list[SenseName]:
    """One name for each sense. Several senses may get the same expansion.

    Args:
        expansions: The dictionary's entry for the target.
        uses: Columns `left word right`.
        probabilities: [uses, senses].
        encoder: Without one, only shared words count.
        ranked: Whether the commoner expansions tend to come first.
    """
    names = [SenseName(None, 0.0)] * probabilities.shape[1]
    if not expansions:
        return names
    for sense in np.unique(labels := probabilities.argmax(1)):
        found = evidence(expansions, uses, labels == sense, encoder, ranked)
        chances = logit.probabilities(found, WEIGHTS["encoder" if encoder else "words"])[0, :-1]
        best = expansions[int(chances.argmax())]
        names[sense] = SenseName(best if chances.max() >= SURE else None, float(chances.max()))
    return names


def evidence(
    expansions: Sequence[str],
    uses: pl.DataFrame,
    members: np.ndarray,
    encoder: Encoder | None,
    ranked: bool,
) -> logit.Evidence:
    """By kind, [1, expansions + 1], for the sense whose uses `members` marks."""
    rows = np.linspace(0, members.sum() - 1, min(members.sum(), SAMPLE)).astype(int)
    texts = uses.filter(members).select("left", "word", "right")[rows].fill_null("").rows()
    sample = [Example("", word, left, word, right) for left, word, right in texts]

    forms = [long_form_beside(use.word, use.left, use.right, expansions) for use in sample]
    defined = Counter(filter(None, forms))
    enough = max(defined.total(), DEFINING * len(sample))
    listed = np.array([defined.pop(expansion, 0) for expansion in expansions])
    log_ranks = np.log1p(np.arange(len(expansions))) * ranked
    early = log_ranks.mean() - log_ranks
    for_expansions = {
        **_word_evidence(expansions, sample),
        **(_vector_evidence(expansions, sample, encoder) if encoder else {}),
        # A lone definition is often a stray in its sense, so it counts only through its words.
        "defined again": (listed - 1).clip(0) / enough,
        "listed early": early,
        "listed early, by share": early * members.mean(),
    }
    for_none = {
        "defined otherwise": defined.total() / enough,
        "none": 1.0,
        "none, by log uses": np.log(len(sample)),
    }
    zeros = np.zeros(len(expansions))
    return {
        kind: np.append(for_expansions.get(kind, zeros), for_none.get(kind, 0))[None]
        for kind in [*for_expansions, *for_none]
    }


def _word_evidence(expansions: Sequence[str], sample: list[Example]) -> dict[str, np.ndarray]:
    texts, spellings = stems([use.context for use in sample]), stems(expansions)
    in_uses = Counter(word for text in texts for word in set(text))
    in_expansions = Counter(word for words in spellings for word in set(words))

    def shares(words: list[str]) -> np.ndarray:
        """For each word, the share of the uses that hold it."""
        found = np.array([in_uses[word] for word in words] or [0]) / len(sample)
        return found * (found >= STRAY)

    unshared = ([word for word in words if in_expansions[word] == 1] for words in spellings)
    distinctive = np.array([shares(words).max() ** 0.5 for words in unshared])
    return {
        # This is close to a geometric mean, so one common word such as "network" cannot carry it.
        "all its words": np.array([np.mean(shares(words) ** 0.125) ** 4 for words in spellings]),
        "its words": np.array([np.mean(shares(words) ** 0.5) for words in spellings]),
        "its distinctive words": distinctive,
        "its distinctive words, by log uses": distinctive * np.log(len(sample)),
        "spelt out": spelt_out(texts, spellings).mean(0) ** 0.5,
    }


def _vector_evidence(
    expansions: Sequence[str], sample: list[Example], encoder: Encoder
) -> dict[str, np.ndarray]:
    # Every context holds the acronym, which favours its best-known expansion. So half of its
    # direction is taken out.
    acronym = encoder.encode([Counter(use.word for use in sample).most_common(1)[0][0]])
    contexts, meanings = (
        unit(vectors - vectors @ acronym.T * acronym / 2)
        for vectors in map(encoder.encode, ([use.text for use in sample], expansions))
    )
    cosines = contexts @ meanings.T
    with_abstention = np.pad(cosines, ((0, 0), (0, 1)), constant_values=ABSTENTION)
    votes = softmax(VOTE_SHARPNESS * with_abstention, axis=1)
    return {"like the uses": cosines.mean(0), "their votes": votes.mean(0)[:-1]}
