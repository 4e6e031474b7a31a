"""Any corpus as whole texts, and the uses of acronyms in them."""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

import polars as pl

from dwsi_ppl.acronyms.definitions import Definition, singular
from dwsi_ppl.corpus import carried
from dwsi_ppl.corpus.gather import Inputs, check_bad_rows, open_inputs
from dwsi_ppl.corpus.intake import Intake, holds_uses
from dwsi_ppl.corpus.options import ReadOptions
from dwsi_ppl.corpus.schema import BAD_ROWS
from dwsi_ppl.features.normal_form import on_one_line

WINDOW = 350  # characters on each side of a use
_SHAPE = r"[A-Z][A-Z0-9][A-Za-z0-9]*"  # of most acronyms, which is quick to look for


class Use(NamedTuple):
    acronym: str
    start: int
    left: str
    word: str
    right: str
    long_form: str | None  # by the latest definition before it, or else by the first


def read_texts(inputs: Inputs, intake: Intake) -> Iterator[pl.DataFrame]:
    """Batches of `document`, `year`, `date`, `text` and carried columns. A use counts as a text."""
    count = 0
    for texts in map(intake.texts, open_inputs(inputs, intake.options, intake.account)[1]):
        if texts.is_empty():
            continue
        numbers = pl.int_range(1, pl.len() + 1).add(count).cast(pl.String)
        count += len(texts)
        yield (
            texts.with_columns(
                *carried.clipped(texts), document=pl.coalesce("document", "id", numbers)
            )
            .group_by("document", "year", "date", *carried.names(texts), maintain_order=True)
            .agg(pl.col("text").str.join(" "))
            .with_columns(on_one_line(pl.col("text")))
        )
    check_bad_rows(pl.concat([*intake.bad, intake.audit.strays()]), intake.options)


def holds_documents(inputs: Inputs, options: ReadOptions) -> bool:
    intake = Intake(options)
    batches = open_inputs(inputs, options, intake.account)[1]
    sound = (own for own in batches if own.schema != BAD_ROWS)
    return not holds_uses(next(sound, pl.DataFrame()))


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
