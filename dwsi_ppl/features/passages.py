"""The passage in which a language model reads a use: its sentence, or else a window around it.

A sentence is the same text for every target in it, so one pass serves them all. The choice rests on
the use alone, and never on which other targets were asked for.
"""

import re
from typing import NamedTuple

import polars as pl

from dwsi_ppl.features.normal_form import legible

SHORTEST, LONGEST = 60, 220  # A sentence of so many characters is a passage.
WINDOW = 90  # Any other use gets so many characters on each side.
_STOP = r"""[。！？]|[.!?…।]["'”’»)\]]*\s+"""


class Passage(NamedTuple):
    text: str
    start: int  # The target is text[start:end].
    end: int

    @property
    def word(self) -> str:
        return self.text[self.start : self.end]


def passages(uses: pl.DataFrame) -> list[Passage]:
    parts = (
        legible(pl.col(name).fill_null("")).str.replace_all(r"\s+", " ").str.strip_chars()
        for name in ("left", "word", "right")
    )
    return [passage(*use) for use in uses.select(parts).rows()]


def passage(left: str, word: str, right: str) -> Passage:
    left, right = f"{left} ".lstrip(), re.sub(r"^(?=[\w(\[])", " ", right)
    # A small letter after a stop marks an abbreviation, unless the text has no capitals at all.
    stop = _STOP if (left + right).islower() else _STOP + "(?![a-z])"
    start = max((found.end() for found in re.finditer(stop, left)), default=0)
    end = next((found.end() for found in re.finditer(stop, right)), len(right))
    if SHORTEST <= len(left) - start + len(word) + end <= LONGEST:
        left, right = left[start:], right[:end]
    else:
        left, right = _whole_words(left[::-1])[::-1], _whole_words(right)
    return Passage(f"{left}{word}{right}".rstrip(), len(left), len(left) + len(word))


def _whole_words(text: str) -> str:
    """The first WINDOW characters, less any word that they cut. Not every script has spaces."""
    return text if len(text) <= WINDOW else re.sub(r" \S{0,20}$", "", text[: WINDOW + 1])
