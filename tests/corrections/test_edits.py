import numpy as np
import pandas as pd
import pytest
import xarray as xr

import dwsi_ppl
from dwsi_ppl import InputError
from dwsi_ppl.corrections import no_refit
from dwsi_ppl.store.judgement import Judgement
from tests.corrections.conftest import USES, names_of
from tests.planted import in_groups, planted, rising


def ids_of(gold, count, uses=USES):
    return uses.query("sense == @gold")["id"][:count].tolist()


def test_moved_uses_stay_moved_and_the_others_stay_put(fit):
    first, second = ids_of("gold0", 3), ids_of("gold2", 1)
    moved = fit.move("word", first, 2).move("word", second, "1")
    now, before = (each.assignments.set_index("id")["sense"] for each in (moved, fit))
    assert now[first + second].tolist() == [2, 2, 2, 1]
    assert (now != before).sum() <= 6
    assert moved.original().assignments.equals(fit.assignments)


def test_a_few_uses_under_a_new_name_draw_their_sense_and_its_onset_after_them():
    uses = planted(rising(share=0.4))
    fit = dwsi_ppl.fit(uses, senses=1).move("word", ids_of("gold1", 5, uses), "late")
    assert ((names_of(fit) == "late").to_numpy() == (uses["sense"] == "gold1")).mean() > 0.98
    assert fit.senses["onset_year"].fillna(0).tolist() == [0, 2010]


def test_a_split_finds_the_planted_parts_and_leaves_other_senses_alone():
    lumped = dwsi_ppl.fit(USES, senses=2)
    table = pd.crosstab(lumped.assignments["sense"], USES["sense"])
    mixed = int((table > 50).sum(axis=1).idxmax())
    split = lumped.split("word", mixed)
    assert split.senses["sense"].tolist() == [1, 2, 3]
    assert dwsi_ppl.evaluate(split)["macro_f1"] > 0.98
    others = lumped.assignments["sense"] != mixed
    assert (split.assignments["sense"] == lumped.assignments["sense"])[others].mean() > 0.98


def test_splitting_a_merged_sense_returns_its_members(fit):
    assert fit.merge("word", [1, 3]).split("word", 1).senses.equals(fit.senses)


def test_merged_senses_get_their_own_names_back(fit):
    merged = fit.rename("word", 3, "rare").merge("word", [1, 3])
    assert merged.senses["name"].fillna("").tolist() == ["rare", ""]
    assert merged.split("word", "rare").senses["name"].fillna("").tolist() == ["", "", "rare"]
    assert merged.rename("word", 1, "").senses["name"].isna().all()


@pytest.mark.parametrize("name", ["café noir", "CAFE\u0301  noir ", "1"])
def test_a_name_means_one_sense_even_a_dropped_one(fit, name):
    named = fit.rename("word", 1, "café noir")
    for each in (named, named.drop("word", 1)):
        with pytest.raises(InputError, match="stands for sense 1"):
            each.rename("word", 2, name)
    assert named.rename("word", 1, name).senses["name"][0] == name


def test_a_name_that_a_stored_run_gave_twice_picks_neither(fit):
    twice = dwsi_ppl.Fit(fit._run.with_judgement("word", Judgement(names={1: "a", 2: "A"})))
    with pytest.raises(InputError, match="senses 1 and 2"):
        twice.drop("word", "a")


@pytest.mark.filterwarnings("ignore::FutureWarning:arviz")
@pytest.mark.parametrize("model", ["onset", "neo"])
def test_a_confirmed_use_dates_its_sense_in_the_tables_the_draws_and_the_report(model, tmp_path):
    uses = planted(rising(share=0.4))
    fit = dwsi_ppl.fit(uses, model=model, senses=2)
    assert fit.senses["onset_year"][1] == 2010
    fit = fit.move("word", uses.query("year == 2008")["id"][:1], 2)
    late = fit.senses.iloc[1]
    assert late["onset_low"] < late["onset_year"] == late["onset_high"] == late["first_use"] == 2008
    fit.report(page := tmp_path / "report.html")
    assert "from 2008" in page.read_text() and "Uses before its onset" not in page.read_text()
    if model == "onset":
        assert fit.to_arviz("word").posterior["start_year"].max() == 2008


