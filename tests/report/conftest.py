import os
import shutil
from dataclasses import replace

import polars as pl
import pytest
from playwright.sync_api import sync_playwright

import dwsi_ppl
from dwsi_ppl.errors import DwsiWarning
from dwsi_ppl.report.page import write_report
from tests.report import planted


@pytest.fixture(scope="session")
def fit():
    with pytest.warns(DwsiWarning, match="Éclair"):
        found = dwsi_ppl.fit(planted.uses(), senses="gold", period=10, lm=False)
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


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if program is None:
        stop = pytest.fail if os.environ.get("DWSI_REQUIRE_BROWSER") else pytest.skip
        stop("needs chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-gpu"])


@pytest.fixture
def show(browser, tmp_path):
    """A test that takes this also fails on a console error or a request."""
    path, faults = tmp_path / "report.html", []
    page = browser.new_context(offline=True).new_page()
    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", faults.append)
    page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    page.on("request", lambda sent: sent.url.startswith(path.as_uri()) or faults.append(sent.url))

    def show(run, width=1280, address=""):
        write_report(run, path)
        page.set_viewport_size({"width": width, "height": 800})
        page.goto(path.as_uri() + address)
        return page

    show.faults = faults
    yield show
    page.context.close()
    assert faults == []
