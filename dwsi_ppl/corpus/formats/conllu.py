"""CoNLL-U, dated by its comments."""

import re
from collections.abc import Iterator

import polars as pl

from dwsi_ppl.corpus.formats.tagged import IS_BLANK, LINE, Facts, cell, dates_among, sentences
from dwsi_ppl.corpus.streams import File

_COMMENT = re.compile(r"#\s*(?:meta::|newdoc[ _]|doc[ _]|sent[ _])?([\w ]+?)\s*[=:]\s*(.*)")
_NEW_DOCUMENT = re.compile(r"#\s*newdoc\s*(?:$|_?id\s*=\s*(.*))")


def read_conllu(file: File) -> Iterator[pl.DataFrame]:
    is_comment = LINE.str.starts_with("#")
    is_sound = LINE.str.contains(r"^\d+(?:[-.]\d+)?(?:\t[^\t]*){9}$")
    return sentences(
        file,
        _Scope(file).after,
        is_token=is_sound & LINE.str.contains(r"^\d+\t"),  # not a contraction's or an empty node's
        is_markup=IS_BLANK | (is_comment & ~LINE.str.contains(r"^# (?:text|sent_id) =")),
        is_break=IS_BLANK | is_comment,
        cause=pl.when(~(is_sound | is_comment | IS_BLANK)).then(
            pl.lit("not CoNLL-U's ten tab-separated fields")
        ),
        form=cell(1),
        lemma=cell(2),
        tags=pl.concat_str(cell(3), cell(4), separator=" "),
    )


class _Scope:
    """A run of comments is read as one. Its date holds until another, or its document's end.

    A date that comes before all documents is that of any without its own.
    """

    def __init__(self, file: File) -> None:
        self._file = file
        self._document: str | None = None
        self._comments: dict[str, str] = {}
        self._dates: Facts = {}
        self._of_file: Facts = {}

    def after(self, number: int, line: str) -> Facts | None:
        if not line.strip():
            self._comments = {}
            self._of_file = self._of_file if self._document else self._dates
            return None
        if opening := _NEW_DOCUMENT.match(line):
            self._document = opening[1] or f"{self._file.name}:{number}"
            self._dates = self._of_file
        elif comment := _COMMENT.match(line):
            self._comments[comment[1]] = comment[2]
        self._dates = dates_among(self._comments) or self._dates
        return {"document": self._document, **self._dates}
