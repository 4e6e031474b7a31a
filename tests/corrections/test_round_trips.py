"""A file that left a run comes back, perhaps long after."""

import openpyxl
import pandas as pd
import pytest

import dwsi_ppl
from dwsi_ppl import DwsiWarning, InputError
from tests.corrections.conftest import USES, everything, labels_of
from tests.planted import planted

IDS = USES.groupby("sense")["id"].agg(list)
A, B, C = IDS["gold0"][:3]
MORE = planted([0.0, 0.0, 1.0], 400, seed=1).assign(id=lambda rows: "more-" + rows["id"])


def edited(table, **cells):
    """Each keyword is a column, with a dict from ids to their new cells."""
    table = table.astype(dict.fromkeys(cells, object))
    for column, changes in cells.items():
        for use, value in changes.items():
            table.loc[table["id"] == use, column] = value
    return table


def as_released(table):
    return table.drop(columns=["confirmed", "dwsi_stamp"])


@pytest.fixture(scope="module")
def renumbered(fitted_folder, tmp_path_factory):
    """The run after a refit in which its senses 1, 2 and 3 have become 2, 3 and 1."""
    dwsi_ppl.load(fitted_folder).save(run := tmp_path_factory.mktemp("renumbered"))
    dwsi_ppl.fit(pd.concat([USES, MORE]), out=run, overwrite=True)
    return dwsi_ppl.load(run)


def test_only_changed_and_confirmed_rows_are_labels_and_reversals_are_named(run, tmp_path, dwsi):
    table = dwsi_ppl.load(run).uses().sample(frac=1, random_state=0)
    assert "labelled 2 uses" in dwsi("move", run, "word", A, B, "--to", 2).err
    file = tmp_path / "uses.csv"
    edited(table, sense={A: 3}, confirmed={B: "no", C: "X"}).to_csv(file, sep=";", decimal=",")
    done = dwsi("seed", run, file)
    assert f"labelled 2 uses. This reverses your earlier label of {A} (2 to 3)." in done.err
    assert labels_of(dwsi_ppl.load(run)) == {A: 3, B: 2, C: 1}
    assert "labelled 0 uses" in dwsi("seed", run, file).err


def test_numbers_are_translated_though_only_one_row_and_no_text_is_left(fit, renumbered):
    table = edited(fit.uses(), sense={A: 3}).query("id == @A")[["sense", "dwsi_stamp"]]
    assert labels_of(renumbered.seed(table)) == {A: 1}
    merged = fit.merge("word", [2, 3])
    assert labels_of(merged.seed(table)) == {A: 2}


def test_a_whole_concordance_explains_itself_in_another_folder(fit, renumbered):
    table = edited(renumbered.uses(), sense={A: 1})
    assert labels_of(fit.seed(table)) == {A: 3}
    with pytest.raises(InputError, match=r"line 1: .* none of today's senses is surely"):
        fit.seed(table.query("id == @A"))


def test_a_number_whose_sense_was_divided_or_lumped_is_refused(fit, run):
    table = edited(fit.uses(), sense={IDS["gold1"][0]: 1, A: 3})
    lumped = dwsi_ppl.fit(USES, out=run, overwrite=True, senses=1)
    for changed, number in ((fit.split("word", 1), 1), (lumped, 3)):
        with pytest.raises(InputError, match=f"surely its sense {number}"):
            changed.seed(table)


def test_a_name_is_that_of_the_time_of_the_export_or_of_today(fit):
    named = fit.rename("word", 2, "river")
    table, renamed = edited(named.uses(), sense={A: "River"}), named.rename("word", 2, "stream")
    assert labels_of(renamed.seed(table)) == {A: 2}
    with pytest.raises(InputError, match="named another sense"):
        renamed.rename("word", 3, "river").seed(table)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda t: edited(t, sense={A: 22}), "had no sense 22"),
        (lambda t: edited(t, confirmed={A: "maybe"}), "Put an x"),
        (lambda t: edited(t, dwsi_stamp={A: "u12"}), "no whole stamp"),
        (lambda t: t.assign(dwsi_stamp=t["dwsi_stamp"].to_numpy()[::-1]), "only some columns"),
    ],
)
def test_a_slip_in_a_concordance_is_named_and_changes_nothing(run, change, message, tmp_path, dwsi):
    change(dwsi_ppl.load(run).uses()).to_csv(file := tmp_path / "uses.csv", index=False)
    before, done = everything(run), dwsi("seed", run, file)
    assert done.status == 2 and "uses.csv, line" in done.err and message in done.err
    assert everything(run) == before


def test_columns_of_hers_that_are_named_like_ours_are_not_taken_for_them(tmp_path, dwsi):
    dwsi_ppl.fit(USES.assign(Confirmed="x", was="1", probability="high"), out=tmp_path / "run")
    dwsi("uses", tmp_path / "run", "--out", file := tmp_path / "uses.xlsx")
    (book := openpyxl.load_workbook(file)).active["D2"] = "mine"
    book.save(file)
    assert len(labels_of(dwsi_ppl.load(tmp_path / "run").seed(file))) == 1


