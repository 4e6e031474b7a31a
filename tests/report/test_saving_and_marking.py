"""What a reader takes away from the page, under its real policy."""

import csv
import json
from xml.etree import ElementTree

import matplotlib.image
import pandas as pd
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

    page.get_by_text("Read and mark all its 300 uses").click()
    mark(page, ids["gold1"][0], 1, "A new sense…")
    page.keyboard.type("=late\n")
    for use in ids["gold1"][1:4]:
        mark(page, use, 1, "=late")
    mark(page, ids["gold0"][0], 1, "Right: it has this sense")
    page.reload()
    expect(page.locator("#marks output")).to_have_text("5 uses marked")
    file = saved(page, page.get_by_role("button", name="Download seeds.tsv"))

    refit = dwsi_ppl.fit(uses, out=run, senses=1, seeds=file.rename(tmp_path / "seeds.tsv"))
    assert dwsi_ppl.evaluate(refit)["macro_f1"] > 0.97
    page = show(refit._run, address="#word=word")
    page.reload()
    expect(page.locator(".finding")).to_contain_text("It gained a sense: “=late” from 2010")
    expect(page.locator("#marks output")).to_have_text("5 uses marked, 5 applied")
    page.locator("#sense-2 .candidates summary").click()
    expect(page.locator(".use cite b").first).to_have_text("2010")
    unmarked = page.locator(".use").filter(has_not_text="your label").first
    unmarked.locator("select").select_option("Right: it has this sense")
    expect(page.locator("#marks output")).to_have_text("6 uses marked, 5 applied")


def mark(page, use, sense, label):
    page.locator(f"#sense-{sense} .reader").evaluate("details => details.open = true")
    page.locator(f"#sense-{sense}").get_by_label("Filter these uses").fill(f" {use}")
    chooser = page.get_by_label(f"The sense of use {use}", exact=True)
    if label:
        chooser.select_option(label)
    return chooser


@pytest.fixture(scope="module")
def three():
    fit = dwsi_ppl.fit(uses := planted([0.5, 0.3, 0.2], 200), model="neo")
    return uses, fit, fit.assignments.groupby("sense")["id"].agg(list)


def test_two_tabs_keep_each_others_marks(show, three):
    _, fit, ids = three
    first = show(fit._run, address="#word=word")
    (second := first.context.new_page()).goto(first.url)
    mark(first, ids[1][0], 1, "2")
    mark(second, ids[1][1], 1, "3")
    mark(first, ids[2][0], 2, "2")
    expect(second.locator("#marks output")).to_have_text("3 uses marked")
    for page in (first, second):
        page.reload()
        expect(page.locator("#marks output")).to_have_text("3 uses marked")
        expect(mark(page, ids[1][1], 1, None)).to_have_value("3")


def test_marks_follow_the_run_through_a_rename_a_renumbering_and_a_refit(show, three, tmp_path):
    uses, fit, ids = three
    fit.rename("word", 3, "old name").save(run := tmp_path / "run")
    page, use = show(dwsi_ppl.load(run)._run, address="#word=word"), ids[2][0]
    mark(page, use, 2, "3")

    def reopened():
        show(dwsi_ppl.load(run)._run, address="#word=word").reload()

    dwsi_ppl.load(run).rename("word", 3, "new name").save(run)
    reopened()
    expect(mark(page, use, 2, None)).to_have_value("3")

    dwsi_ppl.load(run).original().save(run)
    more = planted([0.0, 0.0, 1.0], 150, seed=1).assign(id=lambda rows: "more" + rows["id"])
    dwsi_ppl.fit(pd.concat([uses, more]), model="neo", out=run, overwrite=True)
    reopened()
    expect(mark(page, use, 3, None)).to_have_value("1")  # The rarest is now the commonest.

    file = saved(page, page.get_by_role("button", name="Download seeds.tsv"))
    dwsi_ppl.load(run).seed(file.rename(tmp_path / "seeds.tsv")).save(run)
    reopened()
    expect(page.locator("#marks output")).to_have_text("1 use marked, 1 applied")
    mark(page, use, 1, None)
    expect(page.get_by_text("Applied", exact=True)).to_be_visible()

    dwsi_ppl.load(run).original().split("word", 1).save(run)
    reopened()
    expect(page.locator("#marks output")).to_have_text("1 use marked, 1 to mark again")


def test_the_marks_of_a_released_report_go_on(show, three, tmp_path):
    _, fit, ids = three
    page, row = show(fit._run, address="#word=word"), fit.uses().set_index("id").loc[ids[1][0]]
    old = {"target": "word", "id": row.name, "sense": "2", "was": 1}
    old |= row[["left", "word", "right"]].to_dict()
    item = [f"dwsi_ppl marks {fit._run.about.identity}", json.dumps([["its key", old]])]
    page.evaluate("([name, value]) => localStorage.setItem(name, value)", item)
    page.reload()
    expect(mark(page, row.name, 1, None)).to_have_value("2")
    file = saved(page, page.get_by_role("button", name="Download seeds.tsv"))
    seeded = fit.seed(file.rename(tmp_path / "seeds.tsv"))
    assert seeded.assignments.set_index("id")["sense"][row.name] == 2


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
