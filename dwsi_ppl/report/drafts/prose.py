"""Entries as styled paragraphs, which Markdown, Word and LaTeX all print alike."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from dwsi_ppl.report.entry import Entry, EntrySense
from dwsi_ppl.report.quotations import Quotation

CAVEAT = (
    "This is a draft: a model grouped the uses, and its senses need checking. "
    "Dates hold only for these texts, and those in brackets are 90% intervals."
)
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\ufffe\uffff]")

Style = Literal["title", "headword", "sense", "detail", "subsense", "quotation", "note"]


class Draft(NamedTuple):
    title: str
    language: str
    sources: list[str]
    entries: list[Entry]


class Span(NamedTuple):
    text: str
    emphasis: Literal["", "bold", "italic"] = ""


class Paragraph(NamedTuple):
    style: Style
    spans: list[Span]


def printable(text: str) -> str:
    return _UNPRINTABLE.sub(" ", text)


def paragraphs(draft: Draft) -> Iterator[Paragraph]:
    yield _paragraph("title", draft.title)
    yield _paragraph("note", CAVEAT)
    for entry in draft.entries:
        yield _paragraph("headword", entry.headword)
        yield _paragraph("note", entry.extent)
        for sense in entry.senses:
            yield from _of_sense(sense)
        if entry.not_found:
            yield _paragraph("note", f"Not found in these texts: {'; '.join(entry.not_found)}.")


def _of_sense(sense: EntrySense) -> Iterator[Paragraph]:
    name = re.sub(r"^\d+$", r"Your sense \g<0>", sense.sense.name or "")
    heading = Span(f"{sense.number}. {name}".strip(), "bold")
    credit: list[str | Span] = [" ", Span(f"[{sense.credit}]", "italic")] if sense.credit else []
    yield _paragraph("sense", heading, " — " if sense.sense.name else " ", sense.meaning, *credit)
    yield _paragraph("detail", sense.usage)
    if phrases := sense.sense.phrases:
        yield _paragraph("detail", "Phrases: ", Span("; ".join(phrases), "italic"), ".")
    yield from map(_of_quotation, sense.quotations)
    for finer in sense.subsenses:
        label = Span(f"{sense.number}{finer.letter}.", "bold")
        yield _paragraph("subsense", label, f" {finer.meaning} {finer.usage}")
        if finer.quotation:
            yield _of_quotation(finer.quotation)


def _of_quotation(use: Quotation) -> Paragraph:
    date: list[str | Span] = [Span(use.date, "bold"), " "] if use.date else []
    text = use.left, Span(use.word, "bold"), use.right
    return _paragraph("quotation", *date, *text, " — ", Span(use.source, "italic"))


def _paragraph(style: Style, *parts: str | Span) -> Paragraph:
    spans = (part if isinstance(part, Span) else Span(part) for part in parts)
    return Paragraph(style, [Span(printable(text), emphasis) for text, emphasis in spans if text])
