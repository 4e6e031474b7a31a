"""CoNLL-U, dated by its comments."""

import re
from collections.abc import Iterator

import polars as pl

from dwsi_ppl.corpus.columns import Columns
from dwsi_ppl.corpus.formats.tagged import IS_BLANK, LINE, Facts, cell, dates_among, sentences
from dwsi_ppl.corpus.streams import File

_COMMENT = re.compile(r"#\s*(?:meta::|newdoc[ _]|doc[ _]|sent[ _])?([\w ]+?)\s*[=:]\s*(.*)")
_NEW_DOCUMENT = re.compile(r"#\s*newdoc\s*(?:$|_?id\s*=\s*(.*))")


def read_conllu(file: File, _: Columns) -> Iterator[pl.DataFrame]:
    is_comment = LINE.str.starts_with("#")
    is_row = LINE.str.contains(r"^\d+(?:[-.]\d+)?(?:\t[^\t]*){9}$")
    return sentences(
        file,
        _CommentDates(file).after,
        is_token=is_row & LINE.str.contains(r"^\d+\t"),  # Ids such as 1-2 and 1.1 are no tokens.
        is_markup=IS_BLANK | (is_comment & ~LINE.str.contains(r"^# (?:text|sent_id) =")),
        is_break=IS_BLANK | is_comment,
        cause=pl.when(~(is_row | is_comment | IS_BLANK)).then(
            pl.lit("not CoNLL-U's ten tab-separated fields")
        ),
        form=cell(1),
        lemma=cell(2),
        tags=pl.concat_str(cell(3), cell(4), separator=" "),
    )


class _CommentDates:
    """Follows the comments. A date holds until the next date, or until its document ends.

    A date that comes before all documents serves for every document that has none.
    """

    def __init__(self, file: File) -> None:
        self._file = file
        self._document: str | None = None
        self._comments: dict[str, str] = {}
        self._dates: Facts = {}
        self._file_dates: Facts = {}

    def after(self, number: int, line: str) -> Facts | None:
        if not line.strip():
            self._comments = {}
            self._file_dates = self._file_dates if self._document else self._dates
            return None
        if opening := _NEW_DOCUMENT.match(line):
            self._document = opening[1] or f"{self._file.name}:{number}"
            self._dates = self._file_dates
        elif comment := _COMMENT.match(line):
            self._comments[comment[1]] = comment[2]
        self._dates = dates_among(self._comments) or self._dates
        return {"document": self._document, **self._dates}
