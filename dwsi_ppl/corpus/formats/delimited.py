"""CSV and TSV.

Whole blocks are split by regular expressions, because the libraries that stream CSV either lose
line numbers or stop at a stray quote, which is common in text.
"""

import warnings
from collections.abc import Iterator
from itertools import chain

import polars as pl

from dwsi_ppl.corpus import limits
from dwsi_ppl.corpus.bad_rows import bad_rows
from dwsi_ppl.corpus.columns import HEADER_SEARCH, Columns
from dwsi_ppl.corpus.streams import File
from dwsi_ppl.errors import DwsiWarning, InputError
from dwsi_ppl.files import unguarded

SEPARATORS = "\t,;|"
_INSIDE = r'(?:[^"]|"")*'
_TEXT = pl.col("text")


def read_delimited(file: File, columns: Columns) -> Iterator[pl.DataFrame]:
    blocks = file.blocks()
    start = next(((line, block) for line, block in blocks if not block.isspace()), None)
    if start is None:
        raise InputError(f"{file.name} is empty")
    line, block = start
    number, separator, header = find_header(block, columns)
    header = pl.select(unguarded(pl.lit(pl.Series(header)))).to_series().to_list()
    layout = columns.layout(header, file.at(line + number))
    width = max(position for position, name in enumerate(header, 1) if name.strip())
    *_, written, body = block.split("\n", number + 1)
    blocks = chain([(line + number + 1, body)], blocks)
    for records in _records(blocks, separator, len(header)):
        if "year" in layout:
            records = _split_dated_rows(records, separator, layout["year"], file)
        cells = pl.col("cells")
        rows = records.filter(_TEXT.str.contains(rf'[^\s"{separator}]'))
        rows = rows.with_columns(cells=_cells(rows["text"], separator, len(header)))
        rows = rows.with_columns(file=pl.lit(file.name), size=cells.list.len())
        if not (rows["size"] == len(header)).all():
            beyond = cells.list.slice(len(header)).list.join("").str.replace_all(r'[\s"]', "")
            fits = (pl.col("size") >= width) & (beyond == "")
            cause = pl.format(f"{{}} cells where the header has {width}", "size")
            yield bad_rows(rows.remove(fits), cause)
            rows = rows.filter(fits)
        values = rows.select(**{name: cells.list.get(at) for name, at in layout.items()})
        # Offsets count the quotes around a text, unless a writer had to add them.
        is_counted = separator == "\t" and "start" in layout and '"' not in written
        bare = [_unescaped(cells, is_counted and cells.name == "text") for cells in values]
        yield pl.DataFrame([*bare, rows["file"], rows["line"]])


def find_header(text: str, columns: Columns) -> tuple[int, str, list[str]]:
    """The header's line, counted from 0, its separator and its names."""
    top = text.removesuffix("\n").split("\n", HEADER_SEARCH)[:HEADER_SEARCH]
    lines = pl.Series(top).str.head(100_000)
    splits = {separator: _cells(lines, separator, 0) for separator in SEPARATORS}
    choices = [
        (number, separator, [cell.strip('" ') for cell in cells[number]])
        for number in range(len(lines))
        for separator, cells in splits.items()
    ]
    return choices[columns.find_header([names for *_, names in choices])]


def _records(
    blocks: Iterator[tuple[int, str]], separator: str, width: int
) -> Iterator[pl.DataFrame]:
    """Frames of `line` and `text`. A record runs over several lines only inside quotes."""
    cell = rf'(?: *"{_INSIDE}" *|(?: *[^"\n {separator}][^\n{separator}]*| *))'
    lead = rf"(?:{cell}[{separator}])*"
    unclosed = rf'{lead} *"{_INSIDE}\z'
    held_line, held = 0, ""
    for line, block in blocks:
        line, block = held_line if held else line, held + block
        whole, held = pl.Series("text", [block]), ""
        if '"' not in block:
            yield _numbered(whole.str.strip_suffix("\n").str.split("\n"), line)
            continue
        texts = whole.str.extract_all(rf"{lead}{cell}\n|{unclosed}|.*\n").explode()
        is_open = texts.tail(1).str.contains(f"^{unclosed}").item()
        if is_open and len(texts[-1]) <= limits.LINE_LENGTH:
            held, texts = texts[-1], texts[:-1]
            held_line = line + block.count("\n") - held.count("\n")
        yield _numbered(_without_strays(texts.str.strip_suffix("\n"), separator, width), line)
    if held:
        first, _, rest = held.partition("\n")
        yield _numbered(pl.Series("text", [[first]]), held_line)
        yield _numbered(pl.Series("text", [rest.split("\n")]), held_line + 1)