def test_a_use_moved_to_a_merged_sense_joins_it(fit):
    (use,) = ids_of("gold1", 1)
    moved = fit.merge("word", [1, 3]).rename("word", 1, "both").move("word", [use], "Both")
    assert names_of(moved)[use] == "both" and moved.senses["sense"].tolist() == [1, 2]


def test_a_dropped_sense_leaves_every_share_and_keeps_its_rows(fit, run):
    fit.drop("word", 2).save(run)
    dropped, was = dwsi_ppl.load(run), fit.assignments["sense"] == 2
    for table in (dropped.assignments, dropped.predict(USES), dropped.uses()):
        assert (table["status"] == "dropped").equals(was) and table["sense"].isna().equals(was)
    assert dropped.senses["uses"].sum() == (~was).sum()
    first = USES[~was].groupby("year")["sense"].agg(lambda gold: (gold == "gold0").mean())
    assert dropped.prevalence.query("sense == 1")["share"].mean() == pytest.approx(
        first.mean(), abs=0.02
    )
    with xr.open_datatree(run / dropped.targets["posterior"][0]) as tree:
        np.testing.assert_allclose(tree["posterior"]["share"].sum("sense"), 1, rtol=1e-4)
    assert dropped.diagnose()["verdict"].item() == "healthy"
    assert dropped.move("word", ids_of("gold1", 1), 3).senses["sense"].tolist() == [1, 3]
    with pytest.raises(InputError, match="no use left"):
        dropped.drop("word", 1).drop("word", 3)


def test_groups_follow_a_drop_that_changes_their_order():
    uses = in_groups({"A": [0.02, 0.08, 0.9], "B": [0.7, 0.3, 0.0]})
    fit = dwsi_ppl.fit(uses, group="party", senses=3)
    groups = fit.drop("word", 1).groups.query("sense == 2").set_index("group")
    assert groups["share"].to_dict() == pytest.approx({"A": 0.2, "B": 0.7}, abs=0.15)


def test_the_commands_change_the_tables_and_the_report_and_undo_covers_all(run, dwsi):
    files = [run / name for name in ("senses.tsv", "assignments.tsv", "report.html")]
    assert dwsi("report", run, "--title", "My <texts>").status == 0
    original = last = [file.read_bytes() for file in files]
    for command in (
        ["move", "word", *ids_of("gold0", 2), "--to", 3],
        ["split", "word", 1],
        ["drop", "word", 2],
    ):
        assert dwsi(command[0], run, *command[1:]).status == 0
        now = [file.read_bytes() for file in files]
        assert all(one != other for one, other in zip(last, now, strict=True))
        last = now
    assert b"<h1>My &lt;texts&gt;</h1>" in last[-1]
    assert dwsi("undo", run).status == 0
    assert [file.read_bytes() for file in files[:2]] == original[:2]
    assert files[2].read_bytes().split(b'id="data"')[0] == original[2].split(b'id="data"')[0]
    assert len(list(run.glob("store/*.zip"))) == len(list(run.glob("backup/*"))) == 1


@pytest.mark.parametrize(
    ("ids", "to", "message"),
    [
        (["nine"], 1, "no use with the id 'nine'"),
        (["word-1"], "9", "no sense '9'"),
        ([], 1, "one use"),
    ],
)
def test_a_bad_move_is_named(fit, ids, to, message):
    with pytest.raises(InputError, match=message):
        fit.move("word", ids, to)


def test_a_definition_follows_its_sense_and_is_a_draft_until_it_is_edited(fit, run):
    drafted = dwsi_ppl.Fit(no_refit.define(fit._run, "word", 3, "A rare\nthing.", "some-model"))
    drafted.merge("word", [2, 3]).save(run)
    shown = dwsi_ppl.fit(USES, out=run, seed=1, overwrite=True)
    columns = ["definition", "definition_model"]
    assert shown.senses[columns].iloc[1].tolist() == ["A rare thing.", "some-model"]
    edited = shown.define("word", 2, "Mine")
    assert edited.senses[columns].fillna("").iloc[1].tolist() == ["Mine", ""]
    assert edited.define("word", 2, "").senses["definition"].isna().all()
