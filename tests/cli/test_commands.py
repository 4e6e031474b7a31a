import json
import subprocess
import sys

import pandas as pd
import pytest

import dwsi_ppl
from dwsi_ppl.cli.fit import with_default_names
from tests.planted import planted, rising

USES = planted(rising(), 400)


@pytest.fixture
def uses(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    USES.to_csv("uses.tsv", sep="\t", index=False)
    return "uses.tsv"


@pytest.fixture
def run(dwsi, uses):
    done = dwsi("fit", uses, "--out", "run")
    assert done.status == 0
    assert "collapsed steps" in done.err and "Targets: 1/1" in done.err and "2010 (" in done.out
    return "run"


def test_evaluate_prints_one_object_and_compares_runs(dwsi, uses, run):
    scores = json.loads(dwsi("evaluate", run, "--json").out)
    assert min(scores[key] for key in ("macro_f1", "micro_f1", "v_measure_mean")) > 0.95
    dwsi("fit", uses, "--out", "one", "--senses", 1)
    both = json.loads(dwsi("evaluate", run, "one", "--json").out)
    assert both["runs"]["one"]["v_measure_mean"] == 0 and both["wilcoxon"][0]["p"] == 0.5
    assert "Wilcoxon" in dwsi("evaluate", run, "one").out


def test_emergence_scores_ignore_the_period(dwsi, uses):
    for period in (1, 10):
        dwsi("fit", uses, "--out", period, "--model", "hdp", "--period", period)
    first, second = (dwsi_ppl.evaluate(run) for run in ("1", "10"))
    assert first["emergence_f1"] == second["emergence_f1"] == 1
    assert first["dtw"] == pytest.approx(second["dtw"], abs=1e-3)


def test_predict_finds_the_runs_targets_in_documents(dwsi, run):
    text = ["words0w0 words0w1 word words0w2", "words1w0 words1w1 Word words1w2"]
    pd.DataFrame({"year": 2015, "text": text}).to_csv("new.csv", index=False)
    assert dwsi("predict", run, "new.csv", "--out", "new.tsv").status == 0
    assert pd.read_csv("new.tsv", sep="\t")["sense"].tolist() == [1, 2]


def test_predict_keeps_the_rows_of_unknown_targets(dwsi, run):
    USES.head(2).assign(target=["other", "word"]).to_csv("new.csv", index=False)
    assert "no target other" in dwsi("predict", run, "new.csv", "--out", "new.tsv").err
    assert pd.read_csv("new.tsv", sep="\t")["status"].tolist() == ["unknown_target", "ok"]


def test_judgements_change_the_tables_and_the_report(dwsi, run, tmp_path):
    dwsi("report", run)
    assert "[bold]new" in dwsi("rename", run, "word", 2, "[bold]new").out
    assert "[bold]new" in (tmp_path / "run/report.html").read_text()
    dwsi("merge", run, "word", 1, 2)
    assert dwsi_ppl.load(run).senses["onset_probability"].tolist() == [0]
    dwsi("undo", run)
    assert dwsi_ppl.load(run).senses["onset_year"].dropna().tolist() == [2010]


def test_diagnose_changes_and_export(dwsi, run):
    assert "healthy" in dwsi("diagnose", run).out
    assert json.loads(dwsi("diagnose", run, "--json").out)[0]["converged"] is True
    assert " 0.000" in dwsi("changes", run, "--before", "2000:2003", "--after", "2005").out
    assert dwsi("export", run, "--out", "graphs").status == 0
    exported = dwsi_ppl.read_uses("graphs")["sense"].astype(int)
    assert exported.tolist() == dwsi_ppl.load(run).assignments["sense"].tolist()


def test_small_and_missing_targets_are_skipped_with_a_reason(dwsi, uses):
    pd.concat([USES, planted([1.0], 3, target="rare")]).to_csv(uses, sep="\t", index=False)
    done = dwsi("fit", uses, "--out", "run", "--targets", "word,rare,absent")
    assert done.status == 0 and "rare skipped: too few uses: 3" in done.err
    fit = dwsi_ppl.load("run")
    assert fit.targets["status"].tolist() == ["ok", "skipped", "skipped"]
    assert fit.assignments["status"].value_counts().to_dict() == {"ok": 400, "skipped": 3}


def test_skipped_rows_are_listed(dwsi, uses, tmp_path):
    USES.astype(str).assign(year=["soon", *USES["year"][1:]]).to_csv(uses, sep="\t", index=False)
    assert dwsi("fit", uses, "--out", "run").status == 2
    assert dwsi("fit", uses, "--out", "run", "--skip-bad-rows").status == 0
    assert pd.read_csv("run/bad_rows.tsv", sep="\t")["line"].tolist() == [2]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("empty.tsv", "empty.tsv is empty"),
        ("absent.tsv", "absent.tsv"),
        ("no_right.tsv", "no 'right' column"),
        ("unlabelled.tsv --senses gold", "needs gold labels"),
        ("uses.tsv --senses many", "auto, gold or a whole number"),
        ("uses.tsv --senses 0", "--senses"),
        ("uses.tsv --window 0", "--window"),
        ("uses.tsv --period -5", "--period"),
        ("uses.tsv --seed -1", "--seed"),
        ("uses.tsv --workers 0", "--workers"),
        ("uses.tsv --inference magic", "--inference"),
        ("uses.tsv --model lda", "onset, hdp"),
        ("uses.tsv --model broken.py", "broken.py, line 2: NameError"),
        ("uses.tsv --model silent.py", "observed site 'words'"),
        ("uses.tsv --model hdp --encoder", "no use of --encoder"),
        ("uses.tsv --model hdp --vectors uses.tsv", "no use of --vectors"),
        ("uses.tsv --dictionary absent.json", "absent.json"),
    ],
)
def test_bad_input_exits_2_names_the_cause_and_writes_nothing(
    dwsi, uses, tmp_path, arguments, cause
):
    (tmp_path / "empty.tsv").touch()
    (tmp_path / "broken.py").write_text("def model(data):\n    unknown\n")
    (tmp_path / "silent.py").write_text("def model(data):\n    pass\n")
    for name, column in (("no_right", "right"), ("unlabelled", "sense")):
        USES.drop(columns=column).to_csv(f"{name}.tsv", sep="\t", index=False)
    done = dwsi("fit", *arguments.split(), "--out", "run")
    assert done.status == 2 and cause in done.err
    assert not (tmp_path / "run").exists()


def test_encoder_may_stand_without_a_name():
    assert with_default_names(["fit", "--encoder", "--seed"])[1] == "--encoder=default"
    assert with_default_names(["fit", "--encoder", "mine"])[1:] == ["--encoder", "mine"]


@pytest.mark.parametrize("code", ["import dwsi_ppl.cli", "import dwsi_ppl; dwsi_ppl.load"])
def test_help_and_loading_do_not_import_jax(code):
    check = f"{code}; import sys; sys.exit('jax' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check], check=False).returncode == 0
