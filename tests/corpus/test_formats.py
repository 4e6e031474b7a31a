import io
import re
import warnings
import zipfile
from contextlib import suppress

import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dwsi_ppl.corpus import streams
from dwsi_ppl.corpus.formats.wug import write_wug
from dwsi_ppl.corpus.gather import gather, read_uses
from dwsi_ppl.corpus.options import ReadOptions
from dwsi_ppl.errors import DwsiWarning, InputError
from tests.corpus.files import cells, save

SCAN = "1931\tthe river bank\n1999bank of\tbank loan\t1888\n2004\tbank holiday\n"
ARFF = r"""@RELATION C001_C002
% a comment
@ATTRIBUTE PMID integer
@ATTRIBUTE citation string
@ATTRIBUTE class {M1, M2}
@DATA
11,"A \"blood\" <e>bank</e> (p &lt; 1)",M2
12,'<e>Banks</e>, eroded',M1
"""
CONLLU = """# newdoc id = first
# date = 1999-03-01
1-2	Theyre	_	_	_	_	_	_	_	_
1	They	they	PRON	PRP	_	2	nsubj	_	_
2	banked	bank	VERB	VBD	_	0	root	_	_

1	Two	two	NUM	CD	_	2	nummod	_	_
2	banks	bank	NOUN	NNS	_	0	root	_	_
3	failed	fail	VERB	VBD	_	2	acl	_	_

# newdoc id = second
# year = 2005
1	Bank	bank	NOUN	NN	_	0	root	_	_
"""
VERTICAL = """<doc id="first" year="1999">
<s>
They	PRP	they
banked	VBD	bank
</s>
<s>
Two	CD	two
banks	NNS	bank
<g/>
failed	VBD	fail
</s>
</doc>
<text id="second" date="2005-01-01">
Bank	NN	bank
</text>
"""


def citation(pmid, text, *descriptors, date="<Year>1990</Year>"):
    headings = "".join(
        f'<MeshHeading><DescriptorName UI="{code}">Name {code}</DescriptorName></MeshHeading>'
        for code in descriptors
    )
    return f"""<PubmedArticle><MedlineCitation><PMID>{pmid}</PMID>
    <DateRevised><Year>2020</Year></DateRevised>
    <Article><Journal><JournalIssue><PubDate>{date}</PubDate></JournalIssue></Journal>
    <ArticleTitle>Title.</ArticleTitle><Abstract><AbstractText Label="AIM">Aim.</AbstractText>
    <AbstractText Label="RESULT">{text}</AbstractText></Abstract></Article>
    <CommentsCorrections><PMID>99</PMID></CommentsCorrections>
    <MeshHeadingList>{headings}</MeshHeadingList></MedlineCitation></PubmedArticle>"""


def pubmed(*records, doctype='SYSTEM "pubmed.dtd"'):
    body = "\n".join(records)
    return f"<!DOCTYPE PubmedArticleSet {doctype}>\n<PubmedArticleSet>{body}</PubmedArticleSet>"


def test_text_files_are_dated_by_their_name_or_folder(tmp_path):
    files = {
        "1850s/a.txt": "Café\r\nbank",
        "b-1999-03-01.txt.gz": "bank",
        "400BC.txt": "",
        ".x": "",
    }
    save(tmp_path / "corpus", files | {"400BC.txt": "nothing", "scan.png": "bank"})
    with pytest.warns(DwsiWarning, match="left out scan.png"):
        uses = read_uses(tmp_path / "corpus", targets="bank")
    assert cells(uses, "source year start end") == [
        ("1850s/a.txt", 1850, 5, 9),
        ("b-1999-03-01.txt.gz", 1999, 0, 4),
    ]


def test_files_of_one_name_are_told_apart(tmp_path):
    save(tmp_path, {"1990/a.txt": "bank", "2000/a.txt": "bank"})
    uses = read_uses(sorted(tmp_path.glob("*/a.txt")), targets="bank")
    assert cells(uses, "document year") == [("1990/a.txt", 1990), ("2000/a.txt", 2000)]


