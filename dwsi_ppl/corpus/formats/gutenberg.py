"""Removing the header and licence that Project Gutenberg puts around a book."""

import re

import polars as pl

_OF_GUTENBERG = r" OF (?:THE|THIS) PROJECT GUTENBERG[^*]{0,300}\*+"
_START = re.compile(rf"(?i)\*+ ?START{_OF_GUTENBERG}|\*END\*? ?THE SMALL PRINT![^\n]*")
_END = re.compile(rf"(?im)\*+ ?END{_OF_GUTENBERG}|^ *End of (?:the |this )?Project Gutenberg")
_NUMBER = re.compile(r"(?i)\[e(?:book|text) #(\d+)\]|PROJECT GUTENBERG EBOOK (\d+) \*")


def book_number(text: str) -> str | None:
    found = _NUMBER.search(text[:5000])
    return found and (found[1] or found[2])


def without_licence(texts: pl.Series) -> pl.Series:
    """Spaces replace the header, so that offsets still count from the start of the file."""
    rows = texts.str.contains("Project Gutenberg|PROJECT GUTENBERG").arg_true()
    return texts.clone().scatter(rows, list(map(_book, texts[rows]))) if len(rows) else texts


def _book(text: str) -> str:
    first = start.end() if (start := _START.search(text)) else 0
    last = end.start() if (end := _END.search(text, first)) else len(text)
    return " " * first + text[first:last]
