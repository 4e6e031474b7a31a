"""A copy of a folder, taken before any change to its files, is what kill -9 would leave then."""

import os
import shutil

import pandas as pd
import pytest

import dwsi_ppl
from dwsi_ppl.report import page
from tests.planted import planted

USES = planted([0.5, 0.3, 0.2], 200)
CHANGES = ("replace", "rename", "link", "symlink", "unlink", "rmdir")
COMMANDS = {
    "merge": lambda run: dwsi_ppl.load(run).merge("word", [1, 2]).save(run),
    "move": lambda run: dwsi_ppl.load(run).move("word", ["word-0"], 2).save(run),
    "undo": lambda run: dwsi_ppl.load(run).original().save(run),
    "extend": lambda run: dwsi_ppl.fit(
        pd.concat([USES, planted([0.5, 0.5], 100, target="other")]), out=run, model="neo"
    ),
    "overwrite": lambda run: dwsi_ppl.fit(USES, out=run, model="neo", seed=1, overwrite=True),
}


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.setattr(page, "get_plotlyjs", str)  # 5 MB for each copy
    fit = dwsi_ppl.fit(USES, model="neo").rename("word", 3, "rare")
    fit.save(tmp_path / "run")
    fit.report(tmp_path / "run/report.html")
    return tmp_path / "run"


def shown(run):
    return {path.name: path.read_bytes() for path in run.glob("[!.]*") if path.is_file()}


def moments(run, command, monkeypatch):
    copies = []

    def watched(change):
        def after_a_copy(*arguments, **options):
            if not copies or copies[-1]:  # copying makes links too
                copies.append(None)
                copies[-1] = shutil.copytree(run, run.with_name(str(len(copies))), symlinks=True)
            return change(*arguments, **options)

        return after_a_copy

    with monkeypatch.context() as patch:
        for name in CHANGES:
            patch.setattr(os, name, watched(getattr(os, name)))
        command(run)
    return copies


@pytest.mark.parametrize("command", COMMANDS)
def test_every_moment_shows_the_old_state_or_the_new(run, command, monkeypatch):
    old = shown(run)
    copies = moments(run, COMMANDS[command], monkeypatch)
    states = [shown(copy) for copy in copies]
    assert old != (new := shown(run)) and len(copies) > 20
    assert states == [old] * states.count(old) + [new] * states.count(new)
    for copy in copies:
        assert any(
            "rare" in file.read_text() for file in copy.rglob("judgements*.json") if file.exists()
        )
    for copy, state in list(zip(copies, states, strict=True))[::4]:
        fit = dwsi_ppl.load(copy)
        assert all((copy / file).exists() for file in fit.targets["posterior"])
        fit.save(copy)
        assert shown(copy)["senses.tsv"] == state["senses.tsv"]
        assert not any(path.is_symlink() or path.name == ".switch" for path in copy.iterdir())


def test_a_file_system_without_links_gets_the_same_files(run, monkeypatch):
    def refuse(*_):
        raise PermissionError

    other = shutil.copytree(run, run.with_name("other"))
    COMMANDS["undo"](other)
    monkeypatch.setattr(os, "symlink", refuse)
    COMMANDS["undo"](run)
    assert shown(run) == shown(other) and "judgements.json" not in shown(run)
