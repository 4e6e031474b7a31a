"""The uses of acronyms in whole texts. Worker processes import this, so it stays light."""

import re
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

import polars as pl

from dwsi_ppl.acronyms.definitions import Definition, definitions, singular

Defined = list[list[Definition]]  # by text
Entries = dict[str, dict[str, str]]  # by acronym, each long form's expansion

WINDOW = 350  # characters on each side of a use
_SHAPE = r"[A-Z][A-Z0-9][A-Za-z0-9]*"  # of most acronyms, which is quick to look for


class Use(NamedTuple):
    acronym: str
    start: int
    left: str
    word: str
    right: str
    long_form: str | None  # by the latest definition before it, or else by the first


def definitions_in_file(path: Path) -> Defined:
    """The file is a batch of texts, in Arrow's format."""
    return [list(definitions(text)) for text in pl.read_ipc(path.read_bytes())["text"].to_list()]


def uses_in_file(entries: Entries, part: tuple[Path, Defined]) -> pl.DataFrame:
    texts = pl.read_ipc(part[0].read_bytes())
    found = zip(texts["text"].to_list(), occurrences(texts["text"], entries), part[1], strict=True)
    rows = [
        (number, word, form and entries[word][form], left.strip(), written, right.strip())
        for number, own in enumerate(found)
        for word, _, left, written, right, form in uses_in(*own)
    ]
    names = dict.fromkeys(["target", "sense", "left", "word", "right"], pl.String)
    uses = pl.DataFrame([*zip(*rows, strict=True)], {"number": pl.UInt32, **names}, orient="col")
    return uses.hstack(texts.drop("text")[uses["number"]])


def occurrences(texts: pl.Series, acronyms: Collection[str]) -> list[list[str]]:
    """For each text, the acronyms that it may hold. Case counts, and a plural s is allowed."""
    plain = [own for own in acronyms if re.fullmatch(_SHAPE, own)]
    word, known = pl.element(), pl.Series(plain, dtype=pl.String).implode()
    forms = [pl.when(own.is_in(known)).then(own) for own in (word, word.str.strip_suffix("s"))]
    found = [pl.col("text").str.extract_all(_SHAPE).list.eval(pl.coalesce(forms))]
    if others := sorted({*acronyms} - {*plain}):
        found.append(pl.col("text").str.extract_many(others, overlapping=True))
    listed = pl.concat_list(found).list.drop_nulls().list.unique()
    return texts.rename("text").to_frame().select(listed).to_series().to_list()


def uses_in(text: str, acronyms: list[str], defined: list[Definition]) -> list[Use]:
    """In the order of the text. A use's context never shows a definition of its own acronym."""
    uses = [
        use
        for acronym in acronyms
        for use in _uses_of(
            acronym, text, [own for own in defined if singular(own.word) == acronym]
        )
    ]
    return sorted(uses, key=lambda use: use.start)


def _uses_of(acronym: str, text: str, defined: list[Definition]) -> Iterator[Use]:
    struck, ends, last = "", [], 0  # where each definition ends in the struck text, and its shift
    for own in defined:
        struck += text[last : max(own.start, last)] + own.word
        last = own.end
        ends.append((len(struck), text.rindex(own.word, own.start, last), last, own))
    struck += text[last:]
    at, long_form, shift = -1, defined[0].long_form if defined else None, 0
    while (at := struck.find(acronym, at + 1)) >= 0:
        end = at + len(acronym)
        end += struck[end : end + 1] == "s"
        if _is_wordlike(struck[at - 1 : at]) or _is_wordlike(struck[end : end + 1]):
            continue
        start = None
        while ends and ends[0][0] <= end:
            struck_end, word_start, own_end, own = ends.pop(0)
            long_form, shift = own.long_form, own_end - struck_end
            start = word_start if struck_end == end else None
        left, right = struck[max(at - WINDOW, 0) : at], struck[end : end + WINDOW]
        left = left.partition(" ")[2] if at > WINDOW else left
        right = right.rpartition(" ")[0] if len(right) == WINDOW else right
        yield Use(
            acronym, at + shift if start is None else start, left, struck[at:end], right, long_form
        )


def _is_wordlike(character: str) -> bool:
    return character.isalnum() or character == "_"
