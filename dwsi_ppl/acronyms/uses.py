"""The uses of acronyms in whole texts. Worker processes import this file, so it stays light."""

import re
from bisect import bisect_right
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import polars as pl

from dwsi_ppl.acronyms.definitions import Definition, definitions, singular

Entries = dict[str, dict[str, str]]  # by acronym, the expansion that each long form is joined to

WINDOW = 350  # the characters that are kept on each side of a use
_USUAL_SHAPE = r"[A-Z][A-Z0-9][A-Za-z0-9]*"  # Most acronyms have it, and it is quick to look for.


class AcronymUse(NamedTuple):
    acronym: str
    start: int  # in the original text
    left: str
    word: str
    right: str
    long_form: str | None  # by the latest definition before it, or else by the first


def definitions_in_file(path: Path) -> list[list[Definition]]:
    """The definitions of each text. The file is a batch of texts, in Arrow's format."""
    return [list(definitions(text)) for text in pl.read_ipc(path.read_bytes())["text"].to_list()]


def uses_in_file(entries: Entries, batch: tuple[Path, list[list[Definition]]]) -> pl.DataFrame:
    path, defined = batch
    table = pl.read_ipc(path.read_bytes())
    acronyms = candidates(table["text"], entries)
    rows = [
        (row, acronym, long_form and entries[acronym][long_form], left.strip(), word, right.strip())
        for row, text in enumerate(table["text"].to_list())
        for acronym, _, left, word, right, long_form in uses_in(text, acronyms[row], defined[row])
    ]
    names = dict.fromkeys(["target", "sense", "left", "word", "right"], pl.String)
    uses = pl.DataFrame([*zip(*rows, strict=True)], {"row": pl.UInt32, **names}, orient="col")
    return uses.hstack(table.drop("text")[uses["row"]])


def candidates(texts: pl.Series, acronyms: Collection[str]) -> list[list[str]]:
    """For each text, the acronyms that it may hold. Case counts, and a plural s is allowed."""
    usual = [acronym for acronym in acronyms if re.fullmatch(_USUAL_SHAPE, acronym)]
    word, known = pl.element(), pl.Series(usual, dtype=pl.String).implode()
    forms = [pl.when(form.is_in(known)).then(form) for form in (word, word.str.strip_suffix("s"))]
    found = [pl.col("text").str.extract_all(_USUAL_SHAPE).list.eval(pl.coalesce(forms))]
    if others := sorted({*acronyms} - {*usual}):
        found.append(pl.col("text").str.extract_many(others, overlapping=True))
    listed = pl.concat_list(found).list.drop_nulls().list.unique()
    return texts.rename("text").to_frame().select(listed).to_series().to_list()


def uses_in(text: str, acronyms: Iterable[str], defined: list[Definition]) -> list[AcronymUse]:
    """The uses in the order of the text. No context shows a definition of its use's acronym."""
    uses: list[AcronymUse] = []
    for acronym in acronyms:
        uses += _uses_of(acronym, text, [d for d in defined if singular(d.word) == acronym])
    # MT and MT-Pref may start at one place, and their order must not be left to chance.
    return sorted(uses, key=lambda use: (use.start, use.acronym))


def _uses_of(acronym: str, text: str, defined: list[Definition]) -> Iterator[AcronymUse]:
    # `struck` is the text with the bare acronym in place of each definition, which ends at `ends`.
    struck, ends, copied = "", [], 0
    for definition in defined:
        struck += text[copied : definition.start] + definition.word
        ends.append(len(struck))
        copied = definition.end
    struck += text[copied:]

    at = -1
    while (at := struck.find(acronym, at + 1)) >= 0:
        end = at + len(acronym)
        end += struck[end : end + 1] == "s"
        if _is_in_word(struck[at - 1 : at]) or _is_in_word(struck[end : end + 1]):
            continue
        start, long_form = at, defined[0].long_form if defined else None
        if passed := bisect_right(ends, end):
            latest, latest_end = defined[passed - 1], ends[passed - 1]
            start, long_form = at + latest.end - latest_end, latest.long_form
            if end == latest_end:  # The use is the definition itself.
                start = text.rindex(latest.word, latest.start, latest.end)
        left, right = struck[max(at - WINDOW, 0) : at], struck[end : end + WINDOW]
        left = left.partition(" ")[2] if at > WINDOW else left  # Drop a word that was cut.
        right = right.rpartition(" ")[0] if len(right) == WINDOW else right
        yield AcronymUse(acronym, start, left, struck[at:end], right, long_form)


def _is_in_word(character: str) -> bool:
    return character.isalnum() or character == "_"