def _without_strays(texts: pl.Series, separator: str, width: int) -> pl.Series:
    """Each record as a list of itself, or of its lines if only stray quotes held them together."""
    is_long = texts.str.contains("\n", literal=True)
    if not is_long.any():
        return texts.reshape((-1, 1)).arr.to_list() if len(texts) else texts.implode()
    lines = _TEXT.str.split("\n")
    is_stray = pl.lit(is_long & (_cells(texts, separator, 0).list.len() != width))
    if separator == "\t" and width > 1:
        row = rf"^[^\t]+(?:\t[^\t]*){{{width - 1}}}$"
        is_stray |= lines.list.first().str.contains(row) & lines.list.last().str.contains(row)
    records = pl.when(is_stray).then(lines).otherwise(pl.concat_list(_TEXT))
    return texts.to_frame().select(records).to_series()


def _split_dated_rows(records: pl.DataFrame, separator: str, year: int, file: File) -> pl.DataFrame:
    """Split a record whose every line has a year in its place: stray quotes joined those rows."""
    if not (is_long := records["text"].str.contains("\n", literal=True)).any():
        return records
    dated = rf"^(?:[^{separator}]*[{separator}]){{{year}}}\d{{4}}[-/\d]*"
    dated += rf"(?:[{separator}]\S|$)" if year else rf"[{separator}]\S"
    lines = _TEXT.str.split("\n")
    is_row = pl.element().str.contains(dated) | (pl.element() == "")
    is_stray = records.select(is_long & lines.list.eval(is_row).list.all()).to_series()
    if not is_stray.any():
        return records
    place = file.at(records["line"].filter(is_stray)[0])
    message = (
        f"{place}: a quote opens here, and is taken for part of the text, since rows follow it"
    )
    warnings.warn(message, DwsiWarning, stacklevel=2)
    parts = records.select(pl.when(is_stray).then(lines).otherwise(pl.concat_list(_TEXT)))
    return _numbered(parts.to_series(), records["line"][0])


def _numbered(records: pl.Series, first: int) -> pl.DataFrame:
    """Flatten lists of records into `line` and `text`, counting from the line `first`."""
    texts = records.explode(empty_as_null=False)
    lines = texts.str.count_matches("\n", literal=True).cast(pl.Int64) + 1
    return pl.DataFrame({"line": lines.cum_sum() - lines + first, "text": texts})


def _cells(texts: pl.Series, separator: str, width: int) -> pl.Series:
    """Split at separators outside quotes. Tabs that give `width` cells always count."""
    cells = texts.str.split(separator)
    is_quoted = texts.str.contains('"', literal=True)
    if separator == "\t":
        is_quoted &= cells.list.len() != width
    if not is_quoted.any():
        return cells
    cell = rf'(?: *"{_INSIDE}" *|[^{separator}]*)[{separator}]'
    quoted = (pl.when(pl.lit(is_quoted)).then(pl.lit(texts)) + separator).str.extract_all(cell)
    bare = quoted.list.eval(pl.element().str.strip_suffix(separator))
    return pl.select(pl.when(pl.lit(is_quoted)).then(bare).otherwise(pl.lit(cells))).to_series()


def _unescaped(cells: pl.Series, keep_plain_quotes: bool) -> pl.Series:
    """Cells without the quotes around them, or the apostrophe that guards a would-be formula."""
    if not cells.str.contains("^ *[\"']").any():
        return cells
    cell = pl.col(cells.name)
    inside = cell.str.strip_chars(" ").str.strip_prefix('"').str.strip_suffix('"')
    is_quoted = cell.str.contains(rf'^ *"{_INSIDE}" *$')
    if keep_plain_quotes:
        is_quoted &= cell.str.starts_with('"') & inside.str.contains('["\t\n]')
    bare = pl.when(is_quoted).then(inside.str.replace_all('""', '"', literal=True)).otherwise(cell)
    return cells.to_frame().select(unguarded(bare)).to_series()
