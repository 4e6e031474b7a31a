"""What a fit does before its first target."""

import subprocess
import sys

import pandas as pd
import pytest

import dwsi_ppl
from dwsi_ppl.corpus import gather
from dwsi_ppl.inference import programs, search
from tests import small_language
from tests.planted import planted


class SearchedError(Exception):
    pass


@pytest.mark.parametrize(
    ("model", "documents"), [("hdp", False), ("onset", False), ("onset", True)]
)
def test_the_search_that_compiles_while_reading_is_the_one_that_runs(monkeypatch, model, documents):
    guessed = []

    class Program:
        def __init__(self, timed):
            self.timed = timed

        def compile(self, job):
            guessed.append((self.timed, programs.signature(job)))

        def __call__(self, jobs):
            raise SearchedError((self.timed, programs.signature(jobs[0])))

    def at_once(function, *arguments):
        if function.__module__.endswith("head_start"):
            function(*arguments)

    small_language.scale_down(monkeypatch)
    monkeypatch.setattr(gather, "_LONG", -1)
    monkeypatch.setattr(search, "_program", Program)
    monkeypatch.setattr(programs, "in_background", at_once)
    inputs = planted([0.5, 0.5], 1500)
    if documents:
        inputs = pd.concat(map(small_language.documents, range(2)))[["year", "text"]]
    with pytest.raises(SearchedError) as stop:
        dwsi_ppl.fit(inputs, targets="word", model=model)
    assert guessed == [*stop.value.args]


def test_slow_libraries_wait_until_they_are_needed():
    code = "import sys, dwsi_ppl.cli, dwsi_ppl.api.fitting; print(*sys.modules)"
    imported = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "jax" in imported
    assert not {"sklearn", "scipy.stats", "matplotlib", "arviz", "xarray"} & {*imported}
