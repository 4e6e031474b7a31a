import shutil

import pytest

import dwsi_ppl
from tests.planted import planted

USES = planted([0.5, 0.3, 0.2])


@pytest.fixture(scope="session")
def fitted_folder(tmp_path_factory):
    """Its senses 1, 2 and 3 are gold0, gold1 and gold2."""
    dwsi_ppl.fit(USES, out=(run := tmp_path_factory.mktemp("fitted")))
    return run


@pytest.fixture
def run(fitted_folder, tmp_path):
    return shutil.copytree(fitted_folder, tmp_path / "run")


@pytest.fixture
def fit(fitted_folder):
    return dwsi_ppl.load(fitted_folder)


def seeds_of(uses, each=5):
    return uses.groupby("sense").head(each)[["target", "id", "sense"]]


def names_of(fit):
    """By id, the name of each use's sense."""
    named = fit.assignments.merge(fit.senses[["target", "sense", "name"]], how="left")
    return named.set_index("id")["name"]


def agreement(fit, uses):
    return (names_of(fit)[uses["id"]].to_numpy() == uses["sense"].to_numpy()).mean()


def everything(run):
    """All of a folder's files, but for its lock."""
    files = (path for path in run.rglob("*") if path.is_file() and path.name != ".lock")
    return {path.relative_to(run): path.read_bytes() for path in files}


def labels_of(fit):
    """By id, the sense of each use that the user has labelled."""
    target = fit._run.target("word").whole
    chosen = target.is_labelled
    return dict(
        zip(target.uses["id"].filter(chosen), target.sense_ids[chosen].tolist(), strict=True)
    )
