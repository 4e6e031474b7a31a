from dataclasses import replace

import polars as pl
import pytest

import dwsi_ppl
from dwsi_ppl.errors import DwsiWarning
from tests.report import planted


@pytest.fixture(scope="session")
def fit():
    with pytest.warns(DwsiWarning, match="Éclair"):
        found = dwsi_ppl.fit(planted.uses(), senses="gold", period=10)
    return found.rename(planted.MARKUP, 1, planted.MARKUP)


@pytest.fixture(scope="session")
def run(fit):
    """With the size of a corpus: 1,000 words a year, from before `cell` begins."""
    size = pl.DataFrame({"time": range(1850, 2050), "words": 1000})
    return replace(fit._run, corpus=fit._run.corpus | {"corpus_size": size})


@pytest.fixture(scope="session")
def awkward_run(run):
    cell = run.target("cell")
    return planted.with_targets(
        run, planted.failed(cell), planted.undated(cell), planted.crowded(cell)
    )
