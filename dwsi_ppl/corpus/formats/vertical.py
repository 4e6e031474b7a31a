"""Vertical text: CWB's, Sketch Engine's, Korp's and ParlaMint's, and COHA's wlp files."""

import html
import re
from collections.abc import Iterator, Mapping
from itertools import zip_longest
from typing import NamedTuple

import polars as pl

from dwsi_ppl.corpus.columns import CARRIED, MOST_CARRIED, Columns
from dwsi_ppl.corpus.formats import tagged
from dwsi_ppl.corpus.formats.tagged import CELLS, IS_BLANK, LINE, Facts, cell
from dwsi_ppl.corpus.streams import File
from dwsi_ppl.errors import InputError

_DOCUMENTS = ("doc", "text", "article", "file", "speech", "u")
_STRUCTURES = f"corpus|{'|'.join(_DOCUMENTS)}|div|chapter|p|paragraph|s|sentence"
_MARKUP = r"^<[^\t]*>\s*$|^@@\d+\s*$"
_ELEMENT = re.compile(rf"<(/?)({_STRUCTURES})(?=[\s>])(.*?)(/?)>\s*$")
_ATTRIBUTE = re.compile(r"""([\w:.-]+)\s*=\s*(["'])(.*?)\2""")
_DECLARED = re.compile(r"#vrt positional-attributes:(.*?)-->")
_NAMES = {"word": ("word",), "lemma": ("lemma", "baseform"), "tag": ("pos", "upos", "tag", "msd")}
_NONE: Facts = {}


class _TokenColumns(NamedTuple):
    """Columns, counted from 0."""

    word: int
    lemma: int
    tag: int | None


def read_vertical(file: File, columns: Columns) -> Iterator[pl.DataFrame]:
    """The user's --columns say which column is which, or else Korp's header, or else a guess."""
    head = file.head()
    rows = [line.split("\t") for line in head.split("\n") if line and not re.match(_MARKUP, line)]
    sample = list(zip_longest(*rows, fillvalue="")) or [()]
    layout = (_declared(head) or _guessed(sample))._replace(**_numbers(columns.mapping))
    listed = ",".join(f"{role}={at + 1}" for role, at in layout._asdict().items() if at is not None)
    columns.account.remarks.append(f"Vertical text is read as with --columns {listed}.")

    lemmas, lemma = sample[min(layout.lemma, len(sample) - 1)], _unescaped(cell(layout.lemma))
    lemma = lemma.str.replace(r"^\|([^|]*)(?:\|.*)?$", "${1}")  # the first of Korp's set
    if 2 * sum(bool(re.search(r".-[a-z]$", text)) for text in lemmas) > len(lemmas):
        lemma = lemma.str.replace(r"(.)-[a-z]$", "${1}")  # as in `bank-n`
    width = max(at or 0 for at in layout) + 1
    is_markup, is_short = LINE.str.contains(_MARKUP), CELLS.list.len() < width
    is_token = ~(is_markup | IS_BLANK)
    is_structure = is_markup & LINE.str.contains(rf"^</?(?:{_STRUCTURES})[\s>/]")
    return tagged.sentences(
        file,
        _OpenElements(file).after,
        is_token=is_token
        & ~is_short
        & ~LINE.str.contains(r"^(?:<[pP]>|@|@@\d+)\t"),  # COHA's marks
        is_markup=is_structure,
        is_break=IS_BLANK | is_structure,
        cause=pl.when(is_token & is_short).then(pl.lit(f"fewer than {width} tab-separated fields")),
        form=_unescaped(cell(layout.word)),
        lemma=lemma,
        tags=pl.lit("") if layout.tag is None else cell(layout.tag),
    )


def _unescaped(text: pl.Expr) -> pl.Expr:
    def unescape(cells: pl.Series) -> pl.Series:
        escaped = cells.filter(cells.str.contains("&.+;")).unique()
        return cells.replace(escaped, list(map(html.unescape, escaped))) if len(escaped) else cells

    return text.map_batches(unescape, pl.String, is_elementwise=True)


def _numbers(given: Mapping[str, str]) -> dict[str, int]:
    numbers = {role: number for role, number in given.items() if role in _NAMES}
    if not all(re.fullmatch(r"[1-9]\d?", number) for number in numbers.values()):
        raise InputError("for vertical text, --columns takes numbers, such as word=1,lemma=3,tag=2")
    return {role: int(number) - 1 for role, number in numbers.items()}


def _declared(head: str) -> _TokenColumns | None:
    """The columns that Korp's header names, if there is such a header."""
    found = _DECLARED.search(head)
    names = [name.rstrip("/") for name in found[1].split()] if found else []
    word, lemma, tag = (
        next((names.index(name) for name in usual if name in names), None)
        for usual in _NAMES.values()
    )
    return None if word is None else _TokenColumns(word, word if lemma is None else lemma, tag)


def _guessed(columns: list[tuple[str, ...]]) -> _TokenColumns:
    """The words are the first column of letters. Of the columns that begin as the words do, the
    lemmas are the one that equals them least often. The tags are the first other column."""
    worded = [
        at
        for at, cells in enumerate(columns)
        if 2 * sum(bool(re.search(r"[^\W\d_]", text)) for text in cells) >= len(cells)
    ]
    word, *others = worded or [0]

    def count(at: int, letters: int | None) -> int:
        pairs = zip(columns[word], columns[at], strict=True)
        return sum(a[:letters].lower() == b.lstrip("|")[:letters].lower() for a, b in pairs)

    alike = [at for at in others if 2 * count(at, 2) > len(columns[word])]
    if others[1:] and not alike:
        alike = [max(others, key=lambda at: count(at, 2))]
    lemma = max(alike, key=lambda at: (-count(at, None), at), default=word)
    return _TokenColumns(word, lemma, next((at for at in others if at not in alike), None))


class _OpenElements:
    """An element's attributes hold until it ends, and the innermost date counts."""

    def __init__(self, file: File) -> None:
        self._file = file
        self._open: list[tuple[str, Facts]] = []

    def after(self, number: int, line: str) -> Facts | None:
        if not (element := _ELEMENT.match(line)) or element[4]:
            return None
        closes, name, inside, _ = element.groups()
        names, before = [element for element, _ in self._open], self._facts
        if name in names and (closes or name != "div"):  # An end tag may be missing.
            del self._open[len(names) - 1 - names[::-1].index(name) :]
        if not closes:
            new = self._stated(name, inside, number) if inside or name in _DOCUMENTS else {}
            self._open.append((name, self._facts | new if new else self._facts))
        return None if self._facts is before else self._facts

    @property
    def _facts(self) -> Facts:
        return self._open[-1][1] if self._open else _NONE

    def _stated(self, name: str, inside: str, number: int) -> Facts:
        attributes = {key: html.unescape(value) for key, _, value in _ATTRIBUTE.findall(inside)}
        facts = tagged.dates_among(attributes)
        if name in _DOCUMENTS:
            facts["document"] = attributes.pop("id", None) or f"{self._file.name}:{number}"
            others = [key for key in attributes if key not in ("year", "date")][:MOST_CARRIED]
            facts |= {CARRIED + key: attributes[key] for key in others}
        return facts
