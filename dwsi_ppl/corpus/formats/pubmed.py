"""PubMed's baseline and update files. A citation's title and abstract make one document."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NoReturn
from xml.parsers import expat

import polars as pl

from dwsi_ppl.corpus import limits
from dwsi_ppl.corpus.formats.records import Row, batches
from dwsi_ppl.corpus.mesh import Descriptors, labels
from dwsi_ppl.corpus.streams import File
from dwsi_ppl.errors import InputError

_RECORDS = ("PubmedArticle", "PubmedBookArticle")
# The elements that are read, with the parents under which they count.
_WANTED = {
    "PMID": ("MedlineCitation", "BookDocument", "DeleteCitation", "DeleteDocument"),
    "Year": ("PubDate",),
    "Month": ("PubDate",),
    "Day": ("PubDate",),
    "MedlineDate": ("PubDate",),
    "ArticleTitle": ("Article", "BookDocument"),
    "AbstractText": ("Abstract",),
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
        latest = [
            c for c in reversed(_Parser(file).parse()) if c.number is None or is_new(c.number)
        ]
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


class _Parser:
    """Streams one file through expat, which fetches no DTD. Entities are refused."""

    def __init__(self, file: File) -> None:
        self._file = file
        self._citations: list[_Citation] = []
        self._open: list[str] = []
        self._reading = 0  # the depth of the wanted element that is open, if one is
        self._code, self._text = "", ""
        self._expat = expat.ParserCreate()
        self._expat.buffer_text = True
        self._expat.StartElementHandler = self._start
        self._expat.EndElementHandler = self._end
        self._expat.EntityDeclHandler = self._expat.SkippedEntityHandler = self._refuse_entity

    def parse(self) -> list[_Citation]:
        fed = 0
        try:
            for text in self._file.texts():
                self._expat.Parse(text)
                fed += len(text.encode())
                limits.check_length(fed - self._expat.CurrentByteIndex, self._place)
            self._expat.Parse("", True)
        except expat.ExpatError as error:
            cause = expat.ErrorString(error.code)
            raise InputError(f"{self._file.at(error.lineno)}: not sound XML: {cause}") from error
        return self._citations

    @property
    def _place(self) -> str:
        return self._file.at(self._expat.CurrentLineNumber)

    def _refuse_entity(self, name: str, *_: object) -> NoReturn:
        raise InputError(f"{self._place}: the XML entity {name!r} is not expanded, for safety")

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        self._open.append(name)
        depth = len(self._open)
        if depth == 1 and name != "PubmedArticleSet":
            raise InputError(f"{self._place}: not PubMed XML, as it starts with <{name}>")
        if depth == 2 and name in _RECORDS:
            self._citations.append(_Citation(self._expat.CurrentLineNumber))
        elif depth > limits.NESTING:
            limits.check_nesting(depth, self._place)
        elif name in _WANTED and self._open[-2] in _WANTED[name] and not self._reading:
            self._reading, self._code, self._text = depth, attributes.get("UI", ""), ""
            self._expat.CharacterDataHandler = self._characters

    def _characters(self, text: str) -> None:
        self._text += text
        if len(self._text) > limits.LINE_LENGTH:
            limits.check_length(len(self._text), self._place)

    def _end(self, name: str) -> None:
        if len(self._open) == self._reading:
            self._reading, self._expat.CharacterDataHandler = 0, None
            self._keep(name, " ".join(self._text.split()))
        self._open.pop()

    def _keep(self, name: str, text: str) -> None:
        if self._open[1] not in _RECORDS:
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
        else:
            self._citations[-1].texts.append(text)
