import io
import zipfile
import zlib

import docx
import pytest
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure

from dwsi_ppl import InputError, read_uses
from dwsi_ppl.corpus import limits
from dwsi_ppl.errors import DwsiWarning
from tests.corpus.files import cells, read, save

SENTENCE = "The café by the bank shut."


def zipped(parts):
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in parts.items():
            archive.writestr(name, text)
    return content.getvalue()


def word(body, **parts):
    return zipped({"word/document.xml": f"<w:document xmlns:w='w'>{body}</w:document>"} | parts)


def pdf(*pages):
    with PdfPages(content := io.BytesIO()) as file:
        for text in pages:
            (figure := Figure()).text(0.1, 0.5, text)
            file.savefig(figure)
    return content.getvalue()


def by_python_docx():
    paragraph = (document := docx.Document()).add_paragraph("The café by the ba")
    paragraph.add_run("nk shut.").bold = True
    document.save(content := io.BytesIO())
    return content.getvalue()


def alto(*lines):
    return f"<alto>{''.join(f'<TextLine>{line}</TextLine>' for line in lines)}</alto>"


def strings(text):
    return "<SP/>".join(f'<String CONTENT="{word}"/>' for word in text.split())


PAGE = "<p class='bank'>The caf&eacute; by\n the <b>b</b>ank&nbsp;shut.<script>bank</script>"
FILES = {
    "docx": by_python_docx,
    "pdf": lambda: pdf(SENTENCE),
    "html": lambda: f"<!DOCTYPE html><title>bank</title><nav>bank</nav>{PAGE}".encode(),
    "htm": lambda: f"<meta charset=iso-8859-1><p>{SENTENCE}".encode("cp1252"),
    "epub": lambda: zipped({"one.xhtml": f"<?xml version='1.0'?><html>{PAGE}</p></html>"}),
    "rtf": lambda: (
        rb"{\rtf1\ansi{\fonttbl{\f0 bank;}}The caf\'e9 by the {\deleted bench}{\b bank} shut.\par}"
    ),
    "xml": lambda: alto(strings("The café by"), strings("the bank shut.")).encode(),
}


def uses_in(folder, name, content, names="left word right", targets="bank"):
    (folder / name).write_bytes(content)
    return cells(read_uses(folder / name, targets=targets), names)


@pytest.mark.parametrize("ending", FILES)
def test_each_format_gives_its_text_and_not_its_markup(tmp_path, ending):
    found = uses_in(tmp_path, f"a_1999.{ending}", FILES[ending](), "year left word right")
    assert found == [(1999, "The café by the", "bank", "shut.")]


def test_one_document_in_every_format_counts_once(tmp_path):
    for ending, content in FILES.items():
        (tmp_path / ending).mkdir()
        (tmp_path / ending / f"a_1999.{ending}").write_bytes(content())
    uses = read_uses(tmp_path, targets="bank")
    assert cells(uses, "source") == [("docx/a_1999.docx",)]
    assert "copies in another format: 6" in uses.attrs["read"][-1]


def test_namesakes_with_other_text_are_both_read(tmp_path):
    files = {"a_1999.txt": "One bank here.", "a_1999.html": "<p>Quite another bank there."}
    assert len(read(tmp_path, files, "year")) == 2


@pytest.mark.parametrize("reading", [{}, {"format": "text"}])
def test_ocr_beside_its_text_is_dated_by_its_folders(tmp_path, reading):
    page = "news/1890/01/05/ed-1/seq-1/ocr"
    files = {f"{page}.txt": "The bank shut", f"{page}.xml": alto(strings("The bank shut"))}
    assert read(tmp_path, files, "date right", **reading) == [("1890-01-05", "shut")]
    assert cells(read_uses(tmp_path / f"{page}.xml", targets="bank"), "date") == [("1890-01-05",)]


