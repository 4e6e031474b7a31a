"""Telling a file's format, and calling its reader."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby

import polars as pl

from dwsi_ppl.corpus.columns import Columns
from dwsi_ppl.corpus.formats import arff, plain_text, pubmed, scan, tables, tagged, wug
from dwsi_ppl.corpus.formats.delimited import find_header
from dwsi_ppl.corpus.mesh import read_descriptors
from dwsi_ppl.corpus.metadata import Metadata
from dwsi_ppl.corpus.options import ReadOptions
from dwsi_ppl.corpus.streams import File
from dwsi_ppl.errors import InputError

SUFFIXES = tables.SUFFIXES | {
    ".arff": "arff",
    ".conllu": "conllu",
    ".vert": "vertical",
    ".vrt": "vertical",
    ".xml": "pubmed",
}
# Readers whose documents may be dated from outside: by a metadata table or the file's name.
_DATED_OUTSIDE: dict[str, Callable[[File], Iterator[pl.DataFrame]]] = {
    "arff": arff.read_arff,
    "conllu": tagged.read_conllu,
    "vertical": tagged.read_vertical,
}
FORMATS = [*tables.READERS, "text", "scan", "wug", *_DATED_OUTSIDE, "pubmed"]


def read_files(files: Sequence[File], options: ReadOptions) -> Iterator[pl.DataFrame]:
    if options.format not in (None, *FORMATS):
        raise InputError(f"--format is one of {', '.join(FORMATS)}, not {options.format!r}")
    columns = Columns(options.mapping)
    formats = [options.format or guess_format(file, columns) for file in files]
    if options.metadata and not {"text", *_DATED_OUTSIDE} & set(formats):
        raise InputError(f"--metadata dates text files, and {files[0].name} is {formats[0]}")
    if options.mesh and "pubmed" not in formats:
        raise InputError(f"--mesh labels PubMed XML, and {files[0].name} is {formats[0]}")
    metadata = Metadata(options.metadata, options.mapping)
    for name, pairs in groupby(zip(files, formats, strict=True), lambda pair: pair[1]):
        alike = [file for file, _ in pairs]
        if name == "text":
            yield from plain_text.read_texts(alike, metadata)
        elif name == "pubmed":
            yield from pubmed.read_pubmed(alike, read_descriptors(options.mesh))
        else:
            for file in alike:
                yield from _read(name, file, columns, metadata)


def _read(name: str, file: File, columns: Columns, metadata: Metadata) -> Iterator[pl.DataFrame]:
    if name in _DATED_OUTSIDE:
        return (metadata.fill(batch, file) for batch in _DATED_OUTSIDE[name](file))
    if name == "scan":
        return scan.read_scan(file)
    return (wug.read_wug if name == "wug" else tables.READERS[name])(file, columns)


def guess_format(file: File, columns: Columns) -> str:
    """By the file's ending where that settles it, and otherwise by its first lines."""
    named = SUFFIXES.get(file.suffix)
    if file.suffix in (".xls", ".ods"):
        raise InputError(f"{file.name}: save this spreadsheet as .xlsx or .csv")
    if named not in (None, "csv", "tsv"):
        return named
    try:
        head = file.head()
    except InputError:
        return named or "text"  # whose reader reports the fault
    return "wug" if wug.is_wug(file) else _by_content(head, columns, named)


def _by_content(head: str, columns: Columns, named: str | None) -> str:
    lines = [line for line in head.split("\n", 200)[:200] if line.strip()]

    def mostly(pattern: str) -> bool:
        return 2 * sum(bool(re.match(pattern, line)) for line in lines) > len(lines)

    if re.match(r'\s*(\[\s*)?\{\s*"', head):
        return "json"
    if "<PubmedArticleSet" in head[:1000]:
        return "pubmed"
    if re.match(r"(?i)(\s|%.*\n)*@relation\s", head):
        return "arff"
    if re.search(r"(?m)^1(\t[^\t\n]+){9}$", head) and mostly(r"#|[\d.-]+(\t[^\t]+){9}$"):
        return "conllu"
    if _has_header(head, columns):
        return named or "tsv"
    if mostly(r"-?\d[\d.,/E+ \xa0\u202f-]*s?\t[^\t]+\t*$"):
        return "scan"
    if re.search(r"(?m)^<\w+[ >]", head) and mostly(r"<.*>$|\S+\t\S"):
        return "vertical"
    # Rows with a year in a cell are no prose: the table's reader will say what the header lacks.
    return named or ("tsv" if mostly(r'"?\d{4}"?[\t,;]\S|.*\t"?\d{4}"?(\t|$)') else "text")


def _has_header(head: str, columns: Columns) -> bool:
    """Whether a line names a table's columns. A quick look spares most prose the full search."""
    start = "\n".join(head.split("\n", 50)[:50])
    names = [*columns.mapping.values()]
    names += [name for role in ("left", "text") for name in columns.usual[role].split()]
    cell = (
        rf'(?im)(^|[\t,;|])[ "]*({"|".join(map(re.escape, names))})([ _]?context)?[ "]*($|[\t,;|])'
    )
    if not re.search(cell, start):
        return False
    layout = columns.recognise(find_header(start, columns)[2])
    return len(layout.keys() - {"date"}) > 1 and not columns.missing(layout)
