"""Contexts as arrays, against the words of each text taken one by one."""

from collections import Counter
from unittest.mock import patch

import polars as pl
from hypothesis import given
from hypothesis import strategies as st

from dwsi_ppl.arrays import EMPTY
from dwsi_ppl.features import tokens
from dwsi_ppl.features.tokens import Tokeniser

PIECES = ["cat", "Dog", "the", "é", "ß", "IL-2", "x_y", " ", " ", " ", ",", "-\n", "\xad ", "\t"]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=12).map("".join)


@given(st.lists(st.tuples(TEXTS, TEXTS), max_size=8), st.integers(1, 3), st.booleans())
def test_slots_hold_the_nearest_words_and_the_vocabulary_the_shared_ones(sides, window, tokenised):
    uses = pl.DataFrame(sides, {"left": pl.String, "right": pl.String}, orient="row")
    tokeniser = Tokeniser(tokenised=tokenised)
    expected = [
        [word for side in (left[::-1], right) for word in (side + [None] * window)[:window]]
        for left, right in uses.select(tokeniser.words(pl.col(n)) for n in uses.columns).rows()
    ]
    with patch.object(tokens, "_AT_ONCE", 3):
        found = tokeniser.contexts(uses, 4).within(window)
    assert [[[*found.words, None][code] for code in row] for row in found.codes] == expected

    counts = Counter(word for row in expected for word in row if word)
    shared = [word for word in counts if sum(word in row for row in expected) > 1]
    known = sorted(shared, key=lambda word: (-counts[word], word))[:3]
    assert found.seen == counts.keys() and found.vocabulary(3) == known
    ids = [[known.index(word) if word in known else EMPTY for word in row] for row in expected]
    assert found.ids(known).tolist() == ids
