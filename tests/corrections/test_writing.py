"""No command writes over a user's work."""

import json

import pytest

import dwsi_ppl
from dwsi_ppl import DwsiWarning, InputError
from tests.corrections.conftest import USES, everything, labels_of


def test_a_fit_that_is_older_than_its_folder_is_refused_but_its_own_heirs_are_not(run, dwsi):
    first = (stale := dwsi_ppl.load(run)).rename("word", 1, "a")
    first.save(run)
    assert dwsi("report", run, "--title", "Mine").status == 0
    first.rename("word", 2, "b").save(run)
    assert dwsi_ppl.load(run)._run.about.title == "Mine"
    before = everything(run)
    for old in (stale, stale.drop("word", 3), first):
        with pytest.raises(InputError, match="has not seen"):
            old.save(run)
    assert everything(run) == before
    with pytest.warns(DwsiWarning, match="are kept in .*backup"):
        stale.save(run, overwrite=True)
    assert '"b"' in next(run.glob("backup/*")).read_text()


def test_a_hand_edit_of_the_record_is_refused_until_it_is_applied(run, tmp_path, dwsi):
    dwsi_ppl.load(run).move("word", USES["id"][:2], 3).rename("word", 1, "mony").save(run)
    record = json.loads((file := run / "judgements.json").read_text())
    record["targets"]["word"]["names"]["1"] = "money"
    file.write_text(json.dumps(record))
    USES.to_csv(uses := tmp_path / "uses.csv", index=False)
    before, approved = everything(run), dwsi_ppl.load(run).assignments
    for command in (["rename", run, "word", 2, "b"], ["fit", uses, "--out", run, "--overwrite"]):
        assert f"run `dwsi seed {run} {file}`" in dwsi(*command).err
    assert everything(run) == before
    assert dwsi("seed", run, file).status == 0
    fit = dwsi_ppl.load(run)
    assert fit.senses["name"][0] == "money" and fit.assignments.equals(approved)

    record["targets"]["word"]["labels"].popitem()
    file.write_text(json.dumps(record))
    assert dwsi("seed", run, file).status == 0 and len(labels_of(dwsi_ppl.load(run))) == 1


def test_a_table_of_the_run_is_kept_if_it_was_edited_and_only_then(run, dwsi):
    assert dwsi("rename", run, "word", 1, "a").status == 0 and not (run / "backup").exists()
    (run / "senses.tsv").write_text(mine := (run / "senses.tsv").read_text() + "my note")
    said = dwsi("rename", run, "word", 2, "b").err
    (copy,) = run.glob("backup/*")
    assert copy.read_text() == mine and str(copy) in said


@pytest.mark.parametrize("command", ["uses", "predict", "extract"])
def test_an_output_keeps_the_file_that_it_replaces_and_spares_a_run(command, run, tmp_path, dwsi):
    USES.to_csv(uses := tmp_path / "uses.csv", index=False)
    arguments = {"uses": [run], "predict": [run, uses], "extract": [uses]}[command]
    (out := tmp_path / "out.tsv").write_text("my notes")
    said = [dwsi(command, *arguments, "--out", out).err for _ in range(2)]
    (copy,) = tmp_path.rglob("backup/*")
    assert copy.read_text() == "my notes" and [str(copy) in each for each in said] == [True, False]
    before = everything(run)
    for own in ("senses.tsv", "groups.tsv", "store/any.parquet"):
        assert "belongs to the run" in dwsi(command, *arguments, "--out", run / own).err
    assert everything(run) == before


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda targets: targets["word"]["names"].update({"2": "A"}), "stands for sense"),
        (lambda targets: targets["word"]["names"].update({"2": "3"}), "stands for sense 3"),
        (lambda targets: targets["word"].update(droped=[2]), "unknown field `droped`"),
        (lambda targets: targets.update(other=targets.pop("word")), "none of the record's"),
    ],
)
def test_an_unsound_hand_edit_is_refused(run, edit, message, dwsi):
    dwsi("rename", run, "word", 1, "a")
    record = json.loads((file := run / "judgements.json").read_text())
    edit(record["targets"])
    file.write_text(json.dumps(record))
    before = everything(run)
    assert message in dwsi("seed", run, file).err and everything(run) == before


def test_a_backup_that_cannot_be_replayed_exactly_says_so(run):
    dwsi_ppl.load(run).split("word", 1).save(run)
    with pytest.warns(DwsiWarning, match="cannot be replayed"):
        dwsi_ppl.fit(USES[::-1], seeds=run / "judgements.json")
