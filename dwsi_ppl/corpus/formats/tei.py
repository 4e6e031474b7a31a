"""TEI XML: the text of each body. A row is a speech, a dated letter, or the text between."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element, TreeBuilder

import polars as pl

from dwsi_ppl.corpus import carried, limits
from dwsi_ppl.corpus.account import Account
from dwsi_ppl.corpus.columns import CARRIED
from dwsi_ppl.corpus.formats import tei_dates, tei_header
from dwsi_ppl.corpus.formats.records import Row, batches
from dwsi_ppl.corpus.formats.tei_divisions import Division, Divisions, is_division
from dwsi_ppl.corpus.formats.tei_header import Person, Register
from dwsi_ppl.corpus.formats.xml_events import XmlParser, root_of
from dwsi_ppl.corpus.streams import File
from dwsi_ppl.errors import InputError
from dwsi_ppl.features.normal_form import SOFT_HYPHEN

_TEXTS = ("TEI", "TEI.2")
_LISTS = ("teiCorpus", "teiCorpus.2", "listPerson", "listOrg", "taxonomy")  # may hold no text
ROOTS = (*_TEXTS, *_LISTS)

_HEADERS = {"teiHeader", "standOff", "front", "listPerson", "listOrg"}  # read for their facts alone
_BETWEEN_WORDS = {"note", "stage", "index", "gap", "figDesc", "formula"}
_BETWEEN_WORDS |= {"incident", "kinesic", "vocal"}
_LEFT_OUT = {"back", "facsimile", "sourceDoc", "taxonomy", "castList", "linkGrp", *_BETWEEN_WORDS}
_LEFT_OUT |= {"fw", "del", "desc", "metamark", "wit", "witDetail"}
_ALTERNATIVES = ("choice", "app", "rdgGrp")  # Only one child of these is read: the first,
_UNCORRECTED = {"sic", "abbr", "orig"}  # but never one of these.
_SPEECHES = {"u", "sp"}
_BLOCKS = {"p", "l", "lg", "ab", "head", "item", "cell", "div", "s", "opener", "closer", "label"}
_BLOCKS |= {"salute", "signed", "dateline", "trailer", "byline", "epigraph", "body"}
_BLOCKS |= {"addrLine", "postscript", "def", "sense", "entry", "space"}
_LINE_ENDS = {"lb", "pb", "cb"}
_SPEAKER = ("speaker", "speaker_name", "speaker_sex", "speaker_party")
_CARRIED = ("title", "author", *_SPEAKER)
_WORDS = pl.List(pl.String)


class _Piece(NamedTuple):
    text: str
    lemma: str = ""
    tags: str = ""


class _Stretch(NamedTuple):
    """Text of one speech and one division. Its date is known once the whole text is read."""

    speech: int
    speaker: str
    division: Division
    line: int
    pieces: list[_Piece]


def read_tei(files: Sequence[File], account: Account) -> Iterator[tuple[File, pl.DataFrame]]:
    """A corpus may list its people in a file of their own, so such files come first."""
    register = Register()
    names = ["document", "year", "text", "cause", *(CARRIED + name for name in _CARRIED)]
    for file in sorted(files, key=lambda file: root_of(file) not in _LISTS):
        parser = _TeiParser(file, register, account)
        for is_tagged, rows in groupby(parser.rows(), lambda row: "tags" in row):
            lists = {"lemmas": _WORDS, "tags": _WORDS} if is_tagged else {}
            for batch in batches(rows, names, **lists):
                empty = [name for name in carried.names(batch) if not batch[name].count()]
                yield file, batch.drop(empty)


class _TeiParser(XmlParser):
    def __init__(self, file: File, register: Register, account: Account) -> None:
        super().__init__(file)
        self._register, self._account = register, account
        self._rows, self._stretches = list[Row](), list[_Stretch]()
        self._texts = self._speeches = 0
        self._divisions, self._dating = Divisions(), tei_dates.Dating()
        self._chosen: set[int] = set()  # the depths of open alternatives that have had their child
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
            self._add(" " * (name in _BETWEEN_WORDS and self._word is None))
            self._aside_depth = len(self.open)
            self._builder = TreeBuilder() if name in _HEADERS else None
        if self._builder:
            self._builder.start(name, attributes)
        elif not self._aside_depth:
            self._start_in_text(name, attributes)

    def _is_left_out(self, name: str) -> bool:
        if name in _LEFT_OUT or (depth := len(self.open) - 1) in self._chosen:
            return True
        if not depth or self.open[-2] not in _ALTERNATIVES:
            return False
        if name not in _UNCORRECTED:
            self._chosen.add(depth)
        return name in _UNCORRECTED

    def _start_in_text(self, name: str, attributes: dict[str, str]) -> None:
        if is_division(name):
            self._end_stretch()
        self._divisions.start(self.open, attributes)
        if name in _TEXTS:
            self._texts, self._header = self._texts + 1, Element("header")
            document = f"{self.file.name}:{self._texts}" if self.open[1:] else self.file.name
            self._document, self._dating = {"document": document}, tei_dates.Dating()
        elif name in _SPEECHES:
            self._end_speech()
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
        else:
            self._end_in_text(name)

    def _end_in_text(self, name: str) -> None:
        self._chosen.discard(len(self.open))
        if name in _SPEECHES or name in _TEXTS:
            self._end_speech()
        elif name in ("w", "pc") and self._word is not None and self.open.count("w") < 2:
            self._end_word(self._word, name)
        elif name in _BLOCKS or (name == "seg" and self.open[-2] in _SPEECHES):
            self._add("\n")
        if is_division(name):
            self._end_stretch()
        self._divisions.end(self.open)
        if name in _TEXTS:
            self._end_text()

    def _end_aside(self) -> None:
        if self._builder:
            self._register.add(part := self._builder.close())
            if "group" in self.open:  # This is the title page of a text within the edition.
                inner = self._divisions.current
                inner.date, inner.source, _ = tei_dates.of_header(part)
            else:
                self._header.append(part)
                self._dating = tei_dates.of_header(self._header)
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
        elif not self._aside_depth and "text" in self.open and self.open[-1] not in _ALTERNATIVES:
            self._divisions.characters(self.open, text)
            self._add(text)

    def _add(self, text: str) -> None:
        if not (text := text.lstrip() if self._is_joining else text):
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

    def _end_speech(self) -> None:
        self._end_stretch()
        self._speeches, self._speaker, self._length = self._speeches + 1, "", 0

    def _end_stretch(self) -> None:
        pieces, line = self._pieces, self._first_line
        if not any(piece.lemma for piece in pieces):
            pieces = [_Piece("".join(piece.text for piece in pieces))]
        division = self._divisions.current
        self._stretches.append(_Stretch(self._speeches, self._speaker, division, line, pieces))
        self._pieces, self._first_line = [], 0

    def _end_text(self) -> None:
        """Stretches of one speech and one date make a row."""

        def dated_by(stretch: _Stretch) -> Division | None:
            division = stretch.division.dated
            is_whole_text = division and division.parent and not division.parent.parent
            return None if is_whole_text and not self._dating.is_of_print else division

        for (_, division), alike in groupby(self._stretches, lambda s: (s.speech, dated_by(s))):
            if row := self._row(list(alike), division):
                self._rows.append(row)
        self._stretches = []

    def _row(self, stretches: list[_Stretch], division: Division | None) -> Row | None:
        pieces = [piece for stretch in stretches for piece in stretch.pieces]
        if not (text := "".join(piece.text for piece in pieces)).strip():
            return None
        dating, line = division or self._dating, next(s.line for s in stretches if s.line)
        row = {"file": self.file.name, "line": line, "text": text, "year": dating.date}
        row |= self._document
        if division:
            row["document"] = f"{row['document']}#{division.number}"
        if dating.date and dating.source not in self._account.date_sources:
            self._account.date_sources.append(dating.source)
        person = self._register.people.get(key := stretches[-1].speaker, Person())
        speaker = key, person.name, person.sex, self._register.party(person, dating.date or "")
        row |= _as_carried(dict(zip(_SPEAKER, speaker, strict=True)))
        return row | _tagged(pieces) if any(piece.lemma for piece in pieces) else row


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
