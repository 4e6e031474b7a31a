"""Streaming XML through expat, which fetches no DTD. Entities are refused."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import NoReturn
from xml.parsers import expat

from dwsi_ppl.corpus import limits
from dwsi_ppl.corpus.streams import File, is_encoding
from dwsi_ppl.errors import InputError

_DECLARED = re.compile(rb"""(?i)<(?:\?xml[^>]*encoding|meta[^>]*charset) ?= ?["']?([\w-]+)""")
# Files that declare the first often use the second, which extends it.
_AS_BROWSERS_READ = {"iso-8859-1": "cp1252", "gb2312": "gb18030", "shift_jis": "cp932"}
_AS_BROWSERS_READ |= {"euc-kr": "cp949", "windows-874": "cp874"}


def root_of(file: File) -> str:
    """The name of the file's first element, or "" if its start shows none."""
    start = re.sub(r"(?s)<!--.*?(?:-->|$)", "", as_declared(file).head())
    found = re.search(r"<(?:[\w.-]+:)?([^\W\d][\w.-]*)", start)
    return found[1] if found else ""


def as_declared(file: File) -> File:
    """The file with the encoding that its XML or HTML declares, unless the user named one."""
    declared = _DECLARED.search(next(file.chunks(4096), b""))
    name = declared[1].decode().lower() if declared else "utf-8"
    name = _AS_BROWSERS_READ.get(name, name)
    is_other = is_encoding(name) and not re.match(r"(?i)utf|(?:us-)?ascii", name)
    return replace(file, encoding=name) if is_other and not file.encoding else file


class XmlParser:
    """A reader overrides `start`, `end` and `characters`. Names come without their prefix."""

    def __init__(self, file: File) -> None:
        self.file, self.open = file, list[str]()
        self._expat = expat.ParserCreate()
        self._expat.buffer_text = True
        self._expat.StartElementHandler = self._start
        self._expat.EndElementHandler = self._end
        self._expat.EntityDeclHandler = self._expat.SkippedEntityHandler = self._refuse_entity

    def steps(self) -> Iterator[None]:
        """Parses the file, and pauses after each piece."""
        fed = 0
        try:
            for text in as_declared(self.file).texts():
                self._expat.Parse(text)
                fed += len(text.encode())
                limits.check_length(fed - self._expat.CurrentByteIndex, self.place)
                yield
            self._expat.Parse("", True)
        except expat.ExpatError as error:
            cause = expat.ErrorString(error.code)
            raise InputError(f"{self.file.at(error.lineno)}: not sound XML: {cause}") from error
        yield

    def parse(self) -> None:
        for _ in self.steps():
            pass

    @property
    def line(self) -> int:
        return self._expat.CurrentLineNumber

    @property
    def place(self) -> str:
        return self.file.at(self.line)

    def listen(self, on: bool) -> None:
        """Whether text is passed to `characters`."""
        self._expat.CharacterDataHandler = self.characters if on else None

    def start(self, name: str, attributes: dict[str, str]) -> None:
        """Called when an element starts. It is already the last of `open`."""

    def end(self, name: str) -> None:
        """Called when an element ends. It is still the last of `open`."""

    def characters(self, text: str) -> None:
        """Called with each piece of text, after `listen(True)`."""

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        self.open.append(name := name.rpartition(":")[2])
        if len(self.open) > limits.NESTING:
            limits.check_nesting(len(self.open), self.place)
        self.start(name, attributes)

    def _end(self, _: str) -> None:
        self.end(self.open[-1])
        self.open.pop()

    def _refuse_entity(self, name: str, *_: object) -> NoReturn:
        raise InputError(f"{self.place}: the XML entity {name!r} is not expanded, for safety")
