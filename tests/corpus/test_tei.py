import html

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dwsi_ppl import InputError, read_uses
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


@pytest.mark.parametrize(
    "other",
    [
        "<title>The flood of <date when='1703'/></title>",
        "<respStmt><name>Ann <date>1775-1817</date></name></respStmt>",
        "<listPerson><person><birth><date when='1790'/></birth></person></listPerson>",
        "<date type='accessed' when='2018-03-04'/>",
    ],
)
def test_a_birth_a_download_or_a_title_is_no_date(tmp_path, other):
    header, front = f"<sourceDesc>{other}</sourceDesc>", "<front><docDate>1813</docDate></front>"
    assert read(tmp_path, {"a.xml": tei("<p>bank</p>", header, (front, ""))}, "year") == [(1813,)]


DATELINE = "<dateline>Bath, <date when='1801-03-02'>2 March</date></dateline>"


@pytest.mark.parametrize(
    ("kind", "inside", "year"),
    [
        ("letter", f"<opener>{DATELINE}</opener><div><p>bank</p></div>", 1801),
        ("letter", f"<p>bank</p><closer>{DATELINE}</closer>", 1801),
        ("letter", "<dateline>Bath, 2 March 1801</dateline><p>bank</p>", 1801),
        ("entry", "<head><date when='1801-03-02'/></head><p>bank</p>", 1801),
        ("entry", "<p><date when='1801-02-02'>Feb 2</date>. A bank</p>", 1801),
        ("letter", f"<head>To his of <date when='1800'/></head>{DATELINE}<p>bank</p>", 1801),
        ("letter", "<head>To Ann, <date from='1760' to='1830'/></head><p>bank</p>", 1850),
        ("letter", "<dateline>1520 Elm Street, May 5, 1801</dateline><p>bank</p>", 1801),
        ("letter", "<dateline>1520 Elm Street, May 5</dateline><p>bank</p>", 1850),
        ("essay", "<head>The war of <date>1812</date></head><p>bank</p>", 1850),
        ("letter", "<p>In <date when='1790'/> the bank</p>", 1850),
        ("letter", "<dateline><date when='--03-02'/></dateline><p>bank</p>", 1850),
        ("essay", f"<quote>{DATELINE}</quote><p>bank</p>", 1850),
        ("chapter", f"<div type='letter'>{DATELINE}<p>bank</p></div>", 1850),
    ],
)
def test_a_letter_or_entry_has_its_own_date(tmp_path, kind, inside, year):
    body = f"<div><p>bank</p></div><div type='{kind}'>{inside}</div><div><p>bank</p></div>"
    assert read(tmp_path, {"a.xml": tei(body)}, "year") == [(1850,), (year,), (1850,)]


def test_the_texts_of_a_group_have_their_own_dates_and_the_user_is_told(tmp_path):
    inner = "<text><front><docDate>{}</docDate></front><body><p>bank</p></body></text>"
    group = f"<group>{inner.format(1700)}{inner.format(1800)}</group>"
    uses = read_uses(
        save(tmp_path, {"a.xml": tei("<p>bank</p>", around=(group, ""))}), targets="bank"
    )
    assert uses["year"].tolist() == [1700, 1800, 1850]
    assert uses.attrs["read"][1].endswith("from the TEI title page, the TEI source.")


@pytest.mark.parametrize(
    "marked",
    [
        "A bank<index><term>Finance</term></index> shut",
        "A<space/>bank<note>x</note>shut",
        "A <choice><unclear>bank</unclear><unclear>hank</unclear></choice> shut",
        "A b<choice>\n<orig>o</orig>\n<reg>a</reg>\n</choice>nk shut",
        "A <app><rdg>bank</rdg><rdg>shore</rdg></app> shut",
        "A <app><lem>bank</lem><rdgGrp><rdg>shore</rdg></rdgGrp></app> shut",
        "A bank<metamark>x</metamark> shut",
    ],
)
def test_an_apparatus_glues_no_words(tmp_path, marked):
    assert read(tmp_path, {"a.xml": tei(f"<p>{marked}</p>")}, "left right") == [("A", "shut")]


def test_a_party_is_known_by_its_role(tmp_path):
    org = '<org xml:id="{}" role="{}"><orgName>Long</orgName><orgName full="abb">{}</orgName></org>'
    orgs = org.format("group.H", "parliament", "House") + org.format("Q1", "politicalParty", "Hill")
    ties = '<affiliation ref="#group.H"/><affiliation ref="#Q1"/>'
    files = {
        "orgs.xml": f"<listOrg>{orgs}</listOrg>",
        "a.xml": tei('<u who="#p">bank</u>'),
        "b.xml": f'<listPerson><person xml:id="p">{ties}</person></listPerson>',
    }
    assert read(tmp_path, files, "speaker_party") == [("Hill",)]


def test_parlamints_text_has_a_document_for_each_speech(tmp_path):
    files = {
        "S.txt": "S.u1\tOur bank [[applause]]\nS.u2\tThat bank\n",
        "S-meta.tsv": "Text_ID\tID\tDate\tSpeaker_party\n"
        "S\tS.u1\t2019-05-02\tHill\nS\tS.u2\t2019-05-02\t-\n",
    }
    expected = [("2019-05-02", "Our", "", "Hill"), ("2019-05-02", "That", "", None)]
    assert read(tmp_path, files, "date left right Speaker_party") == expected
    assert len(read_uses(tmp_path / "S.txt", targets="bank", metadata=tmp_path / "S-meta.tsv")) == 2
