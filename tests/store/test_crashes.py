"""A copy of a folder, taken before any change to its files, is what kill -9 would leave then."""

import errno
import fcntl
import os
import shutil
from pathlib import Path

import pandas as pd
import pytest
from filelock import SoftFileLock

import dwsi_ppl
from dwsi_ppl import InputError
from dwsi_ppl.report import page
from tests.corrections.conftest import everything
from tests.planted import planted

USES = planted([0.5, 0.3, 0.2], 200)
CHANGES = ("replace", "rename", "unlink", "rmdir")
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
            copies.append(shutil.copytree(run, run.with_name(str(len(copies)))))
            return change(*arguments, **options)

        return after_a_copy

    with monkeypatch.context() as patch:
        for name in CHANGES:
            patch.setattr(os, name, watched(getattr(os, name)))
        command(run)
    return copies


@pytest.mark.parametrize("command", COMMANDS)
def test_no_moment_shows_a_mixture_and_opening_makes_the_run_whole(run, command, monkeypatch):
    old = shown(run)
    copies = moments(run, COMMANDS[command], monkeypatch)
    assert old != (new := shown(run)) and len(copies) > 20
    for copy in copies:
        assert "run.json" in (state := shown(copy))
        assert state.items() <= old.items() or state.items() <= new.items()
        fit = dwsi_ppl.load(copy)
        assert shown(copy) in (old, new)
        assert all((copy / file).exists() for file in fit.targets["posterior"])
        assert any("rare" in file.read_text() for file in copy.rglob("judgements*.json"))
    for copy in copies[::6]:
        dwsi_ppl.load(copy).save(copy)
        assert not (copy / ".saving").exists()


def test_a_kill_while_a_change_is_taken_back_loses_nothing(run, monkeypatch):
    old = shown(run)
    copies = moments(run, COMMANDS["merge"], monkeypatch)
    nearly_done = [copy for copy in copies if (copy / ".saving/old").exists()][-1]
    for copy in moments(
        shutil.copytree(nearly_done, run.parent / "again/run"), dwsi_ppl.load, monkeypatch
    ):
        dwsi_ppl.load(copy)
        assert shown(copy) == old


@pytest.mark.parametrize("held", ["senses.tsv", "targets.tsv", "judgements.json", "run.json"])
def test_a_file_that_is_open_elsewhere_stops_the_whole_change(run, held, monkeypatch, dwsi):
    """This imitates Windows, where such a file can be neither renamed, replaced nor deleted."""

    def guarded(change):
        def unless_held(*paths, **options):
            if run / held in map(Path, paths):
                raise PermissionError(13, "Access is denied")
            return change(*paths, **options)

        return unless_held

    before = everything(run)
    for name in CHANGES:
        monkeypatch.setattr(os, name, guarded(getattr(os, name)))
    monkeypatch.delattr(os, "symlink")
    done = dwsi("merge", run, "word", 1, 3)
    assert done.status == 2 and f"{held} cannot be replaced, so nothing was changed" in done.err
    assert everything(run) == before


def test_a_share_without_locks_still_keeps_a_second_writer_out(run, monkeypatch):
    def no_locks(*_):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr(fcntl, "flock", no_locks)
    COMMANDS["merge"](run)
    assert len(dwsi_ppl.load(run).senses) == 2
    with SoftFileLock(run / ".writing"), pytest.raises(InputError, match=r"delete .*\.writing"):
        COMMANDS["undo"](run)
