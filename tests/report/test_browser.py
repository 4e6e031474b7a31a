"""The report in headless Chromium."""

import pytest
from playwright.sync_api import expect

import dwsi_ppl
from dwsi_ppl.corrections import no_refit
from dwsi_ppl.report.palette import GROUP_STYLES, colour
from tests.planted import in_groups, rising
from tests.report.planted import MARKUP

PHONE = 360


def listed(page):
    return page.locator("#targets tbody th:visible").all_inner_texts()


def open_target(page, name):
    page.get_by_role("link", name=name, exact=True).click()
    expect(page.locator("#chapter h1")).to_have_text(name)


def drawn(page, chart, ink):
    """The heights of a chart's first curve in this colour."""
    script = "(chart, ink) => chart.data.find((trace) => trace.line?.color === ink).y"
    return page.locator(f"[data-chart={chart}]").first.evaluate(script, ink)


def test_search_and_sort(show, run):
    page = show(run)
    assert listed(page) == ["cell", MARKUP, "stone", "Éclair"]
    expect(page.locator("td.curve svg")).to_have_count(3)

    for button, expected in [
        ("Change", ["cell", MARKUP, "stone", "Éclair"]),
        ("Change", ["stone", MARKUP, "cell", "Éclair"]),
        ("Word", [MARKUP, "cell", "Éclair", "stone"]),
        ("Uses", ["cell", MARKUP, "stone", "Éclair"]),
        ("Uses", ["Éclair", "stone", MARKUP, "cell"]),
    ]:
        page.get_by_role("button", name=button).click()
        assert listed(page) == expected

    label = page.locator(".onsets bdi").first.inner_text()
    for query, expected in [
        ("ECL", ["Éclair"]),
        ("roaming", [MARKUP, "cell"]),
        ("Roaming  cell", ["cell"]),
        (f"{label} cell", ["cell"]),
        ("oaming", []),
        (".*", []),
    ]:
        page.get_by_role("searchbox").fill(query)
        assert listed(page) == expected
    expect(page.locator("#matches")).to_have_text("0 of 4")


def test_open_a_target_and_come_back(show, run):
    page = show(run)
    page.get_by_role("searchbox").fill("cell")
    open_target(page, "cell")

    phone = page.locator("#sense-2")
    row = run.tables["senses"].filter(target="cell", sense=2).row(0, named=True)
    expect(phone.locator(".onset")).to_contain_text(f"around {row['onset_year']}")
    expect(phone.locator(".earliest cite b")).to_have_text(["1960"] * 3)
    expect(phone.locator("mark")).to_have_text(["cell"] * 6)
    expect(phone.locator(".periods th").first).to_have_text("1960–1969")
    expect(page.locator("#chapter .scores b")).to_have_text(["1.00"] * 3)
    shares = run.tables["prevalence"].filter(target="cell", sense=2)["share"]
    assert drawn(page, "shares", colour(2))[-5:-2] == pytest.approx([*1000 * shares[-3:]], abs=0.51)
    assert drawn(page, "rates", colour(2))[-2] == pytest.approx(3000, abs=5)
    assert drawn(page, "gold", "#8a8f98")[-2] == 600

    page.go_back()
    expect(page.locator("#chapter")).to_be_hidden()
    assert listed(page) == ["cell"]


def test_the_address_and_the_focus_lead_where_a_reader_expects(show, run):
    page = show(run, address="#word=CELL")
    expect(page.locator("#chapter h1")).to_be_focused()
    page.locator("[data-sense='2']").click()
    expect(page.locator("#sense-2 h2")).to_be_focused()
    page.locator("[data-chart=shares]").hover(position={"x": 900, "y": 150})
    expect(page.locator(".hovertext")).to_contain_text("30 of 50 uses, estimated share")
    page.get_by_role("link", name="Back to the overview").click()
    expect(page.get_by_role("link", name="cell")).to_be_focused()
    expect(page.locator(".lead")).to_contain_text("1 word gained a new sense: cell from 1960")
    show(run, address="#word=<b>cel")
    expect(page.get_by_role("alert")).to_contain_text("no word “<b>cel”")


def test_users_text_shows_as_typed(show, run):
    page = show(run)
    open_target(page, MARKUP)
    expect(page.locator("#sense-1 h2 bdi")).to_have_text(MARKUP)
    for place in ("blockquote p", "mark", "cite", ".gold tbody", ".legend"):
        expect(page.locator(f"#chapter {place}").first).to_contain_text(MARKUP)
    assert page.title().startswith(MARKUP)

    chart = page.locator("[data-chart=shares]")
    chart.hover()
    expect(chart.locator(".hovertext")).to_contain_text(f"1. {MARKUP}")
    expect(chart.locator("g.xtick").first).to_have_text("400 BC")


def test_merges_and_names_show_under_the_same_colours(show, awkward_run):
    run = no_refit.rename(no_refit.merge(awkward_run, "crowd", [1, 2]), "crowd", 3, "third")
    page = show(run, address="#word=crowd")
    expect(page.locator(".sense")).to_have_count(15)
    expect(page.locator(".sense h2").nth(1)).to_have_text("3 third")
    shares = run.tables["prevalence"].filter(target="crowd", sense=3)["share"]
    assert drawn(page, "shares", colour(3))[1:-2] == pytest.approx([*1000 * shares], abs=0.51)
    expect(page.locator("footer")).to_contain_text("merged or named afterwards for: crowd")


@pytest.mark.parametrize(
    ("which", "sayings"),
    [
        ("run", {MARKUP: "400–301 BC", "stone": "1 sense in 100 uses", "Éclair": "too few uses"}),
        ("awkward_run", {"crowd": "16 senses", "cell": "undated", "broken": "out of memory"}),
    ],
)
def test_every_kind_of_target_fits_a_phone(show, request, which, sayings):
    page = show(request.getfixturevalue(which), PHONE)
    width = "document.documentElement.scrollWidth"
    for name, saying in sayings.items():
        assert page.evaluate(width) == PHONE
        open_target(page, name)
        expect(page.locator("#chapter")).to_contain_text(saying)
        expect(page.locator("[data-chart]:not(:has(.trace))")).to_have_count(0)
        assert page.evaluate(width) == PHONE
        page.get_by_role("link", name="All words").click()
        expect(page.locator("#overview")).to_be_visible()


def test_the_page_may_not_fetch(show, run):
    page = show(run)
    with page.expect_console_message(lambda message: "Content Security Policy" in message.text):
        assert (
            page.evaluate("fetch('data:,text').then(() => 'fetched', () => 'refused')") == "refused"
        )
    show.faults.clear()


def test_groups_are_charted_and_named_as_typed(show):
    uses = in_groups({MARKUP: rising(20, 6), "B": rising(20, 12)})
    fit = dwsi_ppl.fit(uses, group="party", senses=2)
    page = show(fit._run, PHONE, "#word=word")
    expect(page.locator(".groups")).to_contain_text(f"It was first taken up in {MARKUP}")
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE
    rows = fit.group_prevalence.query("sense == 1 and group == @MARKUP")
    heights = drawn(page, "groups", GROUP_STYLES[0][0])
    assert heights[1:-2] == pytest.approx(1000 * rows["share"], abs=0.51)
    (legend,) = fit.plot("word").subfigs[1].legends
    assert legend.get_texts()[1].get_text() == "B"
