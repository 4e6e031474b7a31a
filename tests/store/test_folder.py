import csv
import errno
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import pytest
import xarray as xr

import dwsi_ppl
from dwsi_ppl import InputError, archive
from dwsi_ppl.findings import tables
from dwsi_ppl.store import input_order, saving
from tests.planted import planted

HEADERS = {
    "assignments": "id target year sense probability status",
    "prevalence": "target sense year share low high uses",
    "senses": "target sense share uses top_words onset_probability onset_year onset_low onset_high",
    "targets": "target status uses senses posterior message",
}


def several(names="abc"):
    return pd.concat(
        planted([0.5, 0.3, 0.2], 200, target=name, seed=n) for n, name in enumerate(names)
    )


def fitted(uses, run, **options):
    return dwsi_ppl.fit(uses, out=run, **{"model": "neo"} | options)


def stored(run):
    return {path.name: path.stat().st_mtime_ns for path in run.glob("store/*.zip")}


def rows(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.reader(file, delimiter="\t"))


def test_the_folder_has_the_designed_files(tmp_path):
    fit = fitted(several(), tmp_path)
    for name, header in HEADERS.items():
        assert rows(tmp_path / f"{name}.tsv")[0][: len(header.split())] == header.split()
    about = json.loads((tmp_path / "run.json").read_text())
    assert (about["format_version"], about["settings"]["model"]) == (3, "neo")
    with xr.open_datatree(tmp_path / fit.targets["posterior"][0]) as tree:
        assert tree["posterior"]["share"].dims == ("chain", "draw", "year", "sense")


@pytest.mark.filterwarnings("ignore::FutureWarning:arviz")
def test_a_posterior_file_holds_what_xarray_would_build(tmp_path):
    uses = several("a").replace("anyw0", "λόγος", regex=True)
    fit = fitted(uses, tmp_path, model="onset")
    built = fit.to_arviz("a")
    with xr.open_datatree(tmp_path / fit.targets["posterior"][0]) as tree:
        for group in ("posterior", "constant_data"):
            for name, variable in built[group].variables.items():
                xr.testing.assert_identical(tree[group][name].variable, variable)
        assert "λόγος" in tree["constant_data"]["word"]


def test_a_large_table_is_written_in_stretches_and_also_as_parquet(tmp_path, monkeypatch):
    uses = pd.concat([several("a"), several("bc").sample(frac=1, random_state=0)])
    expected = fitted(uses, tmp_path / "whole").assignments
    monkeypatch.setattr(input_order, "STRETCH", 170)
    monkeypatch.setattr(saving, "_PARQUET_FROM", 600)
    assert fitted(uses, run := tmp_path / "[large]").assignments.equals(expected)
    assert expected["id"].tolist() == uses["id"].tolist()
    assert rows(run / "assignments.tsv") == rows(tmp_path / "whole/assignments.tsv")
    assert pd.read_parquet(run / "assignments.parquet").equals(expected)


def test_a_second_run_writes_the_same_tables_from_the_stored_targets(tmp_path):
    uses = pd.concat(
        [planted([[1, 0]] * 10 + [[0.5, 0.5]] * 10, target="late"), planted([1.0], 200)]
    )
    fitted(uses, tmp_path, model="onset")
    first, targets = {path: path.read_bytes() for path in tmp_path.glob("*.tsv")}, stored(tmp_path)
    fitted(uses, tmp_path, model="onset")
    assert stored(tmp_path) == targets and {path: path.read_bytes() for path in first} == first


def test_changed_input_refits_only_the_targets_that_it_touches(tmp_path):
    uses = several()
    fitted(uses, tmp_path)
    before = stored(tmp_path)
    with pytest.raises(InputError, match=r"lacks: 1 of the 200 uses of 'b', such as 'b-7'"):
        fitted(uses.query("id != 'b-7'"), tmp_path)
    fit = fitted(uses.query("id != 'b-7'"), tmp_path, overwrite=True)
    kept = {name[0] for name, _ in stored(tmp_path).items() & before.items()}
    assert (
        kept == {"a", "c"} and len(stored(tmp_path)) == len(list(tmp_path.glob("posterior/*"))) == 3
    )
    assert fit.assignments.equals(fitted(uses.query("id != 'b-7'"), None).assignments)


def test_other_settings_need_overwrite(tmp_path):
    fitted(several("a"), tmp_path)
    with pytest.raises(InputError, match=r"seed was 0, now 1.*--overwrite"):
        fitted(several("a"), tmp_path, seed=1)
    with pytest.raises(InputError, match="other targets"):
        fitted(several("ab"), tmp_path, targets="b")
    assert dwsi_ppl.load(tmp_path).settings["seed"] == 0
    fitted(several("a"), tmp_path, seed=1, overwrite=True)
    assert dwsi_ppl.load(tmp_path).settings["seed"] == 1


def test_an_edited_model_file_is_another_setting(tmp_path):
    model = Path(shutil.copy(Path(dwsi_ppl.__file__).parent / "models/neo.py", tmp_path))
    uses, run = several("a"), tmp_path / "run"
    fit = fitted(uses, run, model=model)
    with pytest.raises(InputError, match="Give that model again"):
        dwsi_ppl.load(run).predict(uses)
    assert dwsi_ppl.load(run).predict(uses, model=model).equals(fit.predict(uses))

    model.write_text(model.read_text().replace("WORD_SMOOTHING = 1.0", "WORD_SMOOTHING = 2.0"))
    with pytest.raises(InputError, match="model_fingerprint"):
        fitted(uses, run, model=model)
    with pytest.raises(InputError, match="not the model"):
        dwsi_ppl.load(run).predict(uses, model=model)


