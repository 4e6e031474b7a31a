"""Fitting again into a folder that holds a fit and judgements."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

import dwsi_ppl
from dwsi_ppl import DwsiWarning, InputError
from dwsi_ppl.runtime.fitter import Fitter
from dwsi_ppl.store import arviz_file
from tests.corrections.conftest import USES, agreement, names_of, seeds_of
from tests.planted import planted

MOVED = USES.query("sense == 'gold0'")["id"].iloc[0]


def later(shares, uses=400):
    rows = planted(shares, uses, years=range(2010, 2015), seed=1)
    return rows.assign(id="later-" + rows["id"])


@pytest.fixture
def judged(run):
    fit = dwsi_ppl.load(run).move("word", [MOVED], 3)
    for sense in range(3):
        fit = fit.rename("word", sense + 1, f"gold{sense}")
    fit.save(run)
    return run


def is_intact(fit, moved=MOVED):
    return names_of(fit)[moved] == "gold2" and set(fit.senses["name"]) >= {
        "gold0",
        "gold1",
        "gold2",
    }


@pytest.mark.parametrize("other", [planted([0.5, 0.5], target="other"), later([0.5, 0.5])])
def test_other_input_is_refused_and_with_overwrite_leaves_a_backup(judged, other):
    with pytest.raises(InputError, match="--overwrite"):
        dwsi_ppl.fit(other, out=judged)
    assert is_intact(dwsi_ppl.load(judged))
    with pytest.warns(DwsiWarning, match="could not be carried over.*kept in .*backup"):
        replaced = dwsi_ppl.fit(other, out=judged, overwrite=True)
    assert replaced.senses.equals(dwsi_ppl.fit(other).senses)
    (backup,) = judged.glob("backup/*")
    assert is_intact(dwsi_ppl.fit(USES, seeds=backup))


def test_a_renamed_file_is_not_fitted_again_but_is_cited_by_its_new_name(tmp_path, monkeypatch):
    USES.to_csv(first := tmp_path / "first.csv", index=False)
    dwsi_ppl.fit(first, out=(run := tmp_path / "run")).move("word", [MOVED], "odd").save(run)
    before = dwsi_ppl.load(run).senses
    monkeypatch.delattr(Fitter, "fit")
    assert dwsi_ppl.fit(first.rename(tmp_path / "second.csv"), out=run).senses.equals(before)
    assert set(dwsi_ppl.load(run).uses()["source"]) == {"second.csv"}


def test_judgements_follow_the_text_when_ids_and_order_change(judged):
    uses = USES[::-1].assign(id="new-" + USES["id"])
    fit = dwsi_ppl.fit(uses, out=judged)
    assert is_intact(fit, f"new-{MOVED}") and agreement(fit, uses) > 0.97


@pytest.mark.parametrize("options", [{"seed": 5}, {"model": "neo"}])
def test_they_survive_other_settings(judged, options):
    fit = dwsi_ppl.fit(USES, out=judged, overwrite=True, **options)
    assert is_intact(fit) and agreement(fit, USES) > 0.97
    assert len(list(judged.glob("backup/*"))) == 1


def test_what_coarser_senses_cannot_hold_is_reported(run):
    dwsi_ppl.load(run).rename("word", 3, "rare").drop("word", 2).save(run)
    with pytest.warns(DwsiWarning, match="the name 'rare', dropping sense 2"):
        fit = dwsi_ppl.fit(USES, out=run, overwrite=True, senses=1)
    assert (fit.assignments["status"] == "ok").all()


@pytest.mark.parametrize("is_judged", [False, True])
def test_new_documents_keep_the_ids_and_say_which_sense_is_new(run, is_judged, tmp_path, dwsi):
    if is_judged:
        dwsi_ppl.load(run).seed(seeds_of(USES)).merge("word", [1, 2]).drop("word", 3).save(run)
    before = dwsi_ppl.load(run).assignments["sense"].fillna(0)
    uses = pd.concat([USES, later([0.0, 0.0, 0.55, 0.45], 500)])  # the third becomes the largest
    uses.to_csv(file := tmp_path / "uses.csv", index=False)
    done = dwsi("fit", file, "--out", run)
    assert "New since the earlier fit: word 4." in done.out and "warning" not in done.err
    fit = dwsi_ppl.load(run)
    senses = fit.assignments["sense"].fillna(0)
    assert (senses[: len(USES)] == before).mean() > 0.98
    assert ((senses == 4).to_numpy() == (uses["sense"] == "gold3")).mean() > 0.98
    assert fit.senses.query("added")["onset_year"].tolist() == [2010]
    stored = {path: path.stat().st_mtime_ns for path in run.glob("store/*.zip")}
    assert dwsi_ppl.fit(file, out=run).senses.equals(fit.senses)
    assert {path: path.stat().st_mtime_ns for path in run.glob("store/*.zip")} == stored


def test_a_split_outlives_new_documents(tmp_path):
    lumped = dwsi_ppl.fit(uses := planted([0.6, 0.4]), out=tmp_path, senses=1)
    lumped.split("word", 1).save(tmp_path)
    fit = dwsi_ppl.fit(pd.concat([uses, later([0.6, 0.4], 200)]), out=tmp_path, senses=1)
    assert dwsi_ppl.evaluate(fit)["macro_f1"] > 0.98 and len(fit.original().senses) == 1


def test_a_backup_brings_back_the_very_fit_even_alone_and_in_another_folder(run, tmp_path):
    approved = dwsi_ppl.load(run).split("word", 1).move("word", [MOVED], 3).merge("word", [2, 3])
    approved.save(run)
    approved.original().save(run)
    (backup,) = run.glob("backup/*")
    alone = shutil.copy(backup, tmp_path)
    for restored in (dwsi_ppl.load(run).seed(alone), dwsi_ppl.fit(USES, seeds=alone)):
        assert restored.assignments.equals(approved.assignments)
        assert restored.senses.equals(approved.senses)
    with pytest.warns(DwsiWarning, match="some uses have another sense than in the record"):
        dwsi_ppl.fit(USES, seeds=alone, model="neo")


def test_a_label_follows_its_passage_to_an_earlier_printing_and_through_an_edit(judged):
    printed = USES.query("id == @MOVED").assign(id="early", year=1999)
    printed["left"] = printed["left"].str.replace(" ", " the ", n=1).str.upper()
    fit = dwsi_ppl.fit(pd.concat([USES, printed]), out=judged)
    assert fit.assignments.set_index("id")["status"][MOVED] == "reprint"
    assert is_intact(fit) and is_intact(fit, "early")
    edited = pd.concat([USES, printed]).assign(right=lambda uses: "a " + uses["right"])
    assert is_intact(dwsi_ppl.fit(edited, out=judged), "early")


def test_they_survive_an_upgrade_from_format_1(tmp_path):
    saved = Path(__file__).parents[1] / "released/format1"
    run = shutil.copytree(saved / "neo", tmp_path / "run")
    about = json.loads((run / "run.json").read_text())
    about["judgements"] = {"word": {"names": {"2": "mine"}}}
    (run / "run.json").write_text(json.dumps(about))
    before = names_of(dwsi_ppl.load(run))
    assert names_of(dwsi_ppl.load(run).move("word", before.index[:1], "mine")).iloc[0] == "mine"
    fit = dwsi_ppl.fit(saved / "uses.tsv", out=run, model="neo", senses=2, restarts=1)
    assert names_of(fit).equals(before)


def cut(path):
    path.write_bytes(path.read_bytes()[:-30])


def test_the_advice_for_a_damaged_manifest_works(judged):
    cut(judged / "run.json")
    with pytest.raises(InputError, match=r"damaged.*--overwrite"):
        dwsi_ppl.fit(USES, out=judged)
    with pytest.warns(DwsiWarning, match="run.json was edited or damaged. It is kept as"):
        assert is_intact(dwsi_ppl.fit(USES, out=judged, overwrite=True))


@pytest.mark.filterwarnings("ignore:.*was edited or damaged")
@pytest.mark.parametrize("files", ["store/*.zip", "posterior/*", "judgements.json"])
def test_fitting_again_mends_other_damage_and_litter_blocks_nothing(judged, files):
    for path in judged.glob(files):
        cut(path)
    for place in ("", "store", "posterior"):
        (judged / place / "Thumbs.db").write_text("litter")
    fit = dwsi_ppl.fit(USES, out=judged)
    assert is_intact(fit) and json.loads((judged / "judgements.json").read_text())
    assert arviz_file.is_whole(judged / fit.targets["posterior"][0])


@pytest.mark.parametrize(
    "edit",
    [
        {"word": {"merged": [[2, 9]], "names": {}}},
        {"word": {"merged": [[1, 2], [2, 3]]}},
        {"word": {"names": {"one": "x"}}},
        {"word": {"dropped": [1, 2, 3]}},
        {"word": {"fit": "../../secret"}},
        {"word": []},
        {"other": {}},
    ],
)
def test_edited_judgements_get_a_clear_error(run, edit, dwsi):
    about = json.loads((run / "run.json").read_text())
    (run / "run.json").write_text(json.dumps(about | {"judgements": edit}))
    done = dwsi("report", run)
    assert done.status == 2 and "run.json" in done.err
    with pytest.warns(DwsiWarning, match="run.json was edited"):
        assert len(dwsi_ppl.fit(USES, out=run, overwrite="--overwrite" in done.err).senses) == 3
    assert len(list(run.glob("backup/run-*"))) == 1
