import re
from dataclasses import replace

from markupsafe import escape

from dwsi_ppl.report.summary import summary_html
from tests.report.planted import MARKUP, with_targets


def names(html):
    return re.findall(r"<tr>\n<th[^>]*>(.*)</th>", html)


def test_the_summary_ranks_targets_and_dates_new_senses(fit):
    html = fit.rename("cell", 2, "phone")._repr_html_()
    assert "4 words, 534 uses and 5 senses" in html
    assert names(html) == ["cell", escape(MARKUP), "stone", "Éclair"]
    assert re.search(r"2\. phone: 42%, <b>from 19(59|60)", html)
    assert "too few uses" in html
    assert "<script" not in html


def test_a_large_run_shows_its_first_ten(run):
    stone = run.target("stone")
    html = summary_html(with_targets(run, *(replace(stone, name=f"w{n}") for n in range(11))))
    assert names(html) == [f"w{n}" for n in range(10)]
    assert "the 10 that gained or lost a sense, or changed most" in html