def test_a_metadata_table_settles_an_unclear_name(tmp_path):
    save(tmp_path, {"c/1984_1949.txt": "bank", "c/b.txt": "bank"})
    with pytest.raises(InputError, match=r"1984_1949.txt, line 1: its year could be 1984 or 1949"):
        read_uses(tmp_path / "c", targets="bank")
    table = save(tmp_path, {"c/dates.csv": "File;Date\n1984_1949;1949\n"}) / "c/dates.csv"
    with pytest.raises(InputError, match=r"b.txt, line 1: not listed in the metadata"):
        read_uses(tmp_path / "c", targets="bank", metadata=table)
    table.write_text(table.read_text() + "c/b.txt;1 May 1950\n")
    assert read_uses(tmp_path / "c", targets="bank", metadata=table).year.tolist() == [1949, 1950]


def test_scan_with_its_target_list(tmp_path):
    save(tmp_path, {"corpus.txt": SCAN, "targets.txt": "bank\n"})
    with gather(tmp_path, ReadOptions(tmp_path / "targets.txt", skip_bad_rows=True)) as corpus:
        assert corpus.uses("bank").select("year", "left").rows() == [
            (1931, "the river"),
            (2004, ""),
        ]
        assert corpus.bad_rows.select("line", "text").rows() == [(2, SCAN.split("\n")[1])]


def test_the_format_option_overrides_the_guess(tmp_path):
    path = save(tmp_path, {"1950.txt": SCAN}) / "1950.txt"
    assert read_uses(path, targets="river", format="text").year.tolist() == [1950]
    with pytest.raises(InputError, match="--format is one of csv"):
        read_uses(path, format="png")


def test_arff_names_its_senses_and_can_be_dated_by_pmid(tmp_path):
    save(tmp_path, {"bank_pmids_tagged.arff": ARFF, "years.csv": "pmid,year\n11,1980\n12,1990"})
    assert cells(
        read_uses(tmp_path, metadata=tmp_path / "years.csv"), "id target year sense left word right"
    ) == [
        ("11", "bank", 1980, "C002", 'A "blood"', "bank", "(p < 1)"),
        ("12", "bank", 1990, "C001", "", "Banks", ", eroded"),
    ]


def lemma_first(vertical):
    lines = (line.split("\t") for line in vertical.split("\n"))
    return "\n".join(f"{c[0]}\t{c[2]}-x\t{c[1]}" if c[1:] else c[0] for c in lines)


@pytest.mark.parametrize("block", [100, 10_000])
@pytest.mark.parametrize("text", [CONLLU, VERTICAL, lemma_first(VERTICAL)], ids=["u", "v", "lv"])
def test_tagged_text_matches_on_lemma_and_part_of_speech(tmp_path, monkeypatch, text, block):
    monkeypatch.setattr(streams, "BLOCK", block)
    uses = read_uses(save(tmp_path, {"corpus.txt": text}), targets="bank/NN,bank/V,two bank")
    assert cells(uses, "target year document left word right") == [
        ("bank/V", 1999, "first", "They", "banked", ""),
        ("two bank", 1999, "first", "", "Two banks", "failed"),
        ("bank/NN", 1999, "first", "Two", "banks", "failed"),
        ("bank/NN", 2005, "second", "", "Bank", ""),
    ]


def test_a_broken_token_line_is_a_bad_row(tmp_path):
    save(tmp_path, {"a.conllu": CONLLU.replace("3\tfailed\t", "3 failed ")})
    with pytest.raises(InputError, match=r"a.conllu, line 9: not CoNLL-U's ten"):
        read_uses(tmp_path, targets="bank")


def test_pubmed_is_labelled_by_mesh_after_revisions_and_deletions(tmp_path):
    medline_date = "<MedlineDate>1998 Dec-1999 Jan</MedlineDate>"
    baseline = pubmed(
        citation(1, "<i>CRF</i> and CO<sub>2</sub>", "D1", "D9", date=medline_date),
        citation(2, "CRF both", "D1", "D2"),
        citation(3, "CRF old", "D1"),
        citation(4, "CRF deleted", "D1"),
        citation(5, "CRF neither"),
    )
    update = pubmed(citation(3, "CRF new", "D2"), "<DeleteCitation><PMID>4</PMID></DeleteCitation>")
    mesh = "target,sense,descriptor\nCRF,hormone,D1\nCRF,kidney,Name D2\n"
    save(tmp_path, {"n1.xml.gz": baseline, "n2.xml": update, "mesh.csv": mesh})
    uses = read_uses(tmp_path, mesh=tmp_path / "mesh.csv").sort_values("document")
    assert set(uses.left) == {"Title. Aim."}
    assert cells(uses, "document year sense right") == [
        ("1", 1998, "hormone", "and CO2"),
        ("2", 1990, None, "both"),
        ("3", 1990, "kidney", "new"),
        ("5", 1990, None, "neither"),
    ]


