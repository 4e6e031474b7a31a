"""Telling a file's format."""

import re

from dwsi_ppl.corpus.columns import Columns
from dwsi_ppl.corpus.formats import bibliographies, lines, parlamint, pubmed, tables, tei, wug
from dwsi_ppl.corpus.formats.delimited import find_header
from dwsi_ppl.corpus.formats.documents import alto
from dwsi_ppl.corpus.formats.xml_events import root_of
from dwsi_ppl.corpus.streams import File
from dwsi_ppl.errors import InputError

SUFFIXES = tables.SUFFIXES | {
    **{f".{name}": name for name in ("arff", "conllu", "docx", "pdf", "epub", "rtf", "ris")},
    **dict.fromkeys([".vert", ".vrt", ".wlp"], "vertical"),
    **dict.fromkeys([".html", ".htm", ".xhtml"], "html"),
    **dict.fromkeys([".xml", ".tei", ".alto"], "xml"),
    ".bib": "bibtex",
    ".ciw": "wos",
}
XML_ROOTS = dict.fromkeys(tei.ROOTS, "tei") | {pubmed.ROOT: "pubmed", alto.ROOT: "alto"}
XML_ROOTS |= {"html": "html", "HTML": "html"}
_TO_CONVERT = dict.fromkeys([".xls", ".ods"], "spreadsheet as .xlsx or .csv")
_TO_CONVERT |= dict.fromkeys([".doc", ".odt", ".pages"], "document as .docx")


def guess_format(file: File, columns: Columns) -> str:
    """By the file's ending where that settles it, and otherwise by its first lines."""
    named = SUFFIXES.get(file.suffix)
    if file.suffix in _TO_CONVERT:
        raise InputError(f"{file.name}: save this {_TO_CONVERT[file.suffix]}")
    if named == "xml":
        return _of_xml(file)
    if named not in (None, "csv", "tsv", "ris"):  # Web of Science's exports may end in .ris too.
        return named
    if lines.semeval_place(file):
        return "lines"
    if parlamint.table_of(file):
        return "parlamint"
    try:
        head = file.head()
    except InputError:
        return named or "text"  # Its reader will report the fault.
    if re.match(r"\s*<", head) and root_of(file) in XML_ROOTS:
        return _of_xml(file)
    return "wug" if wug.is_wug(file) else _by_content(head, columns, named)


def _of_xml(file: File) -> str:
    if (root := root_of(file)) and root not in XML_ROOTS:
        raise InputError(f"{file.name}: not ALTO, PubMed XML or TEI, as it starts with <{root}>")
    return XML_ROOTS.get(root, "pubmed")


def _by_content(head: str, columns: Columns, named: str | None) -> str:
    first = [line for line in head.split("\n", 200)[:200] if line.strip()]

    def mostly(pattern: str) -> bool:
        return 2 * sum(bool(re.match(pattern, line)) for line in first) > len(first)

    if re.match(r'\s*(\[\s*)?\{\s*"', head):
        return "json"
    if head.startswith("{\\rtf"):
        return "rtf"
    if export := bibliographies.format_of(head):
        return export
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
