"""Telling a file's format, and calling its reader."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby

import polars as pl

from dwsi_ppl.corpus.columns import Columns
from dwsi_ppl.corpus.formats import arff, conllu, lines, plain_text, pubmed, tables, tei, wug
from dwsi_ppl.corpus.formats.delimited import find_header
from dwsi_ppl.corpus.formats.mesh import read_descriptors
from dwsi_ppl.corpus.formats.metadata import Metadata
from dwsi_ppl.corpus.formats.vertical import read_vertical
from dwsi_ppl.corpus.formats.xml_events import root_of
from dwsi_ppl.corpus.options import ReadOptions
from dwsi_ppl.corpus.streams import File
from dwsi_ppl.errors import InputError

# The reader of each format whose files can be read one by one.
READERS: dict[str, tables.FileReader] = tables.READERS | {
    "scan": lines.read_scan,
    "wug": wug.read_wug,
    "arff": arff.read_arff,
    "lines": lines.read_lines,
    "conllu": conllu.read_conllu,
    "vertical": read_vertical,
}
FORMATS = [*READERS, "text", "tei", "pubmed"]  # The files of the last three are read together.
SUFFIXES = tables.SUFFIXES | {
    ".arff": "arff",
    ".conllu": "conllu",
    ".vert": "vertical",
    ".vrt": "vertical",
    ".wlp": "vertical",
    ".xml": "xml",
    ".tei": "xml",
}
# The formats that a metadata table or a file's name may date, and where else they have dates.
_DATE_SOURCES = {
    "text": "",
    "arff": "",
    "lines": "the folders of the corpora",
    "conllu": "the comments",
    "vertical": "the attributes",
    "tei": "the TEI headers",
}


def read_files(
    files: Sequence[File], options: ReadOptions, columns: Columns
) -> Iterator[pl.DataFrame]:
    if options.format not in (None, *FORMATS):
        raise InputError(f"--format is one of {', '.join(FORMATS)}, not {options.format!r}")
    formats = [options.format or guess_format(file, columns) for file in files]
    if options.metadata and not _DATE_SOURCES.keys() & formats:
        raise InputError(f"--metadata dates text files, and {files[0].name} is {formats[0]}")
    if options.mesh and "pubmed" not in formats:
        raise InputError(f"--mesh labels PubMed XML, and {files[0].name} is {formats[0]}")
    columns.account.formats.update(formats)
    metadata = Metadata(files, options, columns.account)
    for name, pairs in groupby(zip(files, formats, strict=True), lambda pair: pair[1]):
        alike = [file for file, _ in pairs]
        if name == "text":
            yield from plain_text.read_texts(alike, metadata)
        elif name == "tei":
            for file, batch in tei.read_tei(alike):
                yield metadata.fill(batch, file, _DATE_SOURCES[name], overrule=True)
        elif name == "pubmed":
            columns.account.date_sources.append("the dates of publication")
            yield from pubmed.read_pubmed(alike, read_descriptors(options.mesh))
        else:
            for file in alike:
                for batch in READERS[name](file, columns):
                    if name in _DATE_SOURCES:
                        batch = metadata.fill(batch, file, _DATE_SOURCES[name], name == "lines")
                    yield batch


def guess_format(file: File, columns: Columns) -> str:
    """By the file's ending where that settles it, and otherwise by its first lines."""
    named = SUFFIXES.get(file.suffix)
    if file.suffix in (".xls", ".ods"):
        raise InputError(f"{file.name}: save this spreadsheet as .xlsx or .csv")
    if named == "xml":
        return _of_xml(file)
    if named not in (None, "csv", "tsv"):
        return named
    if lines.semeval_place(file):
        return "lines"
    try:
        head = file.head()
    except InputError:
        return named or "text"  # Its reader will report the fault.
    if re.match(r"\s*<", head) and root_of(file) in (*tei.ROOTS, pubmed.ROOT):
        return _of_xml(file)
    return "wug" if wug.is_wug(file) else _by_content(head, columns, named)


def _of_xml(file: File) -> str:
    if (root := root_of(file)) and root not in (*tei.ROOTS, pubmed.ROOT):
        raise InputError(f"{file.name}: not PubMed XML or TEI, as it starts with <{root}>")
    return "tei" if root in tei.ROOTS else "pubmed"


def _by_content(head: str, columns: Columns, named: str | None) -> str:
    first = [line for line in head.split("\n", 200)[:200] if line.strip()]

    def mostly(pattern: str) -> bool:
        return 2 * sum(bool(re.match(pattern, line)) for line in first) > len(first)

    if re.match(r'\s*(\[\s*)?\{\s*"', head):
        return "json"
    if re.match(r"(?i)(\s|%.*\n)*@relation\s", head):
        return "arff"
    if re.search(r"(?m)^1(\t[^\t\n]+){9}$", head) and mostly(r"#|[\d.-]+(\t[^\t]+){9}$"):
        return "conllu"
    if _has_header(head, columns):
        return named or "tsv"
    if mostly(r" *-?\d[\d.,/E+ \xa0\u202f-]*s?\t[^\t]+\t*$"):
        return "lines" if lines.are_numbered(first) else "scan"
    if re.search(r"(?m)^<\w+[ >]", head) and mostly(r"<.*>$|\S+\t\S"):
        return "vertical"
    if named is None and mostly(r"(\d+\t){0,2}[^\s\d]\S*(\t\S*){1,8}$"):  # COHA has no markup.
        return "vertical"
    # Rows with a year in a cell are no prose: the table's reader will say what the header lacks.
    return named or ("tsv" if mostly(r'"?\d{4}"?[\t,;]\S|.*\t"?\d{4}"?(\t|$)') else "text")


def _has_header(head: str, columns: Columns) -> bool:
    """Whether a line names a table's columns. A quick test spares most prose the full search."""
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
