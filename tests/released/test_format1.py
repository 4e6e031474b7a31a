"""The folders in format1 stand for every run that users have saved. Never write them again."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xarray as xr

import dwsi_ppl
from dwsi_ppl.findings.dating import LateStart
from dwsi_ppl.findings.tables import FINDINGS
from dwsi_ppl.store import migration

SAVED = Path(__file__).parent / "format1"
TABLES = ("senses", "prevalence", "targets")


@pytest.fixture(params=["onset", "hdp", "neo", "scan", "detm"])
def run(request, tmp_path):
    return Path(shutil.copytree(SAVED / request.param, tmp_path / "run"))


def texts(run):
    return [(run / f"{table}.tsv").read_text() for table in (*TABLES, "assignments")]


def test_it_opens_whole_and_predicts(run):
    fit, saved = dwsi_ppl.load(run), pd.read_csv(run / "assignments.tsv", sep="\t")
    for table in (fit.assignments, fit.predict(SAVED / "uses.tsv")):
        assert table["sense"].tolist() == saved["sense"].tolist()
        assert table["probability"].tolist() == pytest.approx(
            saved["probability"].tolist(), abs=1e-3
        )
    assert dwsi_ppl.evaluate(fit)["macro_f1"] > 0.9
    assert fit.diagnose()["verdict"].item() in (fit.targets["verdict"].item(), "approximate")
    assert 1 < fit.score(SAVED / "uses.tsv")["perplexity"].item() < len(fit.data("word").vocabulary)
    with xr.open_datatree(run / fit.targets["posterior"][0]) as tree:
        built = fit.to_arviz("word").posterior
        for name, variable in tree["posterior"].data_vars.items():
            np.testing.assert_array_equal(built[name], variable)


def test_it_takes_judgements_and_keeps_the_tables_that_it_was_saved_with(run):
    before = texts(run)
    dwsi_ppl.load(run).rename("word", 1, "=one").merge("word", [1, 2]).save(run)
    judged = dwsi_ppl.load(run)
    assert judged.senses[["name", "share"]].to_numpy().tolist() == [["=one", 1.0]]
    judged.original().save(run)
    for old, new in zip(before, texts(run), strict=True):  # columns may have been added
        pairs = zip(old.splitlines(), new.splitlines(), strict=True)
        assert all(f"{now}\t".startswith(f"{was}\t") for was, now in pairs)


def test_it_gains_late_starts_from_its_draws_and_kinds_from_its_claims(tmp_path, monkeypatch):
    starts = [LateStart(0.75, 2002), LateStart(0.0)]  # The saved run has no late sense.
    monkeypatch.setattr(migration, "late_starts", lambda target: starts)
    run = Path(shutil.copytree(SAVED / "onset", tmp_path / "run"))
    saved = pd.read_csv(run / "senses.tsv", sep="\t", dtype=str)
    saved["onset_year"] = ["2002", None]
    saved["onset_note"] = [None, "follows the general drift of the language"]
    saved.to_csv(run / "senses.tsv", sep="\t", index=False)
    senses = dwsi_ppl.load(run).senses
    assert senses["onset_kind"].tolist() == ["new sense", "era"]
    assert senses["late_probability"].tolist() == [0.75, 0] and senses["late_year"][0] == 2002


def test_tables_that_were_sorted_still_serve_and_cut_ones_are_made_anew(tmp_path):
    run = Path(shutil.copytree(SAVED / "neo", tmp_path / "run"))
    expected = dwsi_ppl.load(run).prevalence
    header, *rows = (run / "prevalence.tsv").read_text().splitlines(keepends=True)
    (run / "prevalence.tsv").write_text("".join([header, *rows[::-1]]))
    assert dwsi_ppl.load(run).prevalence.equals(expected)
    (run / "prevalence.tsv").write_text(header)
    with pytest.warns(dwsi_ppl.DwsiWarning, match="made anew"):
        assert dwsi_ppl.load(run).prevalence["share"].equals(expected["share"])


def test_the_command_that_made_it_still_runs_in_its_folder(tmp_path):
    run = Path(shutil.copytree(SAVED / "neo", tmp_path / "run"))
    fit = dwsi_ppl.fit(SAVED / "uses.tsv", out=run, model="neo", senses=2, restarts=1)
    assert "shares" in fit.to_arviz("word").posterior


def test_a_column_of_a_later_release_is_empty_and_costs_no_finding(tmp_path, monkeypatch):
    run = Path(shutil.copytree(SAVED / "neo", tmp_path / "run"))
    before = dwsi_ppl.load(run).senses
    monkeypatch.setitem(FINDINGS, "senses", pl.Schema({**FINDINGS["senses"], "later": pl.String}))
    after = dwsi_ppl.load(run).senses
    assert after["later"].isna().all() and after.drop(columns="later").equals(before)