def test_a_folder_of_other_files_is_never_written_to(tmp_path):
    (tmp_path / "senses.tsv").write_text("mine")
    with pytest.raises(InputError, match="holds files but no run"):
        fitted(several("a"), tmp_path, overwrite=True)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_awkward_names_and_formulas_stay_text(tmp_path):
    names = ["../x", "a/b", "Ice", "ICE", "=1+1", "NA", '"q"']
    uses = several(names)
    fitted(uses, tmp_path / "run")
    assert [path.name for path in tmp_path.iterdir()] == ["run"]
    assert len({name.lower() for name in stored(tmp_path / "run")}) == len(names)
    assert [row[0] for row in rows(tmp_path / "run/targets.tsv")[1:]] == [
        n.replace("=", "'=") for n in names
    ]
    assert dwsi_ppl.load(tmp_path / "run").assignments["id"].tolist() == uses["id"].tolist()


def test_a_full_disk_loses_neither_the_old_run_nor_finished_targets(tmp_path, monkeypatch):
    old, write, room = fitted(several(), tmp_path).assignments, archive.write, iter([True])

    def filling(path, *record):
        write(path, *record)
        if not next(room, False):
            os.truncate(path, 100)
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(archive, "write", filling)
        fitted(several(), tmp_path, seed=1, overwrite=True)
    assert dwsi_ppl.load(tmp_path).assignments.equals(old)
    finished = stored(tmp_path)
    resumed = fitted(several(), tmp_path, seed=1, overwrite=True)
    assert len(finished.items() & stored(tmp_path).items()) == 1
    assert resumed.assignments.equals(fitted(several(), None, seed=1).assignments)


def test_a_killed_run_resumes_and_keeps_other_writers_out_meanwhile(tmp_path):
    uses, run = several([f"t{n}" for n in range(30)]), tmp_path / "run"
    uses.to_csv(tmp_path / "uses.csv", index=False)
    command = [
        sys.executable,
        "-m",
        "dwsi_ppl",
        "fit",
        tmp_path / "uses.csv",
        "--out",
        run,
        "--model",
        "neo",
    ]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        while len(stored(run)) < 2 and process.poll() is None:
            time.sleep(0.01)
        process.send_signal(signal.SIGSTOP)  # stopped, but still holding the folder
        try:
            with pytest.raises(InputError, match="another process"):
                fitted(tmp_path / "uses.csv", run)
        finally:
            process.kill()
    finished = stored(run)
    with pytest.raises(InputError, match="did not finish"):
        dwsi_ppl.load(run)
    assert fitted(tmp_path / "uses.csv", run).assignments.equals(fitted(uses, None).assignments)
    assert 2 <= len(finished) < 30 and finished.items() <= stored(run).items()


def test_damage_is_named_and_fitting_again_mends_it(tmp_path):
    expected = fitted(several("a"), tmp_path).senses
    (file,) = tmp_path.glob("store/*.zip")
    file.write_bytes(file.read_bytes()[:999])
    with pytest.raises(InputError, match=f"{file.name} is damaged"):
        dwsi_ppl.load(tmp_path).diagnose()
    assert fitted(several("a"), tmp_path).senses.equals(expected)


@pytest.mark.parametrize(
    ("change", "message"),
    [({"format_version": 99}, "Upgrade"), ({"targets": {"a": "../../secret"}}, "damaged")],
)
def test_a_manifest_is_checked(tmp_path, change, message):
    fitted(several("a"), tmp_path)
    file = tmp_path / "run.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | change))
    with pytest.raises(InputError, match=message):
        dwsi_ppl.load(tmp_path)


def test_merges_and_names_reach_every_table_and_can_be_undone(tmp_path):
    uses = several("ab")
    original = fitted(uses, tmp_path)
    original.rename("a", 3, "=rare").merge("a", [3, 2]).save(tmp_path)
    judged = dwsi_ppl.load(tmp_path)
    senses, before = (fit.senses.query("target == 'a'") for fit in (judged, original))
    assert senses[["sense", "name"]].fillna("").to_numpy().tolist() == [[1, ""], [2, "=rare"]]
    assert senses["share"].iloc[1] == pytest.approx(before["share"][1:].sum(), abs=1e-5)
    for table in (judged.assignments, judged.prevalence, judged.predict(uses)):
        assert set(table.query("target == 'a'")["sense"]) == {1, 2}
    with xr.open_datatree(tmp_path / judged.targets["posterior"][0]) as tree:
        assert tree["posterior"].sizes["sense"] == 2
    assert judged.original().senses.equals(original.senses)
    assert fitted(uses, tmp_path).senses.equals(judged.senses)  # a rerun keeps them
    with pytest.raises(InputError, match="no sense 3"):
        judged.rename("a", 3, "gone")


def test_findings_are_stored_with_their_rules_and_not_worked_out_again(tmp_path, monkeypatch):
    fit = fitted(several("ab"), tmp_path)
    fit.merge("a", [2, 3]).save(tmp_path)
    assert json.loads((tmp_path / "run.json").read_text())["rules"]["onset"]["claim"] == 0.5
    monkeypatch.setattr(tables, "senses", None)
    loaded = dwsi_ppl.load(tmp_path)
    assert len(loaded.rename("b", 1, "first").senses) == 5
    assert loaded.original().senses.equals(fit.senses)


def test_a_merge_is_judged_by_the_runs_own_rules(tmp_path):
    fitted(several("a"), tmp_path)
    about = json.loads((tmp_path / "run.json").read_text())
    about["rules"]["verdict"]["stable"] = 2
    (tmp_path / "run.json").write_text(json.dumps(about))
    assert dwsi_ppl.load(tmp_path).merge("a", [2, 3]).targets["verdict"].item() == "unstable"
