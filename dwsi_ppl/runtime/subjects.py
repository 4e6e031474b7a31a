"""Whether a target's senses are told by meaning, or by the subjects of its passages.

The tree of meaning needs a word that the language model understands. The senses of an abbreviation
or a technical term lie close together in its vectors, and the context words part them far better.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from dwsi_ppl.arrays import EMPTY, likeness, one_hot
from dwsi_ppl.features.names import relatives
from dwsi_ppl.features.passages import Passage
from dwsi_ppl.features.pretrained.language_model import LanguageModel
from dwsi_ppl.features.unmasked import Readings
from dwsi_ppl.inference.init import meanings
from dwsi_ppl.inference.problem import Problem
from dwsi_ppl.settings import Settings

_PHRASE = 2  # So many words on each side may belong to a phrase, and show no subject.
_LONG_PIECES = 3.5  # A word of pieces with so many letters, such as useful-ness, is understood.


class Familiarity(NamedTuple):
    """How well a model knows a word, from 0 to 1."""

    as_a_word: float = 1.0  # Shown the word, it gives it back with this mean probability.
    in_context: float = 1.0  # In this part of the uses, the word is among its guesses for the slot.


def familiarity(
    model: LanguageModel, passages: Sequence[Passage], read: Readings, times: np.ndarray
) -> Familiarity:
    """A word that is no single token cannot be guessed, and counts 1 if its pieces are long.

    A word that has gained a sense which the model lacks is still known by its earliest third.
    """
    words = [passage.word for passage in passages]
    guessed, places = np.unique(read.guesses, return_inverse=True)
    guesses = model.words[guessed]
    itself = np.isin(guesses, relatives(guesses, {word.lower() for word in words}))[places]
    of_word, of_slot = (read.probabilities * itself).sum(2).T
    by_use = np.stack([of_word, of_slot > 0])
    if not read.probabilities.any():  # A model without a head can only show that it has a token.
        by_use[:] = 1
    pieces = model.piece_counts(words)
    by_use = np.where(pieces == 1, by_use, np.strings.str_len(words) >= _LONG_PIECES * pieces)
    # The model can copy a word that the passage has twice, whether or not it knows the word.
    if (is_alone := np.array([*map(_has_its_word_once, passages)])).any():
        by_use, times = by_use[:, is_alone], times[is_alone]
    earliest = by_use[:, times <= np.quantile(times, 1 / 3)]
    return Familiarity(*np.maximum(by_use.mean(1), earliest.mean(1)).tolist())


def _has_its_word_once(passage: Passage) -> bool:
    return len(re.findall(rf"\b{re.escape(passage.word)}\b", passage.text, re.IGNORECASE)) <= 1


def goes_by_subject(uses: Problem, familiar: Familiarity, settings: Settings) -> bool:
    """Several meanings are believed of a word that the model knows in either way.

    One meaning is believed only if the model expects the word where it stands, and its uses have
    one subject.
    """
    rules, usual = settings.rules.subject, replace(settings, granularity=1.0)
    is_expected = familiar.in_context >= rules.expected
    if meanings.cut(replace(uses, senses_wanted=None), usual, restart=0)[0].any():
        return not (is_expected or familiar.as_a_word >= rules.known)
    return not is_expected or _subjects_likeness(uses, rules.least_share) < rules.alike


def _subjects_likeness(uses: Problem, least_share: float) -> float:
    """How alike the far context words are, in the two halves of the word's own vectors."""
    assert uses.meanings is not None
    halves = one_hot(meanings.k_means(uses.meanings, 2, seed=0), 2)
    if halves.mean(0).min() < least_share:
        return 1.0
    window = uses.words.shape[1] // 2
    far = uses.words[:, np.arange(2 * window) % window >= _PHRASE]
    use, slot = np.nonzero(far != EMPTY)
    bags = csr_array((np.ones(len(use)), (use, far[use, slot])), (len(uses), uses.vocabulary_size))
    bags = csr_array(bags / np.sqrt(bags.power(2).sum(1).clip(1))[:, None])
    return float(likeness(bags, halves)[0, 1]) if len(use) >= len(uses) else 1.0
