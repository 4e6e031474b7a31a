"""Whether a target's senses are told by meaning, or by the subjects of its passages.

The tree of meaning needs a word that the language model understands. The senses of an abbreviation
or a technical term lie close together in its vectors, and the context words part them far better.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from dwsi_ppl.arrays import EMPTY, likeness, one_hot
from dwsi_ppl.features.names import relatives
from dwsi_ppl.features.pretrained.language_model import LanguageModel
from dwsi_ppl.features.substitutes import Slots
from dwsi_ppl.inference.init import meanings
from dwsi_ppl.inference.problem import Problem
from dwsi_ppl.settings import Settings

_PHRASE = 2  # So many words on each side may belong to a phrase, and show no subject.
_LONG_PIECES = 3.5  # A word of pieces with so many letters, such as useful-ness, is understood.


def familiarity(
    model: LanguageModel, words: Sequence[str], read: Slots, times: np.ndarray
) -> float:
    """The mean probability with which the model, shown each use's word, gives that word back.

    A word that is no single token cannot be given back. It counts 1 if its pieces are long. A word
    that has gained a sense which the model lacks is still known by its earliest third of uses.
    """
    itself = np.isin(read.words, relatives(read.words, {word.lower() for word in words}))
    given_back = (read.probabilities * itself[read.guesses]).sum(1)
    pieces = model.piece_counts(words)
    has_long_pieces = np.strings.str_len(words) >= _LONG_PIECES * pieces
    if not read.probabilities.any():  # A model without a head can only show that it has a token.
        given_back = np.ones(len(words))
    by_use = np.where(pieces == 1, given_back, has_long_pieces)
    return float(max(by_use.mean(), by_use[times <= np.quantile(times, 1 / 3)].mean()))


def goes_by_subject(uses: Problem, familiar: float, settings: Settings) -> bool:
    """It does if the tree shows one meaning, and the word is unfamiliar or has two subjects.

    The less familiar a word is, the further apart its meanings must lie to be believed.
    """
    rules, trust = settings.rules.subject, replace(settings, granularity=max(familiar, 1e-3))
    if meanings.cut(replace(uses, senses_wanted=None), trust, restart=0)[0].any():
        return False
    return familiar < rules.familiar or _subjects_likeness(uses, rules.least_share) < rules.alike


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
