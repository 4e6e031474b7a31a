"""Files with a text on each line, such as the corpora of SemEval-2020 Task 1 and of SCAN."""

import re
from collections.abc import Iterator
from itertools import pairwise

import polars as pl

from dwsi_ppl.corpus.columns import Columns
from dwsi_ppl.corpus.dates.years import LAST_YEAR
from dwsi_ppl.corpus.streams import File

_SEMEVAL = re.compile(r".*/corpus(?P<period>\d)/(?P<kind>lemma|token)/[^/]+")


def read_scan(file: File, columns: Columns) -> Iterator[pl.DataFrame]:
    """SCAN's corpus (Frermann & Lapata 2016): a year, a tab and text, with no header."""
    columns.account.date_sources.append("the first cell of each line")
    line = pl.col("text")
    cells = line.str.extract_groups(r"^(?<year>[^\t]+)\t(?<text>[^\t]*)\t*$").struct
    cause = pl.when(cells["year"].is_null()).then(pl.lit("not a year, one tab and text"))
    for lines in file.lines():
        yield lines.filter(line.str.contains(r"\S")).with_columns(
            cells["year"], text=cells["text"].fill_null(line), cause=cause, file=pl.lit(file.name)
        )


def read_lines(file: File, _: Columns) -> Iterator[pl.DataFrame]:
    """A document on each line, perhaps after the line's number."""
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
    """The `period` and `kind` that the path gives, if it is in a SemEval-2020 folder."""
    return _SEMEVAL.fullmatch(file.path.absolute().as_posix())


def are_numbered(lines: list[str]) -> bool:
    """Whether the numbers before the first tabs count lines. Years would repeat, or start later."""
    numbers = [int(found[1]) for line in lines if (found := re.match(r" *(\d{1,18})\t", line))]
    if 2 * len(numbers) <= len(lines) or any(a >= b for a, b in pairwise(numbers)):
        return False
    is_run = numbers[-1] - numbers[0] == len(numbers) - 1
    return numbers[0] < (100 if is_run else 10) or (numbers[-1] > LAST_YEAR and numbers[0] < 1000)
