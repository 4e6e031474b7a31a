from collections import Counter

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from threadpoolctl import threadpool_limits

from dwsi_ppl.features import corpus_model
from dwsi_ppl.features.tokens import Tokeniser
from tests import small_language

TOKENISER = Tokeniser(frozenset(small_language.FUNCTION_WORDS))
TEXTS = pl.Series(small_language.documents()["text"])


@pytest.fixture(autouse=True)
def small(monkeypatch):
    small_language.scale_down(monkeypatch)


@given(st.lists(st.lists(st.integers(0, 4), max_size=30), min_size=1), st.integers(1, 5))
def test_pairs_are_those_that_a_loop_counts(parts, offset):
    counted = Counter(pair for part in parts for pair in zip(part, part[offset:], strict=False))
    pairs = corpus_model._pairs([np.array(part, np.int32) for part in parts], offset, 4)
    assert pairs.toarray().tolist() == [[counted[a, b] for b in range(4)] for a in range(4)]


def test_the_side_of_a_function_word_decides_the_substitutes():
    slots = corpus_model.learn(TEXTS, TOKENISER).slots(["of", "the", "?!"], ["the", "of", ""])
    first, second, _ = np.eye(3, dtype=bool)
    slots = slots.stored(np.arange(3))
    assert {word[:4] for word in slots.distinctive(10, first, second)} == {"kind"}
    assert {word[:4] for word in slots.distinctive(10, second, first)} == {"sort"}
    assert slots.probabilities.sum(1) == pytest.approx([1, 1, 0], abs=1e-5)


def test_the_order_of_the_documents_plays_no_part(monkeypatch):
    whole = corpus_model.learn(TEXTS, TOKENISER)
    monkeypatch.setattr(corpus_model, "_TEXTS_AT_ONCE", 20_000)
    assert corpus_model.learn(TEXTS.reverse(), TOKENISER).table.equals(whole.table)


@pytest.mark.parametrize("texts", [TEXTS.head(3), pl.Series(["one word again " * 20_000])])
def test_too_little_text_or_too_few_words_teach_nothing(texts):
    assert corpus_model.learn(texts, TOKENISER) is None


def test_the_vectors_do_not_depend_on_the_number_of_cores():
    ids = [np.random.default_rng(0).zipf(1.2, 200_000).clip(max=2000).astype(np.int32)]
    found = []
    for threads in 1, 2:
        with threadpool_limits(threads):
            found.append(corpus_model.word_vectors(ids, np.ones(2000, bool), 64))
    np.testing.assert_array_equal(*found)
