"""What a reader takes away from the page, under its real policy."""

import csv
from xml.etree import ElementTree

import matplotlib.image
import pytest
from playwright.sync_api import expect

import dwsi_ppl
from dwsi_ppl.report import reader
from tests.planted import planted, rising
from tests.report.planted import MARKUP


def saved(page, button):
    page.wait_for_timeout(120)  # Chromium drops downloads beyond ten a second
    with page.expect_download() as download:
        button.click()
    return download.value.path()


def saved_chart(page, kind, number=0):
    return saved(page, page.get_by_role("button", name=f"Save as {kind}").nth(number))


def read_csv(path):
    return list(csv.DictReader(path.read_text(encoding="utf-8-sig").splitlines()))


def test_a_chart_is_saved_with_its_title_and_legend_and_as_numbers(show, run):
    page = show(run.with_title("Letters"), address="#word=cell")
    texts = "|".join(ElementTree.parse(saved_chart(page, "SVG")).getroot().itertext())
    labels = page.locator(".legend bdi").all_inner_texts()
    assert all(part in texts for part in ["“cell”: estimated share", "Letters", *labels])
    with saved_chart(page, "PNG").open("rb") as file:
        picture = matplotlib.image.imread(file)
    assert picture.shape[1] == 1800 and picture[..., :3].std() > 0.05

    rows = read_csv(saved_chart(page, "CSV"))
    expected = run.tables["prevalence"].filter(target="cell", status="ok")
    for column in ("share", "low", "high", "sense_uses", "uses"):
        assert [float(row[column]) for row in rows] == pytest.approx([*expected[column]], abs=6e-4)


def test_every_kind_of_chart_can_be_saved_and_text_stays_text(show, fit):
    page = show(fit.rename(MARKUP, 2, "=1+1")._run)
    page.get_by_role("link", name=MARKUP).click()
    assert {row["label"] for row in read_csv(saved_chart(page, "CSV"))} == {MARKUP, "'=1+1"}
    for number in range(page.locator("[data-chart]").count()):
        picture = ElementTree.parse(saved_chart(page, "SVG", number)).getroot()
        assert MARKUP in "".join(picture.itertext())
        assert read_csv(saved_chart(page, "CSV", number))


def test_marks_are_downloaded_and_a_refit_shows_them(show, tmp_path, dwsi):
    uses = planted(rising(share=0.4), 300)
    fit = dwsi_ppl.fit(uses, out=(run := tmp_path / "run"), senses=1)
    page, ids = show(fit._run, address="#word=word"), uses.groupby("sense")["id"].agg(list)

    def mark(use, label):
        page.get_by_label("Filter these uses").fill(use)
        page.get_by_label(f"The sense of use {use}", exact=True).select_option(label=label)

    page.get_by_text("Read and mark all its 300 uses").click()
    mark(ids["gold1"][0], "A new sense…")
    page.keyboard.type("=late\n")
    for use in ids["gold1"][1:4]:
        mark(use, "=late")
    mark(ids["gold0"][0], "Right: it has this sense")
    page.reload()
    expect(page.locator("#marks output")).to_have_text("5 uses marked")
    file = saved(page, page.get_by_role("button", name="Download seeds.tsv"))

    refit = dwsi_ppl.fit(uses, out=run, senses=1, seeds=file.rename(tmp_path / "seeds.tsv"))
    assert dwsi_ppl.evaluate(refit)["macro_f1"] > 0.97
    page = show(refit._run, address="#word=word")
    page.reload()
    expect(page.locator(".finding")).to_contain_text("It gained a sense: “=late” from 2010")
    page.locator("#sense-2 .reader summary").click()
    expect(page.locator(".use").first).to_contain_text("among its earliest")


def test_a_large_sense_shows_a_stated_sample_with_the_doubtful_first(show, monkeypatch):
    monkeypatch.setattr(reader, "_MOST", 60)
    fit = dwsi_ppl.fit(planted([0.6, 0.4], purity=0.3), senses=2)
    uses = fit.assignments.query("sense == 1")
    page = show(fit._run, address="#word=word")
    page.get_by_text(f"a sample of 60 of its {len(uses)} uses").click()
    expect(page.locator(".use").first).to_contain_text(
        f"use {uses['id'][uses['probability'].idxmin()]} "
    )
    for _ in range(2):
        page.locator("#sense-1 .more").click()
    expect(page.locator(".use")).to_have_count(60)
    assert set(page.locator(".use cite b").all_inner_texts()) == set(uses["year"].astype(str))
