"""Drafted entries, in the report and in each format."""

import re
from dataclasses import replace
from xml.etree import ElementTree

import docx
import numpy as np
import polars as pl
import pytest
from markdown_it import MarkdownIt
from playwright.sync_api import expect

import dwsi_ppl
from dwsi_ppl.report.entry import entry
from dwsi_ppl.report.profiles import profiles
from dwsi_ppl.report.quotations import Quoter, sentences
from tests.report.planted import MARKUP

TEI = "{http://www.tei-c.org/ns/1.0}"
NASTY = r"1. *a* [b](c) <i>d</i> \input{e} 50% ~f^ _g_ `h` | & www.example.org"


@pytest.fixture(scope="module")
def defined(fit):
    return fit.define("cell", 1, NASTY).rename("cell", 2, "phone")


def with_text(target, left, right):
    return replace(target, uses=target.uses.with_columns(left=left, right=right))


@pytest.mark.parametrize(
    ("left", "right", "text"),
    [
        (
            "so. Mr. Ray of the U.S. left his",
            "at 5 p.m. today. Then",
            "Mr. Ray of the U.S. left his cell at 5 p.m. today.",
        ),
        ("The (", ") was pri\xadvate!” So", "The (cell) was private!”"),
        ("of Rome and the", "which we", "… of Rome and the cell which we …"),
        ("And " + "so " * 100 + "a", ".", "… " + "so " * 42 + "a cell."),
    ],
)
def test_a_quotation_is_its_whole_sentence_or_shows_where_it_is_cut(run, left, right, text):
    target = with_text(run.target("cell"), pl.lit(left), pl.lit(right))
    (found,) = sentences(target, np.array([0]), "en")
    assert (found.text, found.is_whole) == (text, "…" not in text)


def test_a_whole_sentence_is_preferred_and_no_document_is_quoted_twice(run):
    cell = run.target("cell")
    is_whole = pl.int_range(pl.len()) % 3 == 0
    right = pl.when(is_whole).then(pl.col("right") + ".").otherwise("right")
    target = with_text(cell, pl.col("left"), right)
    target = replace(
        target, uses=target.uses.with_columns(document=(pl.col("year") // 20).cast(pl.String))
    )
    quoter = Quoter(target, 0, "en")
    found = [quoter.typical() for _ in range(6)]
    assert len({use.source for use in found[:5] if use.is_whole}) == 5 and found[5] is None


def test_senses_come_in_order_of_appearance_and_open_with_their_first_use(run):
    (profile,) = profiles(run, ["cell"])
    old, new = entry(run, profile).senses
    assert (old.quotations[0].date, new.quotations[0].date) == ("1900", "1960")
    assert old.usage.startswith("Attested 1900–1999") and new.usage.startswith("New from 1960")
    assert [use.date for use in old.quotations] == sorted(use.date for use in old.quotations)


def test_markdown_and_word_show_the_same_text_as_it_was_typed(defined, tmp_path):
    for suffix in ("md", "docx"):
        defined.entry(tmp_path / f"entry.{suffix}")
    parser = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    lines = [
        t.children for t in parser.parse((tmp_path / "entry.md").read_text("utf-8")) if t.children
    ]
    kinds = {part.type.partition("_")[0] for parts in lines for part in parts}
    texts = ["".join(part.content for part in parts) for parts in lines]
    assert kinds == {"text", "strong", "em"} and MARKUP in texts and f"1. {NASTY}" in texts
    assert texts == [
        each.text.strip() for each in docx.Document(tmp_path / "entry.docx").paragraphs
    ]


def test_latex_has_no_command_of_the_users(defined, tmp_path):
    defined.entry(tmp_path / "entry.tex")
    body = (tmp_path / "entry.tex").read_text("utf-8").partition(r"\begin{document}")[2]
    commands = {*re.findall(r"\\([a-z]+)", body)}
    assert {name for name in commands if not name.startswith(("dwsi", "text"))} == {"emph", "end"}
    assert not re.search(r"(?<!\\)[#$%&_~^]", body)


def test_tei_has_the_structure_of_lex0(defined, tmp_path):
    defined.define("cell", 1, f"{NASTY}\x01").entry(tmp_path / "entry.xml", ["cell", MARKUP])
    cell, marked = ElementTree.parse(tmp_path / "entry.xml").find(f"{TEI}text/{TEI}body")
    assert marked.findtext(f"{TEI}form/{TEI}orth") == MARKUP
    assert cell.findtext(f"{TEI}sense/{TEI}def").strip() == NASTY
    assert cell.find(f"{TEI}sense/{TEI}cit/{TEI}bibl/{TEI}date").get("when") == "1900"
    parts = [
        part
        for part in (*cell.iter(), *marked.iter())
        if part.tag[len(TEI) :] in ("entry", "sense")
    ]
    ids = [part.get("{http://www.w3.org/XML/1998/namespace}id") for part in parts]
    assert len({*ids}) == len(ids) and all(re.fullmatch(r"[a-z][\w.-]*", each) for each in ids)


def test_a_refused_entry_writes_nothing(defined, tmp_path):
    for name, targets, message in (("a.pdf", [], ".docx"), ("a.md", ["Éclair"], "skipped")):
        with pytest.raises(dwsi_ppl.InputError, match=message):
            defined.entry(tmp_path / name, targets)
    assert not [*tmp_path.iterdir()]


def test_the_report_finds_a_definition_and_opens_the_word_as_an_entry(defined, show):
    page = show(defined.define("cell", 2, "a portable wireless device")._run, width=360)
    page.get_by_label("Search").fill("wireless")
    page.locator("#targets tbody tr:visible a").click()
    expect(page.locator(".entry .meaning")).to_have_text(
        [NASTY, "phone — a portable wireless device"]
    )
    expect(page.locator(".entry blockquote")).to_have_count(2)
    tops = [page.locator(part).first.bounding_box()["y"] for part in (".entry", ".verdict:visible")]
    assert tops[0] < tops[1] and page.evaluate("document.documentElement.scrollWidth") <= 360
