import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dwsi_ppl import InputError, read_uses
from dwsi_ppl.corpus.formats import openalex
from tests.corpus.files import cells, read, save

RIS = (
    "TY  - JOUR\nTI  - Café life\nJO  - Cell\nPY  - 1991///\nDA  - 1991/03/15/\nY2  - 2024/01/01\n"
    "AB  - In 50% of jails, a\ncell is shared.\nER  - \n\n"
)
WOS = (
    "FN Export\nVR 1.0\nPT J\nTI Café life\nSO Cell\nAB In 50% of jails, a\n   cell is shared.\n"
    "CR Other B, 1980, CELL\n   Another C, 1981, CELL\nPD MAR 15\nPY 1991\nER\n\nEF\n"
)
TABLE = (
    "PT\tAU\tTI\tSO\tID\tAB\tPD\tPY\n"
    "J\tA\tCafé life\tCell\tCELL\tIn 50% of jails, a cell is shared.\tMAR 15\t1991\t\n"
)
BIBTEX = (
    "% An export\n@string{c = {Cell}}\n@Article{k,\n Title = {Caf{\\'e} {life}}, journal = c,\n"
    ' date = "1991-03-15", urldate = {2024},\n'
    " abstract = {In 50% of \\emph{jails}, a\n cell is shared.}}"
)


@pytest.mark.parametrize(
    ("ending", "text"),
    [
        ("ris", RIS),
        ("txt", RIS),
        ("txt", WOS),
        ("txt", TABLE),
        ("csv", TABLE.replace("\t", ";").replace("PY", "py")),
        ("bib", BIBTEX),
        ("txt", BIBTEX),
    ],
)
def test_a_record_is_one_document_with_its_own_date(tmp_path, ending, text):
    found = read(tmp_path, {f"export_2024.{ending}": text}, "date journal left right", "cell")
    assert found == [("1991-03-15", "Cell", "Café life. In 50% of jails, a", "is shared.")]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.ris", RIS + RIS[:-8], "line 11: the record has no line ER"),
        ("a.ris", RIS[:-8] + RIS, "line 1: the record has no line ER"),
        ("a.ris", RIS + RIS[11:], "line 18: the record has no line TY"),
        ("a.bib", BIBTEX.replace("{jails}", "{" * 200 + "}" * 200), "line 3: nested deeper"),
        ("a.ris", "cell", "holds no bibliographic record"),
        ("a.bib", BIBTEX + "\n" + BIBTEX[:-9], "line 10: not a sound BibTeX entry"),
    ],
)
def test_a_cut_record_is_named(tmp_path, name, text, message):
    with pytest.raises(InputError, match=f"{name},? {message}"):
        read(tmp_path, {name: text}, "year", "cell")


@pytest.mark.parametrize(
    "latex", [r"\texttt{cell}", r"\href{a.org}{cell}", r"{\textless}i{\textgreater}cell</i>"]
)
def test_latex_keeps_its_text(tmp_path, latex):
    entry = f"@misc{{k, year = 1991, abstract = {{For $5 or $6 a {latex} two}}}}"
    assert read(tmp_path, {"a.bib": entry}, "left right", "cell") == [("For $5 or $6 a", "two")]


def test_records_that_share_a_key_are_both_read(tmp_path):
    assert len(read(tmp_path, {"a.bib": f"{BIBTEX}\n{BIBTEX}"}, "year", "cell")) == 2


def inverted(words):
    return {word: [at for at, other in enumerate(words) if other == word] for word in words}


@given(st.lists(st.sampled_from(["text", "target", "year", "a", "b"]), max_size=15))
def test_an_inverted_abstract_is_rebuilt(words):
    assert openalex.as_record({openalex.INDEX: inverted(words)})["abstract"] == " ".join(words)


def test_positions_may_be_written_with_a_point():
    assert openalex.as_record({openalex.INDEX: {"b": ["10.0"], "a": ["9.0"]}})["abstract"] == "a b"


def test_a_page_of_openalex_is_read(tmp_path):
    work = {
        "id": "W1",
        "publication_year": 1995,
        "primary_location": {"source": {"display_name": "Nets", "id": "S1"}},
        openalex.INDEX: inverted(["a", "target", "in", "a", "network"]),
    }
    page = {"meta": {"count": 2}, "results": [work, work | {"id": "W2", openalex.INDEX: None}]}
    found = read(tmp_path, {"a.json": json.dumps(page)}, "year journal left", "network")
    assert found == [(1995, "Nets", "a target in a")]


def test_all_of_a_pubmed_abstract_is_read(tmp_path):
    xml = (
        "<PubmedArticleSet><PubmedArticle><MedlineCitation><PMID>1</PMID><Article><Abstract>"
        "<AbstractText>A cell<sup>1</sup> has Ca<sup>2+</sup> and CO<sub>2</sub>.</AbstractText>"
        "</Abstract></Article><OtherAbstract><AbstractText>A cell.</AbstractText></OtherAbstract>"
        '<OtherAbstract Language="ita"><AbstractText>cell</AbstractText></OtherAbstract>'
        "</MedlineCitation></PubmedArticle></PubmedArticleSet>"
    )
    uses = read_uses(save(tmp_path, {"a.xml": xml}), targets="cell")
    assert cells(uses, "right") == [("1 has Ca2+ and CO2. A cell.",), (".",)]
