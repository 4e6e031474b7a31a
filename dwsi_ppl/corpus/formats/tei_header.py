"""What a TEI header tells of a text's title and author, and of its speakers and their parties."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple
from xml.etree.ElementTree import Element

_PARTY = re.compile(r"(?i)party|parliamentaryGroup")  # in the role of an organisation
_PARTY_ID = re.compile(r"(?i)party|group")  # in the id of one that no list describes


class Person(NamedTuple):
    name: str = ""
    sex: str = ""
    affiliations: tuple[tuple[str, str, str], ...] = ()  # each id, with its first and last date


@dataclass
class Register:
    """The people and organisations of a corpus, by the ids with which it refers to them."""

    people: dict[str, Person] = field(default_factory=dict)
    parties: dict[str, str] = field(default_factory=dict)  # Other organisations have "".

    def add(self, header: Element) -> None:
        self.people |= {
            person.get("xml:id", ""): _person(person) for person in header.iter("person")
        }
        for org in header.iter("org"):
            if role := org.get("role"):
                key = org.get("xml:id", "")
                name = text_of(org.find("orgName[@full='abb']")) or text_of(org.find("orgName"))
                self.parties[key] = (name or _without_prefix(key)) if _PARTY.search(role) else ""

    def party(self, person: Person, date: str) -> str:
        for key, first, last in person.affiliations:
            name = self.parties.get(key, _without_prefix(key) if _PARTY_ID.search(key) else "")
            if name and first[: len(date)] <= date <= f"{last}~":  # "~" sorts after any date.
                return name
        return ""


def _person(person: Element) -> Person:
    stated = person.find("sex")
    sex = person.get("sex", "") if stated is None else stated.get("value") or text_of(stated)
    affiliations = tuple(
        (of.get("ref", "").removeprefix("#"), of.get("from", ""), of.get("to", ""))
        for of in person.iter("affiliation")
    )
    return Person(text_of(person.find("persName")), sex, affiliations)


def _without_prefix(key: str) -> str:
    return re.sub(r"^\w+\.", "", key)


def title_and_author(header: Element) -> dict[str, str]:
    return {name: text_of(header.find(f".//titleStmt/{name}")) for name in ("title", "author")}


def text_of(element: Element | None) -> str:
    return "" if element is None else " ".join(" ".join(element.itertext()).split())
