import openpyxl
import pandas as pd
import pytest

import dwsi_ppl
from dwsi_ppl import DwsiWarning, InputError
from tests.corrections.conftest import USES, agreement, seeds_of
from tests.planted import planted

SEEDS = seeds_of(USES)


@pytest.mark.parametrize("model", ["onset", "neo", "hdp", "scan"])
def test_seeds_name_the_senses_and_keep_theirs_even_when_wrong(model):
    seeds = SEEDS.copy()
    seeds.iloc[0, 2] = next(name for name in seeds["sense"] if name != seeds["sense"].iloc[0])
    fit = dwsi_ppl.fit(USES.drop(columns="sense"), model=model, seeds=seeds)
    assert fit.senses[["sense", "name"]].to_numpy().tolist() == [
        [n + 1, f"gold{n}"] for n in range(3)
    ]
    assert agreement(fit, seeds) == 1 and agreement(fit, USES) > 0.97
    assert (fit.probabilities("word").loc[seeds["id"]].max(axis=1) == 1).all()
    assert (fit.data("word").labels >= 0).sum() == len(seeds)


def test_seeds_part_senses_that_the_model_alone_lumps():
    uses = planted([0.6, 0.4], purity=0.5)
    lumped = dwsi_ppl.fit(uses, senses=1)
    assert agreement(lumped.seed(seeds_of(uses)), uses) > 0.95


def test_a_sense_without_seeds_is_still_found_and_gold_labels_seed_nothing(fit):
    seeded = fit.seed(SEEDS.query("sense != 'gold2'").replace("gold", "my", regex=True))
    assert seeded.senses["name"].fillna("").tolist() == ["my0", "my1", ""]
    scores = dwsi_ppl.evaluate(seeded)
    assert scores["macro_f1"] > 0.98 and scores["uses"] == len(USES) - 10
    assert seeded.original().senses.equals(fit.senses)


def test_new_names_take_over_only_the_senses_that_hold_their_uses(fit):
    seeded = fit.seed(SEEDS.query("sense != 'gold2'").replace("gold", "my", regex=True))
    unseeded = USES["id"][USES["sense"] == "gold2"]
    before, after = (f.assignments.set_index("id")["sense"][unseeded].mode() for f in (fit, seeded))
    assert before.equals(after)


def test_the_same_seeds_again_change_nothing_and_undo_no_rename(run, tmp_path, dwsi):
    SEEDS.to_csv(file := tmp_path / "seeds.csv", index=False)
    assert (
        dwsi("seed", run, file).status == dwsi("rename", run, "word", "gold1", "mine").status == 0
    )
    before = dwsi_ppl.load(run)
    again = dwsi_ppl.fit(USES, out=run, seeds=file)
    assert again.senses.equals(before.senses) and again.senses["name"][1] == "mine"
    renamed = again.seed(SEEDS.replace("gold2", "last"))
    assert renamed.senses["name"].tolist() == ["gold0", "mine", "last"]
    assert renamed.assignments.equals(again.assignments)


def test_with_overwrite_new_seeds_replace_the_old_which_are_backed_up(run):
    dwsi_ppl.fit(USES, out=run, seeds=SEEDS)
    other = seeds_of(USES[::-1]).replace("gold", "new", regex=True)
    fit = dwsi_ppl.fit(USES, out=run, seeds=other, overwrite=True)
    assert fit.senses.equals(dwsi_ppl.fit(USES, seeds=other).senses)
    assert any("gold1" in path.read_text() for path in run.glob("backup/*"))


def test_a_concordance_has_the_text_and_no_gold_label(fit):
    uses = fit.rename("word", 2, "second").uses("word", sense="second", years=(2003, 2004))
    expected = fit.assignments.query("sense == 2 and 2003 <= year <= 2004")
    pd.testing.assert_frame_equal(uses[expected.columns], expected.reset_index(drop=True))
    assert uses["left"].tolist() == USES.set_index("id")["left"][uses["id"]].tolist()
    assert "gold" not in uses.to_csv() and len(fit.uses()) == len(USES)


def test_an_edited_workbook_is_a_seeds_file_and_is_never_written_over(run, tmp_path, dwsi):
    file = tmp_path / "uses.xlsx"
    assert dwsi("uses", run, "--out", file, "--sense", 1, "--years", "2000:2001").status == 0
    book = openpyxl.load_workbook(file)
    moved, kept = book.active["A2"].value, book.active["A3"].value
    book.active["D2"], book.active["A2"] = 3, "a time, as a spreadsheet makes of 146:3"
    book.save(file)
    edited = file.read_bytes()
    assert dwsi("seed", run, file).status == 0
    senses = dwsi_ppl.load(run).assignments.set_index("id")["sense"]
    assert (senses[moved], senses[kept]) == (3, 1)
    assert dwsi("uses", run, "--out", file).status == 0
    assert edited in [path.read_bytes() for path in run.glob("backup/*")]


def test_names_typed_into_a_whole_concordance_spread(fit):
    table = fit.uses().astype({"sense": str}).set_index("id")
    table.loc[SEEDS["id"], "sense"] = SEEDS["sense"].to_numpy()
    assert agreement(fit.seed(table.reset_index()), USES) > 0.97


@pytest.mark.parametrize("suffix", ["tsv", "xlsx"])
def test_text_stays_text_on_its_way_out_and_back(suffix, tmp_path, dwsi):
    uses = USES.assign(id="=" + USES["id"], left="=1+1 " + USES["left"], note="@\ufffehome")
    dwsi_ppl.fit(uses, out=(run := tmp_path / "run"))
    file = tmp_path / f"uses.{suffix}"
    assert dwsi("uses", run, "--out", file).status == 0
    if suffix == "xlsx":
        row = openpyxl.load_workbook(file).active[2]
        assert (row[0].value, row[-1].value) == ("=word-0", "@ home")
        assert "f" not in {cell.data_type for cell in row}
    else:
        assert file.read_text().splitlines()[1].startswith("'=word-0")
    with pytest.warns(DwsiWarning, match="no row was changed"):
        assert dwsi_ppl.load(run).seed(file).senses.equals(dwsi_ppl.load(run).senses)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (
            "target,id,sense\nword,word-1,a\nword,nine,a",
            "line 3: 'word' has no use with the id 'nine'",
        ),
        ("target,id,sense\nwort,word-1,a", "line 2: the run has no target 'wort'"),
        ("id,sense\nword-1,a\nword-1,b", "line 3: the use 'word-1' has another sense"),
        ("id,sense\nword-1,", "no row has a sense"),
        ("id,sense\n,a", "line 2: 'a' has no id, gloss or example"),
        ("id,left,right,sense\nword-1,other,text,a", "line 2: .* has another text"),
        ("id,gold\nword-1,a", "no 'sense' column"),
        ("sense,gloss\na,a thing", "needs a transformer"),
    ],
)
def test_bad_seeds_are_named_before_any_work(rows, message, tmp_path):
    (file := tmp_path / "seeds.csv").write_text(rows)
    with pytest.raises(InputError, match=message):
        dwsi_ppl.fit(USES, seeds=file, out=tmp_path / "run")
    assert not (tmp_path / "run").exists()
