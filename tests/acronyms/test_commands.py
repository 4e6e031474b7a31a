import json
import random

import pandas as pd
import pytest

from dwsi_ppl.acronyms.dictionary import read_dictionary
from dwsi_ppl.acronyms.examples import read_examples
from dwsi_ppl.acronyms.pooled import PRIOR_WEIGHTS
from experiments import acronym_priors
from experiments import acronyms as experiment
from tests.acronyms.toys import DICTIONARY, record, records, write_json

GOOD = record("TR-1", "GP", "Gaussian process", "a", "prior")


@pytest.fixture
def run(dwsi, toy, tmp_path, monkeypatch):
    """The three commands, in a scratch folder."""
    monkeypatch.chdir(tmp_path)

    class Commands:
        def train(self, *options, examples=toy.train, dictionary=toy.dictionary):
            options = options or ("--encoder", toy.encoder)
            files = examples, "--dictionary", dictionary, "--out", "model"
            return dwsi("acronyms", "train", *files, *options)

        def predict(self, examples, out="out.json"):
            result = dwsi("acronyms", "predict", "model", examples, "--out", out)
            result.rows = json.loads((tmp_path / out).read_bytes()) if not result.status else None
            return result

        def score(self, gold, *options):
            return dwsi("acronyms", "score", gold, "out.json", *options)

    return Commands()


def refused(result, *parts):
    return result.status == 2 and all(part in result.err for part in parts)


def test_train_predict_and_score(run, toy):
    trained = run.train("--encoder", toy.encoder, "--cross-validate", "--errors", "folds.tsv")
    assert "Official F1         100.00" in trained.out
    assert pd.read_csv("folds.tsv", sep="\t").expansion_examples.tolist() == [8] * 5
    assert list(run.predict(toy.dev).rows[0])[:3] == ["id", "prediction", "probability"]
    assert set(json.loads(run.score(toy.dev, "--json").out).values()) == {1}


def test_training_without_an_encoder_downloads_nothing(run, toy, monkeypatch):
    monkeypatch.delattr("dwsi_ppl.features.pretrained.hub.find")
    assert run.train("--no-encoder").status == 0
    assert run.predict(toy.dev).status == 0
    assert json.loads(run.score(toy.dev, "--json").out)["accuracy"] == 1
    assert refused(run.train("--no-encoder", "--encoder", toy.encoder), "not both")


def test_every_layout_gives_the_same_example(tmp_path):
    sdu = {"ID": "TR-1", "sentence": "a GP prior", "acronym": "GP", "label": "Gaussian process"}
    table = "id\ttarget\tsense\tleft\tword\tright\nTR-1\tGP\tGaussian process\ta\tGP\tprior\n"
    texts = {"a.json": json.dumps([GOOD]), "b.json": json.dumps([sdu]), "c.tsv": table}
    for name, text in (texts | {"d.jsonl": json.dumps(GOOD), "e": json.dumps([sdu])}).items():
        (tmp_path / name).write_text(text, encoding="utf-16")
        (one,) = read_examples(tmp_path / name)
        assert (one.id, one.acronym, one.context) == ("TR-1", "GP", "a prior")
        assert one.expansion == "Gaussian process"


def test_an_unknown_acronym_is_reported_and_scored_as_wrong(run, tmp_path):
    run.train()
    path = write_json(tmp_path / "in.json", [record(7, "XYZ", "x y z", "a"), GOOD])
    result = run.predict(path)
    assert list(result.rows[0].values()) == [7, None, None, "XYZ", "unknown acronym"]
    assert (result.rows[1]["prediction"], "XYZ" in result.err) == ("Gaussian process", True)
    assert json.loads(run.score(path, "--json").out)["accuracy"] == 0.5


def test_in_plain_text_a_definition_beats_the_context(run, tmp_path):
    run.train()
    text = (
        "The anchor left CNN. Ask a Gaussian process (GP).\r\nThe nurse and the patient saw a GP."
    )
    (tmp_path / "in.txt").write_bytes(text.encode())
    assert [(r["id"], r["prediction"], r["status"]) for r in run.predict("in.txt").rows] == [
        ("1:17", "Cable News Network", "predicted"),
        ("1:46", "Gaussian process", "defined"),
        ("2:33", "Gaussian process", "defined"),
    ]
    (tmp_path / "in.txt").write_text("Nothing here.")
    result = run.predict("in.txt")
    assert (result.rows, "none of the dictionary's" in result.err) == ([], True)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"acronym": 3}, "(id TR-2): acronym index 3 is out of range"),
        ({"acronym": -1}, "(id TR-2): acronym index -1 is out of range"),
        ({"acronym": "GP"}, "(id TR-2): 'acronym' must be a token's index"),
        ({"acronym": 0}, "(id TR-2): 'Gaussian process' is not in the dictionary under a"),
        ({"id": "TR-1"}, "duplicate id TR-1, also in record 1"),
        ({"id": None}, "needs an 'id'"),
        ({"expansion": "grand prix"}, "(id TR-2): 'grand prix' is not in the dictionary under GP"),
        ({"expansion": None}, "(id TR-2): no expansion"),
        ({"tokens": "a GP"}, "(id TR-2): 'tokens' must be a list"),
    ],
)
def test_a_bad_record_is_named(run, tmp_path, change, cause):
    path = write_json(tmp_path / "bad.json", [GOOD, GOOD | {"id": "TR-2"} | change])
    assert refused(run.train(examples=path), "bad.json, record 2", cause)
    assert not (tmp_path / "model").exists()


