"""Quotations for a dictionary entry: whole, typical sentences, each from another document."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import polars as pl
import sentencex

from dwsi_ppl.corpus import carried
from dwsi_ppl.corpus.options import ReadOptions
from dwsi_ppl.corpus.schema import FRAME
from dwsi_ppl.features.normal_form import unbroken
from dwsi_ppl.features.spacing import spaced
from dwsi_ppl.findings.certainty import attestations, typicality
from dwsi_ppl.findings.target import Target
from dwsi_ppl.report import quotes

_SHORTEST, _LONGEST = 40, 240  # A sentence of so many characters suits an entry.
_CONSIDERED = 30  # So many of the most typical uses are searched for such a sentence.
_ENDED = re.compile(r"""[.!?…。！？।؟։።] ?["'”’“»«)\]]*$""")


class Quotation(NamedTuple):
    id: str
    left: str  # The sentence up to the word, with any space before it.
    word: str
    right: str
    date: str
    source: str
    is_whole: bool  # If it is not, an ellipsis shows where it is cut.

    @property
    def text(self) -> str:
        return self.left + self.word + self.right


class Quoter:
    """Chooses one sense's quotations. It never quotes a document twice."""

    def __init__(self, target: Target, sense: int, language: str) -> None:
        self.target, self.language = target, language
        self.clear = attestations(target, sense)
        self._free = self.clear.copy() if self.clear.any() else target.assigned == sense
        self._typicality = typicality(target, sense)

    def typical(self, among: np.ndarray | bool = True) -> Quotation | None:
        """The most typical of these uses that stands in a whole sentence of a good length."""
        uses = np.flatnonzero(self._free & among)
        uses = uses[np.argsort(-self._typicality[uses], kind="stable")[:_CONSIDERED]]
        if not len(uses):
            return None
        found = list(sentences(self.target, uses, self.language))
        faults = [(not each.is_whole, not _reads_well(each.text)) for each in found]
        use = uses[best := faults.index(min(faults))]
        self._free &= self.target.documents != self.target.documents[use]
        self._free &= (self.target.words != self.target.words[use]).any(1)
        return found[best]

    def over_time(self, count: int, within: np.ndarray | bool = True) -> list[Quotation]:
        """One from each of `count` stretches of time, which have equally many of these uses."""
        uses = np.flatnonzero(self._free & within)
        stretches = np.array_split(uses[np.argsort(self.target.times[uses], kind="stable")], count)
        found = (self.typical(np.isin(np.arange(len(self._free)), rows)) for rows in stretches)
        return list(filter(None, found))

    def at(self, time: int) -> Quotation | None:
        return self.typical(self.target.times == time)


def sentences(target: Target, uses: np.ndarray, language: str) -> Iterator[Quotation]:
    """The sentence of each of these `uses`, as far as the run has kept its text."""
    rows = target.uses[uses]
    rows = rows.with_columns(
        unbroken(rows[name].fill_null("")) for name in ("left", "word", "right")
    )
    for row, source in zip(rows.rows(named=True), _sources(rows), strict=True):
        left, right = spaced(row["left"], row["right"])
        word, spans = row["word"] or target.name, []
        for found in sentencex.get_sentence_boundaries(language, left + word + right):
            if found["end_index"] > len(left) and found["start_index"] < len(left + word):
                spans += [found["start_index"], found["end_index"]]
        start, end = min(spans, default=0), max(spans, default=0) - len(left + word)
        begins, left, right = start > 0 or _opens(left + word), left[start:], right[:end].rstrip()
        ends = bool(_ENDED.search(right))
        is_whole = begins and ends and len(left + right) <= 2 * _LONGEST
        if not is_whole:
            left, right = quotes.clipped(left, right)
            left = left if begins or left.startswith("…") else f"… {left}"
            right = right if ends or right.endswith("…") else f"{right} …"
        yield Quotation(
            row["id"], left.lstrip(), word, right, quotes.date_of(row), source, is_whole
        )


def _reads_well(sentence: str) -> bool:
    """A heading in capitals has no stop, and so gets joined to the next sentence."""
    return _SHORTEST <= len(sentence) <= _LONGEST and not "".join(sentence.split()[:2]).isupper()


def _opens(text: str) -> bool:
    """Whether a context that has no earlier sentence begins where its own does."""
    first = next(filter(str.isalpha, text), "")
    return len(text.split()) < ReadOptions.reach and (text.islower() or not first.islower())


def _sources(uses: pl.DataFrame) -> list[str]:
    """The author and the title if the user's columns give them, and else the document or file."""
    columns = [carried.column(uses, name) for name in ("author", "title")]
    given = [column.to_list() for column in columns if column is not None]

    def source(row: dict[str, Any], *cells: str | None) -> str:
        document, file = row["document"], None if row["source"] == FRAME else row["source"]
        if document and document.isdecimal():
            document = ", ".join(filter(None, [file, f"text {document}"]))
        has_title = columns[1] is not None and cells[-1]
        place = None if has_title else document or ", ".join(filter(None, [file, row["id"]]))
        return ", ".join(filter(None, [*cells, place]))

    return [source(*each) for each in zip(uses.rows(named=True), *given, strict=True)]
