import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import accuracy_score, f1_score, precision_recall_fscore_support

from dwsi_ppl.acronyms import error_table, score, train
from tests.acronyms.toys import record, write_json


def files(folder, gold, predicted):
    truth = [record(n, "A", label, "a") for n, label in enumerate(gold)]
    answers = [{"id": n, "prediction": label} for n, label in enumerate(predicted)][::-1]
    return write_json(folder / "gold.json", truth), write_json(folder / "answers.json", answers)


@pytest.mark.parametrize(
    ("predicted", "official"),
    [("aaaa", [0.833333, 0.333333, 0.476190]), ("axbb", [0.833333, 0.5, 0.625])],
)
def test_the_official_scorers_own_results(tmp_path, predicted, official):
    scores = score(*files(tmp_path, "aabc", predicted))
    assert [scores[name] for name in ("precision", "recall", "f1")] == pytest.approx(official, 1e-5)


@given(st.lists(st.tuples(st.sampled_from("abcd"), st.sampled_from("abcx")), min_size=1))
def test_scores_agree_with_scikit_learn(tmp_path_factory, pairs):
    gold, predicted = zip(*pairs, strict=True)
    macro = {"labels": sorted(set(gold)), "average": "macro"}
    precision, recall, *_ = precision_recall_fscore_support(
        gold, predicted, zero_division=1, **macro
    )
    scores = score(*files(tmp_path_factory.getbasetemp(), gold, predicted))
    assert [scores[n] for n in ("precision", "recall", "accuracy", "macro_f1")] == pytest.approx(
        [precision, recall, accuracy_score(gold, predicted), f1_score(gold, predicted, **macro)]
    )


def test_the_error_table(tmp_path):
    table = error_table(*files(tmp_path, "aaaabc", ["a", "b", "c", "c", "b", None]))
    assert table.iloc[0, :5].tolist() == ["A", 6, 3, 4, pytest.approx(1 / 3)]
    assert table.iloc[:, 5:].fillna("").to_numpy().tolist() == [
        ["a", 4, 0.25, "c"],
        ["b", 1, 1, ""],
        ["c", 1, 0, ""],
    ]


def test_gold_needs_only_ids_and_labels(tmp_path):
    gold = write_json(tmp_path / "gold.json", [{"ID": "1", "label": "a"}])
    assert score(gold, pd.DataFrame({"id": [1], "prediction": ["a"]}))["f1"] == 1


def test_the_baseline_on_sciad(shared_data):
    folder = shared_data / "sciad"
    model = train(folder / "train_part.json", folder / "diction.json", method="frequent")
    scores = score(folder / "dev.json", model.predict(folder / "dev.json"))
    assert scores["f1"] == pytest.approx(0.576, abs=1e-3)
