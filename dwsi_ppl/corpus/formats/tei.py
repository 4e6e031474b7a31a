"""TEI XML: the text of each body. A row is a speech, or a stretch of text between speeches."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element, TreeBuilder

import polars as pl

from dwsi_ppl.corpus import carried, limits
from dwsi_ppl.corpus.columns import CARRIED
from dwsi_ppl.corpus.formats import tei_header
from dwsi_ppl.corpus.formats.records import Row, batches
from dwsi_ppl.corpus.formats.tei_header import Person
from dwsi_ppl.corpus.formats.xml_events import XmlParser, root_of
from dwsi_ppl.corpus.streams import File
from dwsi_ppl.errors import InputError
from dwsi_ppl.features.normal_form import SOFT_HYPHEN

_TEXTS = ("TEI", "TEI.2")
_LISTS = ("teiCorpus", "teiCorpus.2", "listPerson", "listOrg", "taxonomy")  # may hold no text
ROOTS = (*_TEXTS, *_LISTS)

_HEADERS = {"teiHeader", "standOff", "front", "listPerson"}  # read for their facts alone
_LEFT_OUT = {"back", "facsimile", "sourceDoc", "listOrg", "taxonomy", "castList", "linkGrp"}
_LEFT_OUT |= {"note", "fw", "del", "rdg", "desc", "figDesc", "stage", "gap", "formula"}
_LEFT_OUT |= {"incident", "kinesic", "vocal"}
_UNCORRECTED = {"sic", "abbr", "orig"}  # left out within a <choice>
_SPEECHES = {"u", "sp"}
_BLOCKS = {"p", "l", "lg", "ab", "head", "item", "cell", "div", "s", "opener", "closer", "label"}
_BLOCKS |= {"salute", "signed", "dateline", "trailer", "byline", "epigraph", "body"}
_LINE_ENDS = {"lb", "pb", "cb"}
_SPEAKER = ("speaker", "speaker_name", "speaker_sex", "speaker_party")
_CARRIED = ("title", "author", *_SPEAKER)
_WORDS = pl.List(pl.String)


class _Piece(NamedTuple):
    text: str
    lemma: str = ""
    tags: str = ""


def read_tei(files: Sequence[File]) -> Iterator[tuple[File, pl.DataFrame]]:
    """A corpus may list its people in a file of their own, so such files come first."""
    people: dict[str, Person] = {}
    names = ["document", "year", "text", "cause", *(CARRIED + name for name in _CARRIED)]
    for file in sorted(files, key=lambda file: root_of(file) not in _LISTS):
        for is_tagged, rows in groupby(_TeiParser(file, people).rows(), lambda row: "tags" in row):
            lists = {"lemmas": _WORDS, "tags": _WORDS} if is_tagged else {}
            for batch in batches(rows, names, **lists):
                empty = [name for name in carried.names(batch) if not batch[name].count()]
                yield file, batch.drop(empty)


class _TeiParser(XmlParser):
    def __init__(self, file: File, people: dict[str, Person]) -> None:
        super().__init__(file)
        self._people, self._rows, self._texts = people, list[Row](), 0
        self._header = Element("header")
        self._builder: TreeBuilder | None = None
        self._aside_depth = 0  # of the open element that is a header or is left out, or else 0
        self._pieces: list[_Piece] = []
        self._word: dict[str, str] | None = None  # the attributes of the open <w> or <pc>
        self._letters = self._speaker = ""
        self._first_line, self._length, self._is_joining = 0, 0, False
        self._document: dict[str, Any] = {}
        self.listen(True)

    def rows(self) -> Iterator[Row]:
        for _ in self.steps():
            yield from self._rows
            self._rows.clear()

    def start(self, name: str, attributes: dict[str, str]) -> None:
        if len(self.open) == 1 and name not in ROOTS:
            raise InputError(f"{self.place}: not TEI XML, as it starts with <{name}>")
        if not self._aside_depth and (name in _HEADERS or self._is_left_out(name)):
            self._aside_depth, self._builder = (
                len(self.open),
                TreeBuilder() if name in _HEADERS else None,
            )
        if self._builder:
            self._builder.start(name, attributes)
        elif not self._aside_depth:
            self._start_in_text(name, attributes)

    def _is_left_out(self, name: str) -> bool:
        return name in _LEFT_OUT or (name in _UNCORRECTED and self.open[-2] == "choice")

    def _start_in_text(self, name: str, attributes: dict[str, str]) -> None:
        if name in _TEXTS:
            self._texts, self._header = self._texts + 1, Element("header")
            document = f"{self.file.name}:{self._texts}" if self.open[1:] else self.file.name
            self._document = {"document": document}
        elif name in _SPEECHES:
            self._end_row()
            self._speaker = attributes.get("who", "").replace("#", "")
        elif name in ("w", "pc"):
            self._word = attributes | (self._word or {})  # a contraction holds its parts
        elif attributes.get("break") == "no" or "EOL" in attributes.get("ref", ""):
            self._join()
        elif name in _BLOCKS or name in _LINE_ENDS:
            self._add("\n")

    def end(self, name: str) -> None:
        if self._builder:
            self._builder.end(name)
        if self._aside_depth:
            if self._aside_depth == len(self.open):
                self._end_aside()
        elif name in _SPEECHES or name in _TEXTS:
            self._end_row()
            self._speaker = ""
        elif name in ("w", "pc") and self._word is not None and self.open.count("w") < 2:
            self._end_word(self._word, name)
        elif name in _BLOCKS or (name == "seg" and self.open[-2] in _SPEECHES):
            self._add("\n")

    def _end_aside(self) -> None:
        if self._builder:
            self._header.append(part := self._builder.close())
            self._people |= tei_header.people(part)
            self._document["year"] = tei_header.date_of(self._header)
            self._document |= _as_carried(tei_header.title_and_author(self._header))
        self._aside_depth, self._builder, self._length = 0, None, 0

    def characters(self, text: str) -> None:
        self._length += len(text)
        if self._length > limits.LINE_LENGTH:
            limits.check_length(self._length, self.place)
        if self._builder:
            self._builder.data(text)
        elif not self._aside_depth and "speaker" in self.open:
            self._speaker = self._speaker or text.strip(" \n.:")
        elif not self._aside_depth and "text" in self.open:
            self._add(text)

    def _add(self, text: str) -> None:
        if self._is_joining and not (text := text.lstrip()):
            return
        self._is_joining, self._first_line = False, self._first_line or self.line
        if self._word is None:
            self._pieces.append(_Piece(text))
        else:
            self._letters += text

    def _join(self) -> None:
        """The word goes on after this break, whatever white space the markup has."""
        while self._pieces and self._word is None and not self._pieces[-1].text.strip():
            self._pieces.pop()
        if self._word is not None:
            self._letters = self._letters.rstrip() + SOFT_HYPHEN
        elif self._pieces:
            last = self._pieces.pop()
            self._pieces.append(last._replace(text=last.text.rstrip() + SOFT_HYPHEN))
        self._is_joining = True

    def _end_word(self, attributes: dict[str, str], name: str) -> None:
        """A space goes before each <w>, since the markup need not have one."""
        tags = [attributes.get(key, "") for key in ("pos", "type", "ana")]
        tags.append(attributes.get("msd", "").partition("|")[0].removeprefix("UPosTag="))
        word = _Piece(self._letters.strip(), attributes.get("lemma", ""), " ".join(tags))
        self._pieces += [_Piece(" " * (name == "w")), word]
        self._word, self._letters = None, ""

    def _end_row(self) -> None:
        pieces, line = self._pieces, self._first_line
        self._pieces, self._first_line, self._length = [], 0, 0
        if not (text := "".join(piece.text for piece in pieces)).strip():
            return
        row = {"file": self.file.name, "line": line, "text": text, **self._document}
        person, date = self._people.get(self._speaker, Person()), row.get("year") or ""
        speaker = self._speaker, person.name, person.sex, person.party_on(date)
        row |= _as_carried(dict(zip(_SPEAKER, speaker, strict=True)))
        self._rows.append(row | _tagged(pieces) if any(piece.lemma for piece in pieces) else row)


def _as_carried(facts: dict[str, str]) -> dict[str, str | None]:
    return {CARRIED + name: value or None for name, value in facts.items()}


def _tagged(pieces: list[_Piece]) -> dict[str, Any]:
    words = [
        _Piece(form, lemma or form, " " + tags.lower().replace("#", ""))
        for text, lemma, tags in pieces
        for form in (["_".join(text.split())] if lemma else text.split())
        if form
    ]
    forms, lemmas, tags = map(list, zip(*words, strict=True))
    return {"text": " ".join(forms), "lemmas": lemmas, "tags": tags}
