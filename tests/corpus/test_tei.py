import html

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dwsi_ppl import InputError
from dwsi_ppl.corpus import streams
from tests.corpus.files import read, save

EDITION = "<publicationStmt><date>2019</date></publicationStmt>"
SOURCE = f"<fileDesc>{EDITION}<sourceDesc><bibl><date>1850</date></bibl></sourceDesc></fileDesc>"


def tei(body, header=SOURCE, around=("", "")):
    text = f"<text>{around[0]}<body>{body}</body>{around[1]}</text>"
    return f'<TEI xmlns="http://www.tei-c.org/ns/1.0"><teiHeader>{header}</teiHeader>{text}</TEI>'


def test_the_body_is_read_as_its_author_meant_it(tmp_path):
    body = (
        "<head>One</head><p>The <hi>b</hi>an <lb break='no'/> k<note>a bank</note> is "
        "<choice><sic>shot</sic><corr>shut</corr></choice><del> bank</del>.</p><p>No bank-<pb/>"
        "<fw>bank 12</fw>ruptcy</p>"
    )
    titles = "<titleStmt><title>A bank</title><author><name>Ann</name></author></titleStmt>"
    text = tei(body, titles + SOURCE, ("<front><p>bank</p></front>", "<back><p>bank</p></back>"))
    (found,) = read(tmp_path, {"a_2001.xml": text}, "year title author left right")
    assert found == (1850, "A bank", "Ann", "One The", "is shut. No bank-\xadruptcy")


@pytest.mark.parametrize(
    ("header", "year"),
    [
        (EDITION, 1700),
        (
            SOURCE + '<profileDesc><creation><date notBefore="-0300"/></creation></profileDesc>',
            -300,
        ),
        (SOURCE + '<settingDesc><setting><date when="1849-05-01"/></setting></settingDesc>', 1849),
        (
            "<sourceDesc><author><date>1775</date></author>"
            "<date>1894</date><date>[1813]</date></sourceDesc>",
            1813,
        ),
    ],
)
def test_the_date_is_the_texts_and_not_the_editions(tmp_path, header, year):
    assert read(tmp_path, {"a_1700.xml": tei("<p>bank</p>", header)}, "year") == [(year,)]


def test_a_metadata_table_overrules_the_header(tmp_path):
    files = {"a.xml": tei("<p>bank</p>"), "dates.csv": "file,year\na,1813"}
    assert read(tmp_path, files, "year", metadata=tmp_path / "dates.csv") == [(1813,)]


def test_speakers_come_from_a_list_of_people_and_lemmas_are_matched(tmp_path):
    people = """<listPerson><person xml:id="A"><persName><forename>Ann</forename>
    <surname>Lee</surname></persName>
    <sex value="F"/><affiliation ref="#party.OLD" to="1849-12-31"/>
    <affiliation ref="#party.NEW" from="1850-01-01"/></person></listPerson>"""
    words = '<w lemma="two">Two</w><w lemma="bank" msd="UPosTag=NOUN|N=P">banks</w><pc>.</pc>'
    body = f'<u who="#A"><seg><s>{words}</s></seg></u><sp><speaker>BOB.</speaker><l>A bank</l></sp>'
    files = {"1850/a.xml": tei(body), "people.xml": people, "taxonomy.xml": "<taxonomy/>"}
    names = "target left word speaker speaker_name speaker_sex speaker_party"
    assert read(tmp_path, files, names, "bank,bank/N") == [
        ("bank", "Two", "banks", "A", "Ann Lee", "F", "NEW"),
        ("bank/N", "Two", "banks", "A", "Ann Lee", "F", "NEW"),
        ("bank", "A", "bank", "BOB", None, None, None),
    ]


def test_a_declared_encoding_is_honoured(tmp_path):
    text = '<?xml version="1.0" encoding="ISO-8859-2"?>' + tei("<p>książę bank</p>")
    (tmp_path / "a.xml").write_bytes(text.encode("iso-8859-2"))
    assert read(tmp_path, {}, "left") == [("książę",)]


@settings(max_examples=15)
@given(
    st.lists(
        st.tuples(st.integers(1500, 2000), st.text("ab<&é ", max_size=8)), min_size=3, max_size=8
    ),
    st.integers(5, 300),
)
def test_each_text_of_a_corpus_has_its_own_date_and_words(tmp_path_factory, texts, block):
    parts = (
        tei(f"<p>{html.escape(left)} <hi>bank</hi></p>", SOURCE.replace("1850", str(year)))
        for year, left in texts
    )
    text = f"<teiCorpus><teiHeader>{SOURCE}</teiHeader>{''.join(parts)}</teiCorpus>"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(streams, "BLOCK", block)
        found = read(tmp_path_factory.mktemp("tei"), {"a.xml": text}, "document year left")
    expected = [
        (f"a.xml:{n}", year, " ".join(left.split())) for n, (year, left) in enumerate(texts, 1)
    ]
    assert found == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('<!DOCTYPE TEI [<!ENTITY e "bank">]>' + tei("&e;"), "the XML entity 'e'"),
        ('<!DOCTYPE TEI SYSTEM "tei.dtd">' + tei("&e;"), "the XML entity 'e'"),
        (tei("<hi>" * 200), "limit of 100 levels"),
        (tei("", "<hi>" * 200), "limit of 100 levels"),
        (tei("<p>bank"), "line 1: not sound XML"),
    ],
    ids=["declared", "in the DTD", "deep", "deep header", "unclosed"],
)
def test_unsound_tei_is_refused(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(save(tmp_path, {"a.xml": text}), {}, "year")