@pytest.mark.parametrize(
    ("text", "as_examples", "as_dictionary"),
    [
        ("", "no records", "one JSON object"),
        ('[\n{"id": 1,}]', "line 2", "line 2"),
        ("[1]", "record 1: expected an object", "one JSON object"),
        ('{"GP": "Gaussian process"}', "needs an 'id'", "'GP' needs a list"),
        ('["\\ud800"]', "not usable JSON", "not usable JSON"),
    ],
)
def test_a_bad_file_is_named(run, tmp_path, text, as_examples, as_dictionary):
    (tmp_path / "bad.json").write_text(text)
    assert refused(run.train(examples="bad.json"), "bad.json", as_examples)
    assert refused(run.train(dictionary="bad.json"), "bad.json", as_dictionary)


def test_an_acronym_listed_twice_keeps_both_lists(tmp_path):
    (tmp_path / "d.json").write_text('{"A": ["x", "y"], "A": ["y", "z"]}')
    assert read_dictionary(tmp_path / "d.json") == {"A": ["x", "y", "z"]}


def test_spacing_does_not_count_and_predictions_keep_the_dictionarys(run, tmp_path):
    dictionary = write_json(tmp_path / "d.json", {"GP": ["other", "Gaussian\xa0process "]})
    path = write_json(tmp_path / "t.json", [GOOD])
    run.train("--method", "frequent", examples=path, dictionary=dictionary)
    assert run.predict(path).rows[0]["prediction"] == "Gaussian\xa0process "
    assert json.loads(run.score(path, "--json").out)["f1"] == 1


def test_bad_options_and_predictions(run, toy, tmp_path):
    assert refused(run.train("--method", "bayes"), "Choose from encoder, nb")
    assert refused(run.train("--method", "cosine", "--threshold", 3), "no use for --threshold")
    run.train("--method", "frequent")
    assert refused(run.predict(toy.dev, out="model"), "already uses that file")
    write_json(tmp_path / "out.json", run.predict(toy.dev).rows[1:])
    assert refused(run.score(toy.dev), "no prediction for", "(id 1-0)")


def test_a_damaged_model_is_refused(run, toy, tmp_path):
    (tmp_path / "model").write_bytes(b"\x80\x04pickle")
    assert refused(run.predict(toy.dev), "model: not a model")


@pytest.mark.parametrize("has_test", [False, True])
def test_the_experiment_adds_dev_to_train_only_for_a_test_file(
    toy, tmp_path, monkeypatch, has_test
):
    monkeypatch.setattr("dwsi_ppl.acronyms.training.DEFAULT_ENCODER", toy.encoder)
    monkeypatch.setattr("dwsi_ppl.acronyms.training.FOLDS", 2)
    files = {"diction": DICTIONARY, "train": records(8), "dev": records(5, seed=1)}
    if has_test:
        files["test"] = [one | {"expansion": None} for one in records(1, seed=2)]
    for name, content in files.items():
        write_json(tmp_path / f"{name}.json", content)
    experiment.main([str(tmp_path), "--out", str(tmp_path / "out")])
    routes = pd.read_csv(tmp_path / "out/table2_training.tsv", sep="\t").examples.tolist()
    assert routes == ([65, 0, 65] if has_test else [24, 16, 40])
    predictions = json.loads((tmp_path / "out/predictions_nb20.json").read_bytes())
    assert len(predictions) == (5 if has_test else 25)
    assert len([*tmp_path.glob("out/table*"), *tmp_path.glob("out/figure*")]) == 8 - has_test


def test_a_refit_of_the_priors_gives_every_weight_and_distrusts_misleading_evidence(toy, tmp_path):
    rng, shuffled = random.Random(0), records(20, without=DICTIONARY["CNN"])
    for one in shuffled:
        one["expansion"] = rng.choice(DICTIONARY["GP"])
    path = write_json(tmp_path / "t.json", shuffled)
    weights = acronym_priors.refit(path, toy.dictionary, toy.encoder)
    assert list(map(list, weights.values())) == list(map(list, PRIOR_WEIGHTS.values()))
    assert weights["always"]["like expansion"] < PRIOR_WEIGHTS["always"]["like expansion"] - 1
