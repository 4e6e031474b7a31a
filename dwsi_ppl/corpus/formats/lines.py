"""A text on each line, perhaps after its number. SemEval-2020 Task 1's corpora are such files."""

import re
from collections.abc import Iterator
from itertools import pairwise

import polars as pl

from dwsi_ppl.corpus.dates import LAST_YEAR
from dwsi_ppl.corpus.streams import File

_SEMEVAL = re.compile(r".*/corpus(?P<period>\d)/(?P<kind>lemma|token)/[^/]+")


def read_lines(file: File) -> Iterator[pl.DataFrame]:
    text, place = pl.col("text"), semeval_place(file)
    for lines in file.lines():
        yield lines.filter(text.str.contains(r"\S")).with_columns(
            text.str.replace(r"^ *\d+\t", ""),
            year=pl.lit(place and f"corpus{place['period']}", pl.String),
            document=pl.format("{}:{}", pl.lit(file.name), "line"),
            cause=pl.lit(None, pl.String),
            file=pl.lit(file.name),
        )


def semeval_place(file: File) -> re.Match[str] | None:
    return _SEMEVAL.fullmatch(file.path.absolute().as_posix())


def are_numbered(lines: list[str]) -> bool:
    """Whether the numbers before the first tabs count lines. Years would repeat, or start later."""
    numbers = [int(found[1]) for line in lines if (found := re.match(r" *(\d{1,18})\t", line))]
    if 2 * len(numbers) <= len(lines) or any(a >= b for a, b in pairwise(numbers)):
        return False
    is_run = numbers[-1] - numbers[0] == len(numbers) - 1
    return numbers[0] < (100 if is_run else 10) or (numbers[-1] > LAST_YEAR and numbers[0] < 1000)
