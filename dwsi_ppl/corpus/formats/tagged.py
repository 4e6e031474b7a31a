"""Text with a token on each line: CoNLL-U and vertical text. A row is a sentence."""

import re
from collections.abc import Iterator
from itertools import zip_longest

import polars as pl

from dwsi_ppl.corpus.streams import File

_LINE = pl.col("text")
_CELLS = _LINE.str.split("\t")
_IS_BLANK = ~_LINE.str.contains(r"\S")
_DATE = "(?:year|date|pub_?year|pub_?date|datefrom|published)"


def read_conllu(file: File) -> Iterator[pl.DataFrame]:
    is_comment = _LINE.str.starts_with("#")
    is_sound = _LINE.str.contains(r"^\d+(?:[-.]\d+)?(?:\t[^\t]*){9}$")
    opens = pl.when(_LINE.str.contains(r"^#\s*newdoc\b"))
    return _sentences(
        file,
        is_token=is_sound & _LINE.str.contains(r"^\d+\t"),  # not a contraction's or an empty node's
        is_break=_IS_BLANK | is_comment,
        cause=pl.when(~(is_sound | is_comment | _IS_BLANK)).then(
            pl.lit("not CoNLL-U's ten tab-separated fields")
        ),
        year=_LINE.str.extract(rf"(?i)^#\s*(?:meta::|newdoc[ _])?{_DATE}\s*[=:]\s*(.*)").fill_null(
            opens.then(pl.lit(""))
        ),
        document=opens.then(_LINE.str.extract(r"id\s*=\s*(.*)").fill_null(_numbered(file))),
        form=_cell(1),
        lemma=_cell(2),
        tags=pl.concat_str(_cell(3), _cell(4), separator=" "),
    )


def read_vertical(file: File) -> Iterator[pl.DataFrame]:
    lemma, tag, has_endings = _vertical_layout(file.head())
    is_markup = _LINE.str.contains(r"^<[^\t]*>\s*$")
    is_token = ~(is_markup | _IS_BLANK)
    closes = pl.when(_LINE.str.contains(r"^</(?:doc|text)>")).then(pl.lit(""))
    width = max(lemma, tag) + 1
    is_short = _CELLS.list.len() < width
    return _sentences(
        file,
        is_token=is_token & ~is_short,
        is_break=_IS_BLANK | _LINE.str.contains(r"^</?(?:doc|text|p|paragraph|s|sentence)\b"),
        cause=pl.when(is_token & is_short).then(pl.lit(f"fewer than {width} tab-separated fields")),
        year=pl.when(is_markup).then(_attribute(_DATE).fill_null(closes)),
        document=pl.when(is_markup & _LINE.str.contains(r"^<(?:doc|text)\b")).then(
            _attribute("id").fill_null(_numbered(file))
        ),
        form=_cell(0),
        lemma=_cell(lemma).str.replace(r"(.)-[a-z]$", "${1}") if has_endings else _cell(lemma),
        tags=_cell(tag) if tag else pl.lit(""),
    )


def _vertical_layout(head: str) -> tuple[int, int, bool]:
    """The columns of lemma and tag (0 if absent), and whether lemmas end as in `bank-n`."""
    rows = [line.split("\t") for line in head.split("\n") if line and not line.startswith("<")]
    forms, *others = list(zip_longest(*rows, fillvalue=""))[:3] or [()]
    likeness = [
        sum(form[:2].lower() == cell[:2].lower() for form, cell in zip(forms, cells, strict=True))
        for cells in others
    ]
    is_like = bool(others) and (len(others) > 1 or 2 * likeness[0] > len(forms))
    lemma = 1 + likeness.index(max(likeness)) if is_like else 0
    tag = next((column for column in range(1, len(others) + 1) if column != lemma), 0)
    endings = sum(bool(re.search(r".-[a-z]$", cell)) for cell in [forms, *others][lemma])
    return lemma, tag, 2 * endings > len(forms)


def _cell(position: int) -> pl.Expr:
    return _CELLS.list.get(position, null_on_oob=True).str.strip_chars()


def _attribute(name: str) -> pl.Expr:
    return _LINE.str.extract(rf"""(?i)\s{name}=["']([^"']*)""")


def _numbered(file: File) -> pl.Expr:
    return pl.lit(f"{file.name}:") + pl.col("line").cast(pl.String)


def _sentences(file: File, **meaning: pl.Expr) -> Iterator[pl.DataFrame]:
    """`meaning` says what a line is and holds. A `year` or `document` lasts until the next."""
    held: list[pl.DataFrame] = []
    for block in file.lines():
        lines = pl.concat([*held, block.with_columns(**meaning)])
        lines = lines.with_columns(pl.col("year", "document").forward_fill())
        breaks = lines["is_break"].arg_true()
        # The last sentence may go on in the next block, unless it has already filled this one.
        cut = (breaks[-1] if len(breaks) else 0) or len(lines)
        last = lines.tail(1).with_columns(is_token=False, cause=pl.lit(None, pl.String))
        held = [lines[cut:] if cut < len(lines) else last]
        yield _grouped(lines[:cut], file)
    yield from (_grouped(lines, file) for lines in held)


def _grouped(lines: pl.DataFrame, file: File) -> pl.DataFrame:
    form, lemma = pl.col("form"), pl.col("lemma")
    sentences = (
        lines.with_columns(sentence=pl.col("is_break").cum_sum())
        .filter("is_token")
        .with_columns(
            form=form.str.replace_all(r"\s|^$", "_"),
            lemma=pl.when(lemma.is_in(["_", "", "<unknown>"])).then(form).otherwise(lemma),
            tags=" " + pl.col("tags").str.to_lowercase(),
        )
        .group_by("sentence", maintain_order=True)
        .agg(pl.first("line", "year", "document"), "tags", text=form, lemmas=lemma)
        .with_columns(_LINE.list.join(" "), pl.col("year").replace("", None))
    )
    bad = lines.drop_nulls("cause").select("line", "text", "cause")
    return pl.concat([sentences.drop("sentence"), bad], how="diagonal").with_columns(
        pl.col("document").fill_null(pl.lit(file.name)), file=pl.lit(file.name)
    )
