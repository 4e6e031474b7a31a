"""The neighbours that tell a term's earlier uses from its later ones."""

import numpy as np

from dwsi_ppl.discovery.census import OFFSETS
from dwsi_ppl.discovery.lexicon import Lexicon

SHOWN, _NEAR, _FEWEST_DOCUMENTS = 6, 4, 2


def telling(
    name: str,
    contexts: np.ndarray,
    document: np.ndarray,
    is_late: np.ndarray,
    language: np.ndarray,
    lexicon: Lexicon,
) -> tuple[str, str]:
    """Of one term's uses. `language` [2, neighbours + 1] has each word's rate before and after.

    A word tells if it is in more documents than the other side, or the language, would suggest.
    """
    near, size = contexts[:, abs(OFFSETS) <= _NEAR], len(lexicon.is_content)
    keys = np.unique(((2 * document + is_late)[:, None] * size + near)[lexicon.is_content[near]])
    words, word = np.unique(keys % size, return_inverse=True)
    seen = np.bincount(keys // size % 2 * len(words) + word, minlength=2 * len(words)).reshape(
        2, -1
    )
    uses, rates = np.bincount(is_late, minlength=2)[:, None], language[:, words]
    from_other = (seen / uses.clip(1))[::-1] * np.sqrt(rates / rates[::-1])
    expected = uses * np.maximum(from_other, near.shape[1] * rates) + 0.5
    gains = np.where(seen >= _FEWEST_DOCUMENTS, seen * np.log(seen.clip(1) / expected), 0)

    def best(own: np.ndarray) -> str:
        ranked = np.argsort(-own, kind="stable")[: SHOWN + 3]
        found = (lexicon.neighbours[n] for n in words[ranked[own[ranked] > 0]])
        return " ".join([other for other in found if other not in name.split()][:SHOWN])

    return best(gains[0]), best(gains[1])
