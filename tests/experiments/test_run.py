import shutil

import numpy as np
import pandas as pd
import pytest
from matplotlib.image import imread

from dwsi_ppl import InputError
from dwsi_ppl.models import neo
from dwsi_ppl.runtime.model_source import find_model
from experiments import onsets, run
from experiments.command import run_command
from experiments.comparison import baselines, figures, outcomes, systems, tables, training
from experiments.comparison.dataset import read_dataset

WORDS = {
    "old": ["river", "water", "shore", "mud", "fish", "reeds", "boat", "stream"],
    "new": ["money", "loan", "credit", "cash", "account", "interest", "vault", "cheque"],
}


@pytest.fixture(scope="module")
def planted():
    """Ten uses a year in 1980-2009. From 2000 on, half have the new sense: 50 of 300."""
    random = np.random.default_rng(0)
    rows = [
        (year, sense, *(" ".join(side) for side in random.choice(WORDS[sense], (2, 5))))
        for year in range(1980, 2010)
        for sense in ["old", "new" if year >= 2000 else "old"] * 5
    ]
    uses = pd.DataFrame(rows, columns=["year", "sense", "left", "right"])
    return uses.assign(target="bank", word="bank")


def experiment(uses, folder):
    uses.to_csv(folder / "planted.tsv", sep="\t", index=False)
    run.main(["--model", "hdp", "--data", str(folder / "planted.tsv"), "--out", str(folder)])
    return folder


@pytest.fixture(scope="module")
def out(planted, tmp_path_factory):
    return experiment(planted, tmp_path_factory.mktemp("experiment"))


def table(out, name, index=0):
    return pd.read_csv(next(out.glob(f"{name}*.tsv")), sep="\t", index_col=index)


def test_the_date_alone_finds_eras():
    years = np.array([1900, 2001, 1902, 2000, 1901])
    eras = baselines.date_alone(years, 2).argmax(1)
    assert (eras == eras[0]).tolist() == [True, False, True, False, True]
    assert baselines.date_alone(np.array([5, 5]), 3).tolist() == [[1], [1]]


def test_the_tables_score_models_and_baselines(out):
    matching = table(out, "table2")
    assert list(matching.index) == ["HDP-DWSI", "HDP-DWSI_m", "one sense", "date alone"]
    assert matching.loc["HDP-DWSI_m", ["macro_f1", "micro_f1"]].tolist() == [1, 1]
    lone = matching.loc["one sense", ["macro_f1", "micro_f1", "mae"]]
    assert lone.tolist() == pytest.approx([5 / 11, 5 / 6, 1 / 6], abs=1e-4)
    assert matching.loc["date alone", "micro_f1"] == pytest.approx(2 / 3, abs=0.04)
    assert table(out, "table3").loc["first", ["HDP-DWSI_m", "one sense"]].tolist() == [1, 0]
    for name, score in (("table4", "v_measure_mean"), ("table6", "emergence_f1")):
        assert table(out, name).loc[["HDP-DWSI_m", "one sense"], score].tolist() == [1, 0]
    # Both senses are off by a half in the 9 years that count, of 30.
    assert table(out, "table7").loc["one sense", "euclidean"] == pytest.approx(0.075)
    assert table(out, "table5")["pearson_r"].isna().all()
    assert table(out, "wilcoxon", [0, 1])["p_value"].to_dict()["HDP-DWSI_m", "one sense"] == 0.5
    assert "| HDP-DWSI_m | gold   | 1.000    | 1.000    |" in (out / "summary.md").read_text()


def test_words_and_years_belong_to_their_gold_senses(out):
    listed = table(out, "table1").loc["HDP-DWSI_m"]
    assert listed.query("sense == 'new'")["year"].tolist() == [2000, 2001, 2002, 2007, 2008, 2009]
    assert all({*row.words.split()} <= {*WORDS[row.sense]} for row in listed.itertuples())
    years = table(out, "appendix_c", "sense")
    assert years.loc["new", ["first_year", "lr_emerge_time", "HDP-DWSI_m"]].tolist() == [
        2000,
        1996,
        1996,
    ]
    assert years.loc["old", ["lr_emerge_time", "HDP-DWSI_m"]].isna().all()


