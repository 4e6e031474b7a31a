"""The MSH WSD corpus (Jimeno-Yepes et al. 2011): an ARFF file of marked uses per target."""

import html
import re
from collections.abc import Iterator

import polars as pl

from dwsi_ppl.corpus.columns import Columns
from dwsi_ppl.corpus.formats.records import Row, batches
from dwsi_ppl.corpus.streams import File
from dwsi_ppl.errors import InputError

_ROW = re.compile(r"""\s*([^\s,]+)\s*,\s*(["'])(.*)\2\s*,\s*([^\s,]+)\s*""")
_NAMES = ["id", "document", "target", "year", "sense", "left", "word", "right", "text", "cause"]


def read_arff(file: File, _: Columns) -> Iterator[pl.DataFrame]:
    return batches(_rows(file), _NAMES)


def _rows(file: File) -> Iterator[Row]:
    lines = (
        (number, text)
        for block in file.lines()
        for number, text in block.iter_rows()
        if text.strip() and not text.lstrip().startswith("%")
    )
    senses = _senses(file, lines)
    target = re.sub(r"(?i)(_pmids_tagged)?\.arff.*", "", file.path.name)
    for number, text in lines:
        yield {"file": file.name, "line": number, "target": target, **_use(text, senses)}


def _senses(file: File, lines: Iterator[tuple[int, str]]) -> dict[str, str | None]:
    """Read the header, whose relation names the concepts for which M1, M2, ... stand."""
    concepts, classes = [], []
    for _, text in lines:
        keyword, *rest = text.split()
        if keyword.lower() == "@relation":
            concepts = re.findall(r"C\d+", "".join(rest))
        elif keyword.lower() == "@attribute":
            classes = re.findall(r"[^{},]+", "".join(rest).partition("{")[2])
        elif keyword.lower() == "@data" and classes:
            names = concepts if len(concepts) == len(classes) else classes
            return {"?": None, **dict(zip(classes, names, strict=True))}
    raise InputError(f"{file.name}: not MSH WSD's ARFF, with a class attribute and then @DATA")


def _use(text: str, senses: dict[str, str | None]) -> Row:
    if not (row := _ROW.fullmatch(text)):
        return {"text": text, "cause": "not a PMID, a quoted citation and a class"}
    pmid, _, citation, label = row.groups()
    left, _, rest = citation.partition("<e>")
    word, closed, right = rest.partition("</e>")
    if not closed:
        return {"text": text, "cause": "no word is marked with <e> and </e>"}
    if label not in senses:
        return {"text": text, "cause": f"the header does not list the class {label}"}
    context = {"left": _plain(left), "word": _plain(word), "right": _plain(right)}
    return {"id": pmid, "document": pmid, "sense": senses[label], **context}


def _plain(text: str) -> str:
    unescaped = re.sub(r"\\(.)", lambda escape: " " if escape[1] in "nrt" else escape[1], text)
    return html.unescape(re.sub("</?e>", "", unescaped))