@pytest.mark.parametrize(
    ("xml", "message"),
    [
        (pubmed(citation(1, "&e;"), doctype='[<!ENTITY e "bank">]'), "line 1: the XML entity 'e'"),
        (pubmed(citation(1, "&e;")), "line 6: the XML entity 'e' is not expanded"),
        (pubmed(citation(1, "<i>" * 200)), "limit of 100 levels"),
        (pubmed(citation(1, "bank"))[:-5], "line 8: not sound XML"),
        ("<svg>bank</svg>", "not ALTO, PubMed XML or TEI"),
    ],
    ids=["declared", "in the DTD", "deep", "cut", "other"],
)
def test_unsound_xml_is_refused(tmp_path, xml, message):
    save(tmp_path, {"a.xml": xml, "pubmed.dtd": '<!ENTITY e "bank">'})
    with pytest.raises(InputError, match=message):
        read_uses(tmp_path / "a.xml", targets="bank")


WUG = "lemma\tdate\tidentifier\tcontext\tindexes_target_token\nbank\t1900\ta\tbank on bank\t8:12\n"


def test_a_word_usage_graph_has_its_clusters_as_gold(tmp_path):
    files = {
        "data/bank/uses.csv": WUG + 'bank\t2000\tb\t"No banks"\t4:9\n',
        "data/bank/judgments.csv": "identifier1\tidentifier2\n",
        "clusters/opt/bank.csv": "identifier\tcluster\nb\t-1\na\t3\n",
    }
    assert cells(read_uses(save(tmp_path, files)), "id sense left word right") == [
        ("a", "3", "bank on", "bank", ""),
        ("b", None, '"No', "banks", '"'),
    ]


def test_exported_graphs_read_back_under_safe_distinct_names(tmp_path):
    targets = ["../x", "a/b", "Ice", "ICE", "ice"]
    table = pd.DataFrame({"target": targets, "year": -400, "sense": "cold", "word": "w"})
    table = table.assign(left=["=1+1", '"', "", "é", "-"], right=['"', 'a ""b"', "", "x", "y"])
    with gather(table, ReadOptions()) as corpus:
        write_wug(tmp_path / "out", map(corpus.uses, targets), pl.Series([], dtype=str))
    assert len({path.name.lower() for path in (tmp_path / "out/data").iterdir()}) == 5
    assert (tmp_path / "out/clusters/opt/ice.csv").read_text().endswith("ice#1\t0\tcold\n")
    names = "target year sense left word right"
    assert sorted(cells(read_uses(tmp_path / "out"), names)) == sorted(cells(table, names))


SAMPLES = {
    "csv": 'id,year,text\n1,1999,"a bank,\n""so"""\n2,2000,bank\n',
    "json": '[{"year": 1999, "text": "a bank"}, {"meta": {"year": 2000}, "text": ["bank"]}]',
    "jsonl": '{"year": 1999, "text": "a bank"}\n{"year": null, "text": "\\ud83d b"}\n',
    "text": "A bank.\n",
    "scan": SCAN,
    "wug": WUG,
    "arff": ARFF,
    "conllu": CONLLU,
    "vertical": VERTICAL,
    "lines": "1\tA bank\n2\tbank\n",
    "tei": '<TEI><teiHeader><date when="1850"/></teiHeader><text><u who="#a">a <lb break="no"/>b '
    '<w lemma="bank">banks</w></u><p>bank<note>x</note></p></text></TEI>',
    "pubmed": pubmed(citation(1, "bank")),
}


@pytest.mark.filterwarnings("ignore::dwsi_ppl.errors.DwsiWarning")
@pytest.mark.parametrize("name", SAMPLES)
def test_each_sample_is_read_before_it_is_damaged(tmp_path, name):
    path = save(tmp_path, {"bank.arff": SAMPLES[name]}) / "bank.arff"
    assert len(read_uses(path, format=name, targets="bank", skip_bad_rows=True)) > 0