def test_word_is_read_with_its_changes_accepted(tmp_path):
    body = (
        "<w:p><w:t>A </w:t><w:del><w:delText>bank</w:delText></w:del><w:ins><w:t>bank</w:t></w:ins>"
        "<w:vertAlign w:val='superscript'/><w:t>1</w:t><w:tab/><w:instrText>bank</w:instrText>"
        "<w:t>shut</w:t></w:p>"
    )
    notes = {"word/footnotes.xml": "<w:footnotes xmlns:w='w'><w:t>See</w:t></w:footnotes>"}
    assert uses_in(tmp_path, "a.docx", word(body, **notes)) == [("A", "bank", "1 shut See")]


def test_a_book_follows_its_spine(tmp_path):
    items = "".join(f'<item id="{n}" href="text/{n}%201.xhtml"/>' for n in "abc")
    package = f'<package>{items}<itemref idref="b"/><itemref idref="a"/></package>'
    pages = {
        f"O/text/{n} 1.xhtml": f"<p>{t}</p>" for n, t in zip("abc", ["bank", "A", "x"], strict=True)
    }
    assert uses_in(tmp_path, "a.epub", zipped({"O/p.opf": package} | pages)) == [("A", "bank", "")]


@pytest.mark.parametrize("whole", ["", 'SUBS_CONTENT="bankrupt"'])
def test_alto_joins_a_hyphenated_word(tmp_path, whole):
    first, second = (
        f'<String CONTENT="{part}" SUBS_TYPE="HypPart{n}" {whole}/>'
        for n, part in enumerate(["bank", "rupt"], 1)
    )
    page = alto(f'{first}<HYP CONTENT="-"/>', second).encode()
    assert uses_in(tmp_path, "a.xml", page, "target", "bankrupt") == [("bankrupt",)]
    with pytest.raises(InputError, match="no uses"):
        uses_in(tmp_path, "a.xml", page, targets="bank,rupt")


BAD = {
    "scan.pdf": (lambda: pdf(""), "a PDF with no text, such as a scan"),
    "cut.pdf": (lambda: pdf("bank")[:200], "not a sound PDF"),
    "cut.docx": (lambda: by_python_docx()[:2000], "not a sound Word document"),
    "empty.docx": (lambda: zipped({"a": ""}), "not a Word document"),
    "deep.docx": (lambda: word("<a>" * 200), "document.xml, line 1: nested deeper"),
    "entity.docx": (lambda: word("&e;"), "not sound XML"),
    "bomb.docx": (lambda: word(" " * 10**6), "decompresses to more than"),
    "bomb.epub": (lambda: zipped({"a.html": " " * 10**6}), "decompresses to more than"),
    "bomb.pdf": (
        lambda: b"stream\n" + zlib.compress(zlib.compress(b" " * 10**6)) + b"endstream",
        "decompresses to more than",
    ),
    "locked.epub": (lambda: zipped({"META-INF/rights.xml": ""}), "locked by DRM"),
    "deep.html": (lambda: b"<div>" * 2000, "nested deeper"),
    "deep.rtf": (lambda: b"{\\rtf1" + b"{" * 200, "nested deeper"),
    "other.rtf": (lambda: b"bank", "not an RTF document"),
}


@pytest.mark.parametrize("name", BAD)
def test_a_bad_file_in_a_folder_is_named_and_the_others_are_kept(tmp_path, monkeypatch, name):
    monkeypatch.setattr(limits, "FREE_EXPANSION", 10**5)
    content, cause = BAD[name]
    (save(tmp_path, {"good.txt": SENTENCE}) / name).write_bytes(content())
    with pytest.raises(InputError, match=f"{name}, line 1: .*{cause}"):
        read_uses(tmp_path, targets="bank")
    with pytest.warns(DwsiWarning, match=name):
        assert len(read_uses(tmp_path, targets="bank", skip_bad_rows=True)) == 1


def test_linked_folders_are_followed_once(tmp_path):
    save(tmp_path, {"corpus/1900/a.txt": "a bank", "shelf/1950/b.txt": "a bank"})
    for name, place in {"1950": "shelf/1950", "again": "shelf/1950", "up": ""}.items():
        (tmp_path / "corpus" / name).symlink_to(tmp_path / place)
    assert cells(read_uses(tmp_path / "corpus", targets="bank"), "year") == [(1900,), (1950,)]
