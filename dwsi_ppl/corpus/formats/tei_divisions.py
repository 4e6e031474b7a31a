"""Following the divisions of a TEI body, to find the letters and entries that have a date."""

import re
from dataclasses import dataclass
from itertools import count

from dwsi_ppl.corpus.formats import tei_dates

_OF_A_STORY = ("chapter", "act", "scene", "canto")  # Their datelines are part of the tale.
_DATED = re.compile(r"(?i)letter|entry|diary|journal|day|month|year|brief")
_OF_OTHERS = {"quote", "q", "cit", "floatingText", "persName", "name", "title"}


def is_division(name: str) -> bool:
    return name == "text" or name.rstrip("1234567") == "div"


def _is_dateline(path: list[str]) -> bool:
    return path[-1] == "docDate" or "dateline" in path or path[-2] in ("opener", "closer")


@dataclass(eq=False)
class Division:
    number: int = 0  # in the order of the file
    kind: str = ""
    parent: "Division | None" = None
    date: str | None = None
    source: str = "the TEI datelines"
    has_dateline: bool = False  # A date in its head or first words gives way to one.
    has_text: bool = False

    @property
    def dated(self) -> "Division | None":
        """Itself or the nearest around it that has a date."""
        return self if self.date else self.parent and self.parent.dated


class Divisions:
    """It is told of each element of the text. A closer dates its letter only at the end."""

    def __init__(self) -> None:
        self.current, self._numbers = Division(), count()
        self._reading: list[tuple[int, dict[str, str], list[str]]] = []  # depth, attributes, text

    def start(self, path: list[str], attributes: dict[str, str]) -> None:
        if is_division(path[-1]):
            self.current = Division(next(self._numbers), attributes.get("type", ""), self.current)
        elif self._gives_a_date(path):
            self._reading.append((len(path), attributes, []))

    def characters(self, path: list[str], text: str) -> None:
        self.current.has_text |= "head" not in path and not text.isspace()
        for *_, pieces in self._reading:
            pieces.append(text)

    def end(self, path: list[str]) -> None:
        if self._reading and self._reading[-1][0] == len(path):
            _, attributes, pieces = self._reading.pop()
            date, division = tei_dates.of_dateline(attributes, "".join(pieces)), self.current
            if date and not division.has_dateline and (_is_dateline(path) or not division.date):
                division.date, division.has_dateline = date, _is_dateline(path)
        elif is_division(path[-1]) and self.current.parent:
            self.current = self.current.parent

    def _gives_a_date(self, path: list[str]) -> bool:
        name = path[-1]
        if name not in ("date", "dateline", "docDate") or not _OF_OTHERS.isdisjoint(path):
            return False
        opens = _DATED.search(self.current.kind) and not self.current.has_text
        return bool(opens or _is_dateline(path)) and not self._is_in_a_story()

    def _is_in_a_story(self) -> bool:
        division: Division | None = self.current
        while division and division.kind.lower() not in _OF_A_STORY:
            division = division.parent
        return division is not None
