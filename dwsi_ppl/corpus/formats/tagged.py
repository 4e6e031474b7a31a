"""Text with a token on each line, as CoNLL-U and vertical text have it. A row is a sentence."""

from collections.abc import Callable, Iterator, Mapping
from itertools import chain

import polars as pl

from dwsi_ppl.corpus.columns import plain
from dwsi_ppl.corpus.streams import File

Facts = dict[str, str | None]  # the `year`, `date`, `document` and carried columns in force
# Given a line's number and text, it returns the facts if that line changes them.
MarkupReader = Callable[[int, str], Facts | None]

LINE = pl.col("text")
CELLS = LINE.str.split("\t")
IS_BLANK = ~LINE.str.contains(r"\S")
_LONGEST = 100_000  # lines in a sentence
_DATES = (
    "year pubyear publicationyear datecreated created",
    "datecreated date pubdate publicationdate datefrom published created when from",
)


def cell(position: int) -> pl.Expr:
    return CELLS.list.get(position, null_on_oob=True).str.strip_chars()


def dates_among(fields: Mapping[str, str]) -> Facts:
    """The `year` and `date` among a text's comments or attributes, if it has either."""
    known = {plain(name): value for name, value in fields.items() if value.strip()}
    year, date = (next(filter(None, map(known.get, names.split())), None) for names in _DATES)
    return {"year": year or date, "date": date} if year or date else {}


def sentences(file: File, read_markup: MarkupReader, **columns: pl.Expr) -> Iterator[pl.DataFrame]:
    """Group the file's tokens into sentences, each with the facts that hold at its start.

    `columns` are expressions of `LINE`. `is_token`, `is_markup` and `is_break` say what a line is,
    `form`, `lemma` and `tags` what a token holds, and `cause` why a line is a bad row.
    """
    held: list[pl.DataFrame] = []
    facts: dict[int, Facts] = {0: {}}  # by the line from which they hold
    for block in file.lines():
        lines = block.with_columns(**columns)
        for number, text in lines.filter("is_markup").select("line", "text").iter_rows():
            if (changed := read_markup(number, text)) is not None:
                facts[number] = changed
        lines = pl.concat([*held, lines])
        breaks = lines["is_break"].arg_true()
        cut = breaks[-1] if len(breaks) else 0  # The last sentence may go on in the next block.
        cut = cut if len(lines) - cut < _LONGEST else len(lines)
        held = [lines[cut:]]
        yield _grouped(lines[:cut], facts, file)
        last = max(number for number in facts if number <= lines["line"][max(cut - 1, 0)])
        facts = {number: facts[number] for number in facts if number >= last}
    yield from (_grouped(lines, facts, file) for lines in held)


def _grouped(lines: pl.DataFrame, facts: dict[int, Facts], file: File) -> pl.DataFrame:
    form, lemma = pl.col("form"), pl.col("lemma")
    rows = (
        lines.with_columns(sentence=pl.col("is_break").cum_sum())
        .filter("is_token")
        .with_columns(
            form=form.str.replace_all(r"\s|^$", "_"),
            lemma=pl.when(lemma.is_in(["_", "", "<unknown>"])).then(form).otherwise(lemma),
            tags=" " + pl.col("tags").str.to_lowercase(),
        )
        .group_by("sentence", maintain_order=True)
        .agg(pl.first("line"), "tags", text=form, lemmas=lemma)
        .with_columns(LINE.list.join(" "))
    )
    names = dict.fromkeys(["year", "document", *chain(*facts.values())])
    table = pl.DataFrame(
        list(facts.values()), dict.fromkeys(names, pl.String), infer_schema_length=0
    )
    in_force = pl.Series(list(facts)).search_sorted(rows["line"].cast(pl.Int64), "right") - 1
    bad = lines.drop_nulls("cause").select("line", "text", "cause")
    return pl.concat(
        [rows.drop("sentence").hstack(table[in_force]), bad], how="diagonal"
    ).with_columns(pl.col("document").fill_null(pl.lit(file.name)), file=pl.lit(file.name))
