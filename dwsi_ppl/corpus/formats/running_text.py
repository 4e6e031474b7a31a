"""The text of a marked-up document, as its parser meets it."""

import io

from dwsi_ppl.corpus import limits

_WORD = 3  # From so many small letters on, what is raised after them is a footnote's mark.


class RunningText:
    def __init__(self, place: str) -> None:
        self._place, self._text, self._tail = place, io.StringIO(), ""

    def add(self, text: str) -> None:
        self._text.write(text)
        self._tail = (self._tail + text)[-_WORD:]
        limits.check_length(self._text.tell(), self._place)

    def start_superscript(self) -> None:
        """It is parted from a word such as "cell", but not from "Ca", "cm" or "19"."""
        if len(self._tail) == _WORD and self._tail.isalpha() and self._tail[1:].islower():
            self.add(" ")

    def __str__(self) -> str:
        return self._text.getvalue()
