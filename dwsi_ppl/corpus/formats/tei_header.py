"""What a TEI header tells: a text's date, title and author, and who its speakers are."""

import re
from collections.abc import Iterator
from typing import NamedTuple
from xml.etree.ElementTree import Element

# The likeliest first. That of the file's own `publicationStmt` is only the digital edition's.
_DATES = (
    ".//creation//date",
    ".//creation//origDate",
    ".//settingDesc//date",
    ".//correspAction[@type='sent']/date",
    ".//event[@type='written']",
    ".//sourceDesc//*[@type='firstEdition']//date",
    ".//event[@type='print']",
    ".//event[@type='premiere']",
    ".//sourceDesc//origDate",
    ".//sourceDesc//date",
    ".//docDate",
    ".//docImprint//date",
)
_OF_PEOPLE = ("author", "editor", "persName")  # whose dates are those of a life


class Person(NamedTuple):
    name: str = ""
    sex: str = ""
    parties: tuple[tuple[str, str, str], ...] = ()  # each with its first and last date

    def party_on(self, date: str) -> str:
        own = (
            name for name, first, last in self.parties if first[: len(date)] <= date <= f"{last}~"
        )
        return next(own, "")


def date_of(header: Element) -> str | None:
    """The earliest of the likeliest kind."""
    lives = {date for tag in _OF_PEOPLE for own in header.iter(tag) for date in own.iter("date")}
    for path in _DATES:
        written = (_date(own) for own in header.iterfind(path) if own not in lives)
        dated = [
            (int(year[0]), own)
            for own in written
            if (year := re.search(r"^-?\d+$|^-\d+|\d{4}", own))
        ]
        if dated:
            return min(dated)[1]
    return None


def _date(element: Element) -> str:
    names = ("when", "when-iso", "value", "from", "notBefore", "to", "notAfter")
    return next(filter(None, map(element.get, names)), "") or text_of(element)


def about(header: Element) -> dict[str, str]:
    return {name: text_of(header.find(f".//titleStmt/{name}")) for name in ("title", "author")}


def people(header: Element) -> Iterator[tuple[str, Person]]:
    for person in header.iter("person"):
        sex = person.find("sex")
        parties = (
            (
                re.sub(r"^#(?:\w+\.)?", "", own.get("ref", "")),
                own.get("from", ""),
                own.get("to", ""),
            )
            for own in person.iter("affiliation")
            if re.search(r"(?i)party|group", own.get("ref", ""))
        )
        yield (
            person.get("xml:id", ""),
            Person(
                text_of(person.find("persName")),
                person.get("sex", "") if sex is None else sex.get("value") or text_of(sex),
                tuple(parties),
            ),
        )


def text_of(element: Element | None) -> str:
    return "" if element is None else " ".join(" ".join(element.itertext()).split())
