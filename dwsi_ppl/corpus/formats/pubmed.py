"""PubMed's XML files. A citation's title and English abstracts make one document."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import polars as pl

from dwsi_ppl.corpus.formats.mesh import Descriptors, labels
from dwsi_ppl.corpus.formats.records import Row, batches
from dwsi_ppl.corpus.formats.running_text import RunningText
from dwsi_ppl.corpus.formats.xml_events import XmlParser
from dwsi_ppl.corpus.streams import File
from dwsi_ppl.errors import InputError

ROOT = "PubmedArticleSet"
_RECORDS = ("PubmedArticle", "PubmedBookArticle")
# The elements that are read, with the parents under which they count.
_WANTED = {
    "PMID": ("MedlineCitation", "BookDocument", "DeleteCitation", "DeleteDocument"),
    "Year": ("PubDate",),
    "Month": ("PubDate",),
    "Day": ("PubDate",),
    "MedlineDate": ("PubDate",),
    "ArticleTitle": ("Article", "BookDocument"),
    "AbstractText": ("Abstract", "OtherAbstract"),
    "DescriptorName": ("MeshHeading",),
}
_SENSES = pl.List(pl.Struct({"target": pl.String, "sense": pl.String}))


@dataclass
class _Citation:
    line: int
    pmid: str = ""
    date: str = ""
    texts: list[str] = field(default_factory=list)
    headings: list[tuple[str, str]] = field(default_factory=list)  # id and name
    deleted: bool = False

    @property
    def number(self) -> int | None:
        is_number = self.pmid.isascii() and self.pmid.isdigit() and len(self.pmid) < 10
        return int(self.pmid) if is_number else None


def read_pubmed(files: Sequence[File], descriptors: Descriptors) -> Iterator[pl.DataFrame]:
    """Later files revise and delete citations of earlier ones, so the last file is read first."""
    settled = bytearray()  # a bit for each PMID

    def is_new(number: int) -> bool:
        byte, bit = number // 8, 1 << number % 8
        settled.extend(bytes(max(0, byte + 1 - len(settled))))
        was_settled, settled[byte] = settled[byte] & bit, settled[byte] | bit
        return not was_settled

    for file in reversed(files):
        citations = _PubmedParser(file).citations()
        latest = [c for c in reversed(citations) if c.number is None or is_new(c.number)]
        rows = (_document(c, file, descriptors) for c in reversed(latest) if not c.deleted)
        yield from batches(rows, ["id", "year", "text", "cause"], senses=_SENSES)


def _document(citation: _Citation, file: File, descriptors: Descriptors) -> Row:
    return {
        "file": file.name,
        "line": citation.line,
        "id": citation.pmid,
        "year": citation.date,
        "text": " ".join(citation.texts),
        "senses": labels(citation.headings, descriptors),
        "cause": "a citation without a valid PMID" if citation.number is None else None,
    }


class _PubmedParser(XmlParser):
    def __init__(self, file: File) -> None:
        super().__init__(file)
        self._citations: list[_Citation] = []
        self._wanted_depth = 0  # the depth of the wanted element that is open, if one is
        self._code, self._text, self._is_translation = "", RunningText(file.name), False

    def citations(self) -> list[_Citation]:
        self.parse()
        return self._citations

    def start(self, name: str, attributes: dict[str, str]) -> None:
        depth = len(self.open)
        if depth == 1 and name != ROOT:
            raise InputError(f"{self.place}: not PubMed XML, as it starts with <{name}>")
        if depth == 2 and name in _RECORDS:
            self._citations.append(_Citation(self.line))
        elif name in ("Abstract", "OtherAbstract"):
            self._is_translation = attributes.get("Language", "eng") != "eng"
        elif name == "sup" and self._wanted_depth:
            self._text.start_superscript()
        elif name in _WANTED and self.open[-2] in _WANTED[name] and not self._wanted_depth:
            self._wanted_depth, self._code = depth, attributes.get("UI", "")
            self._text = RunningText(self.place)
            self.listen(True)

    def characters(self, text: str) -> None:
        self._text.add(text)

    def end(self, name: str) -> None:
        if len(self.open) == self._wanted_depth:
            self._wanted_depth = 0
            self.listen(False)
            self._keep(name, " ".join(str(self._text).split()))

    def _keep(self, name: str, text: str) -> None:
        if self.open[1] not in _RECORDS:
            if name == "PMID":
                self._citations.append(_Citation(0, text, deleted=True))
        elif name == "PMID":
            self._citations[-1].pmid = text
        elif name in ("Year", "MedlineDate"):
            self._citations[-1].date = text
        elif name in ("Month", "Day"):
            self._citations[-1].date += f" {text}"
        elif name == "DescriptorName":
            self._citations[-1].headings.append((self._code, text))
        elif name == "ArticleTitle" or not self._is_translation:
            self._citations[-1].texts.append(text)