edits = st.tuples(
    st.floats(0, 1),
    st.integers(0, 40),
    st.binary(max_size=3) | st.text('\t\n\r",:<>[]{}#\\ 9-é', max_size=4).map(str.encode),
)


@pytest.mark.parametrize("name", SAMPLES)
@settings(max_examples=20)
@given(st.lists(edits, min_size=1, max_size=3))
def test_a_damaged_file_is_read_or_refused_with_our_error(tmp_path_factory, name, changes):
    content = SAMPLES[name].encode()
    for place, length, insert in changes:
        at = int(place * len(content))
        content = content[:at] + insert + content[at + length :]
    path = tmp_path_factory.mktemp("damaged") / "bank.arff"
    path.write_bytes(content)
    with suppress(InputError), warnings.catch_warnings(action="ignore", category=DwsiWarning):
        uses = read_uses(path, format=name, targets="bank", skip_bad_rows=True)
        assert set(uses.target) == {"bank"}
        assert uses.id.is_unique


def test_the_fields_own_samples(shared_data):
    formats = shared_data / "formats"
    options = ReadOptions(formats / "scan/targets.txt", skip_bad_rows=True)
    with gather(formats / "scan/corpus.txt", options) as scan:
        assert (len(scan.bad_rows), scan.bad_rows["line"][0]) == (20, 26)
    graphs = read_uses(formats / "wug")
    assert set(graphs.target) == {"egg", "plattform"}
    assert all(w.lower().startswith(t[:3]) for t, w in cells(graphs, "target word"))
    assert (
        read_uses(formats / "CRF_pmids_tagged.arff").sense.tolist() == ["C0010132", "C0022661"] * 2
    )
    asthma = read_uses(formats / "pubmed", targets="asthma")
    assert set(asthma.year[asthma.document == "29768149"]) == {2018}


@pytest.mark.parametrize("text", ["The bank's rate, they said, rose.", "A ( bank )rate - up"])
def test_an_exported_graph_has_the_text_as_written_and_unique_ids(tmp_path, dwsi, text):
    save(tmp_path, {"a_1990.txt": text})
    dwsi(
        "extract",
        tmp_path / "a_1990.txt",
        "--targets",
        "bank,rate",
        "--to",
        "wug",
        "--out",
        tmp_path / "g",
    )
    uses = pd.concat(pd.read_table(path) for path in (tmp_path / "g").glob("data/*/uses.csv"))
    assert uses["context"].tolist() == [text, text] and uses["identifier"].nunique() == 2
    for use in uses.itertuples():
        assert text[slice(*map(int, use.indexes_target_token.split(":")))] == use.lemma


def test_a_workbooks_main_part_may_have_any_name(tmp_path):
    pd.DataFrame({"year": [1990], "text": "bank"}).to_excel(usual := io.BytesIO())
    with zipfile.ZipFile(usual) as source, zipfile.ZipFile(tmp_path / "a.xlsx", "w") as other:
        for name in source.namelist():
            content = source.read(name).replace(b"workbook.xml", b"book.xml")
            other.writestr(name.replace("workbook.xml", "book.xml"), content)
    assert read_uses(tmp_path / "a.xlsx", targets="bank")["year"].tolist() == [1990]


def test_a_strict_workbook_is_read_and_a_cut_cell_is_named(tmp_path):
    pd.DataFrame({"year": [1990], "text": "bank".ljust(32_767, ".")}).to_excel(
        usual := io.BytesIO()
    )
    with zipfile.ZipFile(usual) as source, zipfile.ZipFile(tmp_path / "a.xlsx", "w") as strict:
        for name in source.namelist():
            namespace = rb"schemas.openxmlformats.org/(spreadsheetml|officeDocument)/2006"
            strict.writestr(name, re.sub(namespace, rb"purl.oclc.org/ooxml/\1", source.read(name)))
    with pytest.warns(DwsiWarning, match="line 2: a cell has exactly 32,767 characters"):
        assert read_uses(tmp_path / "a.xlsx", targets="bank")["year"].tolist() == [1990]
