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
_YEAR = re.compile(r"^-?\d+$|^-\d+|\d{4}")


class Person(NamedTuple):
    name: str = ""
    sex: str = ""
    parties: tuple[tuple[str, str, str], ...] = ()  # each with its first and last date

    def party_on(self, date: str) -> str:
        for name, first, last in self.parties:
            if first[: len(date)] <= date <= f"{last}~":  # "~" sorts after any date.
                return name
        return ""


def date_of(header: Element) -> str | None:
    """The earliest date under the first of `_DATES` that has any."""
    lives = {date for tag in _OF_PEOPLE for date in header.iterfind(f".//{tag}//date")}
    for path in _DATES:
        written = (_date(element) for element in header.iterfind(path) if element not in lives)
        if dated := [(int(year[0]), date) for date in written if (year := _YEAR.search(date))]:
            return min(dated)[1]
    return None


def _date(element: Element) -> str:
    names = ("when", "when-iso", "value", "from", "notBefore", "to", "notAfter")
    return next(filter(None, map(element.get, names)), "") or text_of(element)


def title_and_author(header: Element) -> dict[str, str]:
    return {name: text_of(header.find(f".//titleStmt/{name}")) for name in ("title", "author")}


def people(header: Element) -> Iterator[tuple[str, Person]]:
    """Each person with the id by which speeches refer to them."""
    for person in header.iter("person"):
        name, stated = text_of(person.find("persName")), person.find("sex")
        sex = person.get("sex", "") if stated is None else stated.get("value") or text_of(stated)
        yield person.get("xml:id", ""), Person(name, sex, tuple(_parties(person)))


def _parties(person: Element) -> Iterator[tuple[str, str, str]]:
    for affiliation in person.iter("affiliation"):
        if re.search(r"(?i)party|group", reference := affiliation.get("ref", "")):
            name = re.sub(r"^#(?:\w+\.)?", "", reference)
            yield name, affiliation.get("from", ""), affiliation.get("to", "")


def text_of(element: Element | None) -> str:
    return "" if element is None else " ".join(" ".join(element.itertext()).split())
