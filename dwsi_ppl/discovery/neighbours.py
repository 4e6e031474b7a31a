"""Keywords by the log-likelihood ratio: the neighbours that tell earlier uses from later ones.

    gain = seen · log(seen / expected)

A word is `seen` beside the term in so many documents of one side. It is `expected` there as often
as on the other side, or as in the language at large, whichever is more.
"""

import numpy as np

from dwsi_ppl.discovery.census import OFFSETS
from dwsi_ppl.discovery.lexicon import Lexicon

SHOWN = 6  # the words for each side
NEAR = 4  # the tokens on each side of a use that are its neighbours here
FEWEST_SEEN = 2


def keywords(
    term: str,
    contexts: np.ndarray,
    document: np.ndarray,
    is_late: np.ndarray,
    language: np.ndarray,
    lexicon: Lexicon,
) -> list[str]:
    """Those of the term's early uses, and of its late ones. `language` has each side's rates."""
    near, size = contexts[:, abs(OFFSETS) <= NEAR], len(lexicon.is_content)
    # A key stands for a document, a side and a word, which together count once.
    keys = np.unique(((2 * document + is_late)[:, None] * size + near)[lexicon.is_content[near]])
    words, column = np.unique(keys % size, return_inverse=True)
    cells = keys // size % 2 * len(words) + column
    seen = np.bincount(cells, minlength=2 * len(words)).reshape(2, -1)
    uses, rates = np.bincount(is_late, minlength=2)[:, None], language[:, words]
    # The other side's rate is moved halfway, in logarithms, with the word's rate in the language.
    from_other = (seen / uses.clip(1))[::-1] * np.sqrt(rates / rates[::-1])
    expected = uses * np.maximum(from_other, near.shape[1] * rates) + 0.5
    found = []
    for gains in np.where(seen >= FEWEST_SEEN, seen * np.log(seen.clip(1) / expected), 0):
        best = np.argsort(-gains, kind="stable")[: SHOWN + 3]  # Three may be the term's words.
        names = (lexicon.neighbours[word] for word in words[best[gains[best] > 0]])
        found.append(" ".join([name for name in names if name not in term.split()][:SHOWN]))
    return found
