import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from dwsi_ppl.acronyms import load, neighbours
from dwsi_ppl.acronyms.embedding import unit
from tests.acronyms.test_methods import SAVED
from tests.acronyms.toys import DICTIONARY, record, records, write_json

VAGUE = record("vague", "GP", None, "result study zurich alpine")


def answer(model, folder, others):
    table = model.predict(write_json(folder / "asked.json", [VAGUE, *others]))
    return table.prediction[0], table.probability[0]


def clear(word):
    """Uses that name their topic, and share two rare words with the vague one."""
    return [record(n, "GP", None, f"zurich alpine {word} {word} {n}") for n in ("case", "year")]


def test_a_vague_use_follows_the_clear_ones_that_it_resembles(pooled_model, tmp_path):
    for word, expansion in zip(("kernel", "clinic"), DICTIONARY["GP"], strict=True):
        found, probability = answer(pooled_model, tmp_path, clear(word))
        assert found == expansion and probability > 0.7


def test_neither_a_copy_nor_a_use_of_another_age_has_a_vote():
    table, shared = np.array([[0.9, 0.1], [0.2, 0.8]]), np.ones((2, 2))

    def first(vectors, years):
        return neighbours.averaged_with_neighbours(
            table, unit(np.array(vectors)), shared, np.array(years)
        )[0, 0]

    assert first([[1, 0], [1, 1]], [2000, 2000]) < 0.5
    assert first([[1, 0], [1, 0]], [2000, 2000]) == pytest.approx(0.9)
    assert first([[1, 0], [1, 1]], [2000, 1950]) == pytest.approx(0.9)


def test_a_model_of_format_1_answers_each_use_alone(toy, tmp_path):
    model = load(SAVED / "encoder.npz", encoder=toy.encoder)
    assert answer(model, tmp_path, clear("clinic")) == answer(model, tmp_path, clear("kernel"))


def test_the_order_of_the_uses_plays_no_part(pooled_model, tmp_path):
    model, asked = pooled_model, records(3, seed=2)
    forth, back = (
        model.predict(write_json(tmp_path / "asked.json", uses)).set_index("id").sort_index()
        for uses in (asked, asked[::-1])
    )
    pd.testing.assert_frame_equal(forth, back, atol=1e-3)


@given(st.integers(1, 12), st.integers(0, 99))
def test_votes_make_no_answer_surer_than_the_surest(uses, seed):
    rng = np.random.default_rng(seed)
    table, vectors = rng.dirichlet(np.ones(3), uses), unit(rng.random((uses, 4)))
    voted = neighbours.averaged_with_neighbours(
        table, vectors, rng.random((uses, uses)), rng.random(uses)
    )
    np.testing.assert_allclose(voted.sum(1), 1)
    assert (voted <= table.max(0) + 1e-12).all() and (voted >= table.min(0) - 1e-12).all()


def test_a_topic_borrows_from_a_text_of_another_acronym_with_its_words():
    axes = np.eye(4, dtype="f4")
    words = sparse.csr_matrix(axes[[0, 0, 1, 2]])
    (topic,) = neighbours.TextGraph([*"ABCD"], axes, lambda: words).topics("A")
    assert topic[1] > topic[0] > 0 > topic[2:].max()


def test_an_expansions_subject_comes_from_the_texts_of_other_acronyms():
    axes = np.eye(4, dtype="f4")
    vectors = np.repeat([axes[0], axes[0] + axes[1], axes[2]], [50, 20, 500], axis=0)
    texts = neighbours.TextGraph(["A"] * 50 + ["B"] * 520, vectors, list)
    subjects = texts.subjects({"A": axes[:1], "B": axes[2:]})
    assert subjects["A"][0, 1] > 0.5
    assert subjects["B"].shape == (2, 4) and not subjects["B"].any()  # Too few texts are not of B.
