"""When a TEI text was written: by its header, or by the dateline of a letter or entry within it."""

import re
from collections.abc import Iterable
from typing import NamedTuple
from xml.etree.ElementTree import Element

from dwsi_ppl.corpus.formats.tei_header import text_of


class Dating(NamedTuple):
    date: str | None = None
    source: str = ""  # as the user is told of it
    is_of_print: bool = True  # A dateline overrules such a date.


# The likeliest first. That of the file's own `publicationStmt` is only the digital edition's.
_OF_WRITING = {
    ".//creation//date": "creation",
    ".//creation//origDate": "creation",
    ".//settingDesc//date": "setting",
    ".//correspAction[@type='sent']/date": "sending",
    ".//event[@type='written']": "creation",
}
_OF_PRINT = {
    ".//sourceDesc//*[@type='firstEdition']//date": "first edition",
    ".//event[@type='print']": "first edition",
    ".//event[@type='premiere']": "premiere",
    ".//sourceDesc//origDate": "source",
    ".//sourceDesc//date": "source",
    ".//docDate": "title page",
    ".//docImprint//date": "title page",
}
# A date within one of these is that of a life, or of what the text is about.
_OF_OTHER_THINGS = "author editor respStmt name persName person org title titlePart note"
_OF_A_COPY = re.compile(r"(?i)access|download|retriev|digiti|scan|updat|birth|death")
_VALUES = ("when", "when-iso", "value", "from", "notBefore", "to", "notAfter")
# It ends the line, since a number before it may be that of a house.
_WRITTEN_DATE = re.compile(
    r"(?<![\w-])((?:\d\d?\w*\.? ?)?(?:\w+\.? ?)?(?:\d\d?\w*,? )?\d{4}(?:-\d\d){0,2})\W*$"
)
_YEAR = re.compile(r"^-?\d+$|^-\d+|\d{4}")


def of_header(header: Element) -> Dating:
    """The earliest date under the first path that has any."""
    others = {e for tag in _OF_OTHER_THINGS.split() for e in header.iterfind(f".//{tag}//date")}
    others |= {e for e in header.iter("date") if _OF_A_COPY.search(e.get("type", ""))}
    for path, kind in (_OF_WRITING | _OF_PRINT).items():
        if date := _earliest(_value(e) for e in header.iterfind(path) if e not in others):
            return Dating(date, f"the TEI {kind}", path in _OF_PRINT)
    return Dating()


def of_dateline(attributes: dict[str, str], text: str) -> str | None:
    """The date of one element in a letter or entry. A span of years is none."""
    stated = [attributes[name] for name in _VALUES if name in attributes]
    if "from" in attributes and len({value[:4] for value in stated}) > 1:
        return None
    if stated:
        return stated[0] if re.match(r"\d{4}", stated[0]) else None
    found = _WRITTEN_DATE.search(" ".join(text.split())[-100:])
    return found and found[1]


def _earliest(dates: Iterable[str]) -> str | None:
    dated = [(int(year[0]), date) for date in dates if (year := _YEAR.search(date))]
    return min(dated)[1] if dated else None


def _value(element: Element) -> str:
    return next(filter(None, map(element.get, _VALUES)), "") or text_of(element)
