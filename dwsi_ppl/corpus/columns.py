"""Which column of a user's table plays which part."""

import re
import unicodedata
import warnings
from collections.abc import Mapping, Sequence

import polars as pl

from dwsi_ppl.errors import DwsiWarning, InputError

# The usual names of each column, the likeliest first, without case, spaces or punctuation.
NAMES = {
    "id": "id identifier useid usageid instanceid sentenceid sentid uid",
    "target": "target targetword lemma headword term acronym",
    "year": "year publicationyear pubyear yr date publicationdate pubdate published datetime "
    "timestamp createdat created decade time period jahr année año anno datum fecha",
    "sense": "sense goldsense senseid senselabel gold goldlabel label cluster meaning",
    "document": "document documentid docid doc pmid file filename path",
    "left": "left leftcontext contextleft before",
    "word": "word form wordform token node kwic keyword hit match",
    "right": "right rightcontext contextright after",
    "text": "text context sentence fulltext content contents body snippet passage paragraph "
    "abstract usage example quotation tokens",
    "source": "source",
    "start": "start indexestargettoken",
    "end": "end",
}
HEADER_SEARCH = 50  # rows that may stand above a header
Layout = dict[str, int]  # our name for a column, and its position


def plain(name: str) -> str:
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFC", name).casefold())


def recognise(header: Sequence[str], mapping: Mapping[str, str]) -> Layout:
    """The user's mapping first, then the usual names."""
    names = [plain(name) for name in header]
    layout = {role: names.index(plain(n)) for role, n in mapping.items() if plain(n) in names}
    mapped = {plain(name) for name in mapping.values()}
    for role, usual in NAMES.items():
        found = [name for name in usual.split() if name in names and name not in mapped]
        if found and role not in mapping:
            layout[role] = names.index(found[0])
    return layout


def has_text(layout: Layout) -> bool:
    return "text" in layout or {"left", "right"} <= layout.keys()


class Columns:
    """Finds the columns of a table of uses or documents, or says which one is missing."""

    def __init__(self, mapping: Mapping[str, str]) -> None:
        self.mapping = mapping

    def find_header(self, rows: Sequence[Sequence[str]]) -> int:
        """The row that names most columns, or failing that the first of the widest."""
        known = [len(recognise(row, self.mapping)) for row in rows]
        scores = known if max(known) else [sum(map(bool, row)) for row in rows]
        return scores.index(max(scores))

    def layout(self, header: Sequence[str], place: str) -> Layout:
        layout = recognise(header, self.mapping)
        found = ", ".join(repr(name[:30]) for name in header[:20])
        for role, name in self.mapping.items():
            if role not in layout:
                raise InputError(f"{place}: no column {name!r} for {role}. It has {found}")
        names = [plain(name) for name in header]
        for position in layout.values():
            if names.count(names[position]) > 1:
                raise InputError(f"{place}: two columns are called {header[position]!r}")
        if missing := self.missing(layout):
            raise InputError(
                f"{place}: no {missing!r} column among {found}. {self.needs}. "
                f"If it has another name, add --columns {missing}=NAME"
            )
        unused = [name for i, name in enumerate(header) if name and i not in layout.values()]
        if "year" not in layout and unused:
            warnings.warn(
                f"{place}: no year column, so it is read as undated. If one of "
                f"{', '.join(unused[:20])} holds dates, add --columns year=NAME",
                DwsiWarning,
                stacklevel=2,
            )
        return layout

    needs = "A table needs text, or left and right"

    def missing(self, layout: Layout) -> str | None:
        if has_text(layout):
            return None
        return "right" if "left" in layout else "left" if "right" in layout else "text"


def as_text(column: pl.Series, place: str) -> pl.Series:
    """A typed column as it would be typed: 7.0 is "7", and a list of words is a sentence."""
    if column.dtype.is_float():
        return column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    try:
        if column.dtype == pl.List:
            return column.cast(pl.List(pl.String)).list.join(" ")
        return column.cast(pl.String)
    except pl.exceptions.PolarsError as error:
        raise InputError(f"{place}: {column.name!r} holds {column.dtype}, not text") from error