def test_the_figures_draw_the_shares_and_scores(out):
    assert [imread(file).std() > 0 for file in out.glob("figure*.png")] == [True, True]
    targets = read_dataset(out / "planted.tsv").targets
    results = outcomes.of_baselines(targets, "bank")
    new, old, induced = figures.prevalence(results, targets["bank"].gold).axes[0].lines
    assert new.get_ydata().tolist() == [0] * 20 + [0.5] * 10
    assert old.get_ydata().tolist() == [1] * 20 + [0.5] * 10
    assert induced.get_ydata().tolist() == [1] * 30
    steps = figures.v_measure_quantiles(results).axes[0].patches
    assert [s.get_data().values[0] for s in steps] == [r.scores["v_measure_mean"] for r in results]


def test_a_second_call_reuses_runs_and_remembers_their_times(planted, out, capsys):
    first = (out / "training_times.tsv").read_text()
    experiment(planted, out)
    assert capsys.readouterr().out.count(" reused: ") == 2
    assert (out / "training_times.tsv").read_text() == first


def test_undated_data_has_no_tables_about_time(planted, tmp_path):
    (tmp_path / "table6_emergence.tsv").touch()
    experiment(planted.drop(columns="year"), tmp_path)
    assert table(tmp_path, "table2").loc["HDP-DWSI_m", "macro_f1"] == 1
    assert not [*tmp_path.glob("table[67]*"), *tmp_path.glob("figure1*")]


def test_withheld_years_are_still_scored(out, tmp_path):
    data = read_dataset(out / "planted.tsv")
    system = systems.BY_MODEL["hdp"][1]._replace(sees_years=False)
    (tmp_path / "inputs").mkdir()
    trained = training.train(system, data.inputs, tmp_path, seed=0, refit=False)
    assert not trained.run.target("bank").dated
    assert outcomes.of_model(system, trained, data.targets, "bank").scores["emergence_f1"] == 1


def test_the_ablated_model_has_no_background(tmp_path):
    ablated = find_model(systems.without_background(tmp_path))
    assert ablated.model.model.__globals__["BACKGROUND"] == 0


def test_detm_with_vectors_is_skipped_without_an_encoder(out, monkeypatch):
    def missing():
        raise InputError("no encoder")

    monkeypatch.setattr(run, "Encoder", missing)
    chosen, notes = run.choose_systems(run.parse([]), read_dataset(out / "planted.tsv"), out)
    assert [s.name for s in chosen] == [
        "HDP-DWSI",
        "HDP-DWSI_m",
        "NEO",
        "SCAN",
        "DETM-DWSI",
        "onset",
    ]
    assert notes == ["DETM-DWSI_i is skipped, since no --vectors were given. no encoder"]


def test_unlabelled_data_exits_2(planted, tmp_path, capsys):
    with pytest.raises(SystemExit, match="2"):
        run_command(lambda: experiment(planted.drop(columns="sense"), tmp_path))
    assert "needs a column 'sense'" in capsys.readouterr().err


def test_a_users_model_is_compared_with_a_built_in_one(planted, tmp_path):
    planted.to_csv(data := tmp_path / "planted.tsv", sep="\t", index=False)
    mine = shutil.copy(neo.__file__, tmp_path / "mine.py")
    run.main(["--model", str(mine), "--model", "neo", "--data", str(data), "--out", str(tmp_path)])
    assert table(tmp_path, "table2")["macro_f1"].head(2).to_dict() == {"mine.py": 1, "NEO": 1}
    assert table(tmp_path, "sense_counts")["max"].tolist() == [2, 2, 1, 2]


def test_the_correlations_of_section_5_4():
    counts = {"uses": [10, 20, 30], "predicted_senses": [6, 4, 2], "correct": 5, "predicted": 10}
    scores = {
        "homogeneity": [0.1, 0.2, 0.3],
        "completeness": [0.3, 0.5, 0.7],
        "v_measure": [1, 0, 1],
    }
    senses = pd.DataFrame({"target": list("abc"), **counts, **scores})
    found = tables.correlations([outcomes.Outcome("mine", "auto", {}, senses, None)])
    assert found["pearson_r"].tolist()[2:] == pytest.approx([1, -1, 0])


def test_an_onset_claimed_for_an_unpaired_sense_is_false():
    gold = pd.DataFrame({"target": "a", "paired": [1.0, 2.0], "onset": [np.nan, 1990]})
    senses = pd.DataFrame({"target": "a", "sense": [1, 2, 3], "onset_year": [None, 1991, 1950]})
    assert onsets.onset_accuracy(gold, senses)[:2] == (0.5, 1)