def test_a_released_concordance_loads_only_where_its_meaning_is_certain(fit, renumbered):
    table = as_released(edited(fit.uses(), sense={A: 3}))
    assert labels_of(fit.seed(table)) == {A: 3}
    with pytest.warns(DwsiWarning, match="no row was changed"):
        fit.seed(as_released(fit.uses()))
    other_fit = as_released(renumbered.uses().query("id in @USES.id")).assign(
        probability=fit.assignments["probability"]
    )
    for run, file in ((renumbered, table), (fit.move("word", [B], 2), table), (fit, other_fit)):
        with pytest.raises(InputError, match="unsure which rows you changed"):
            run.seed(file)
    as_advised = table.query("id == @A").drop(columns="probability")
    assert labels_of(renumbered.seed(as_advised)) == {A: 3}


def test_a_released_download_loads_only_where_its_meaning_is_certain(fit, renumbered):
    marks = USES.query("id == @A")[["target", "id", "left", "right"]].assign(sense=2, was=1)
    assert labels_of(fit.seed(marks)) == {A: 2}
    with pytest.raises(InputError, match="the mark has no stamp"):
        renumbered.seed(marks)


def test_made_up_ids_that_new_rows_have_shifted_label_nothing(tmp_path):
    uses, run = USES.drop(columns="id"), tmp_path / "run"
    fit = dwsi_ppl.fit(uses, out=run, model="neo")
    concordance, seeds = fit.uses(), pd.DataFrame({"id": ["word#1"], "sense": ["mine"]})
    longer, before = pd.concat([MORE[:20].drop(columns="id"), uses]), everything(run)
    with pytest.raises(InputError, match="has stood for two different uses"):
        dwsi_ppl.fit(longer, out=run, model="neo", seeds=seeds)
    assert everything(run) == before
    dwsi_ppl.fit(longer, out=run, model="neo")
    with pytest.raises(InputError, match="has stood for two different uses"):
        dwsi_ppl.load(run).seed(seeds)
    confirmed = edited(concordance, confirmed={"word#1": "x"})
    assert list(labels_of(dwsi_ppl.load(run).seed(confirmed))) == ["word#21"]


def test_a_new_name_on_a_few_rows_leaves_the_other_senses_apart(fit):
    table = edited(fit.uses(), sense={A: "mine", IDS["gold1"][0]: "mine"})
    senses = fit.seed(table).assignments.set_index("id")["sense"]
    assert [senses[IDS[f"gold{n}"]].mode()[0] for n in range(3)] == [1, 2, 3]


def test_a_confirmed_row_cannot_undo_a_later_judgement(fit):
    table = edited(fit.uses(), confirmed={A: "x"})
    with pytest.raises(InputError, match="newer than the file"):
        fit.move("word", [A, B], "mine").seed(table)


def test_an_edit_that_is_taken_back_leaves_its_label_and_says_so(fit):
    seeded = fit.seed(edited(fit.uses(), sense={A: 2, B: 2}))
    with pytest.warns(DwsiWarning, match="which stands"):
        assert labels_of(seeded.seed(edited(fit.uses(), sense={B: 2}))) == {A: 2, B: 2}
    with pytest.warns(DwsiWarning, match="reverses"):
        again = seeded.seed(edited(fit.uses(), sense={B: 2}, confirmed={A: "x"}))
    assert labels_of(again) == {A: 1, B: 2}


def test_a_concordance_without_its_stamps_never_labels_every_row(fit):
    table = edited(fit.uses(), sense={A: 3}, confirmed={B: "x"}).drop(columns="dwsi_stamp")
    assert labels_of(fit.seed(table)) == {A: 3, B: 1}
    with pytest.raises(InputError, match="unsure which rows you changed"):
        fit.seed(table.drop(columns="probability"))


def test_ids_in_a_seeds_file_stay_ids_with_overwrite(run):
    seeds = pd.DataFrame({"id": [A, IDS["gold2"][0]], "sense": [2, 2]})
    first = dwsi_ppl.fit(USES, out=run, seeds=seeds)
    again = dwsi_ppl.fit(USES, out=run, seeds=seeds, overwrite=True)
    assert again.assignments["sense"].equals(first.assignments["sense"])


def test_seeds_follow_a_sense_that_was_renamed_after_they_were_used(fit):
    seeds = pd.DataFrame({"id": [A, B, C], "sense": "money"})
    renamed = fit.rename("word", 1, "money").seed(seeds[:2]).rename("word", 1, "finance")
    again = renamed.seed(seeds)
    assert labels_of(again) == {A: 1, B: 1, C: 1} and again.senses["name"][0] == "finance"


def test_a_lone_new_name_swallows_no_other_sense_and_its_gloss_defines_it(fit):
    senses = fit.seed(pd.DataFrame({"id": [A], "sense": "mine", "gloss": "my own"})).senses
    assert senses["uses"].tolist() == pytest.approx(fit.senses["uses"].tolist(), abs=5)
    assert senses[["name", "definition"]].iloc[0].tolist() == ["mine", "my own"]


def test_a_candidate_from_a_dropped_sense_can_be_confirmed(fit):
    dropped = fit.drop("word", 1)
    row = dropped.uses().query("id == @A").assign(candidate_for=2, confirmed="x")
    assert labels_of(dropped.seed(row)) == {A: 2}
