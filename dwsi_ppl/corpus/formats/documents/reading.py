"""From files that are each one document to batches. One that cannot be read is a bad row."""

from collections.abc import Callable, Iterator, Sequence

import polars as pl

from dwsi_ppl.corpus.formats import gutenberg
from dwsi_ppl.corpus.formats.documents import alto, docx, epub, html, pdf, rtf
from dwsi_ppl.corpus.formats.metadata import Metadata
from dwsi_ppl.corpus.formats.records import Row, batches
from dwsi_ppl.corpus.streams import File
from dwsi_ppl.errors import InputError

TEXT_OF: dict[str, Callable[[File], str]] = {
    "text": File.whole_text,
    "docx": docx.text_of,
    "html": html.text_of,
    "epub": epub.text_of,
    "rtf": rtf.text_of,
    "alto": alto.text_of,
    "pdf": pdf.text_of,
}


def read_documents(files: Sequence[File], name: str, metadata: Metadata) -> Iterator[pl.DataFrame]:
    names = ["id", "text", "cause", *metadata.columns]
    return batches((_document(file, name, metadata) for file in files), names)


def _document(file: File, name: str, metadata: Metadata) -> Row:
    row = {"file": file.name, "line": 1, "id": file.name}
    try:
        text = TEXT_OF[name](file)
        return row | {"text": text, **metadata.of(file, gutenberg.book_number(text))}
    except InputError as error:
        place, _, cause = str(error).removeprefix(file.name).partition(": ")
        if (line := place.removeprefix(", line ") or "1").isdecimal():
            return row | {"line": int(line), "cause": cause}
        return row | {"cause": f"{place.removeprefix(', ')}: {cause}"}  # It names an inner file.
