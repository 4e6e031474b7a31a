"""Text files, each one document."""

from collections.abc import Iterator, Sequence

import polars as pl

from dwsi_ppl.corpus import limits
from dwsi_ppl.corpus.formats import gutenberg
from dwsi_ppl.corpus.formats.metadata import Metadata
from dwsi_ppl.corpus.formats.records import Row, batches
from dwsi_ppl.corpus.streams import File
from dwsi_ppl.errors import InputError


def read_texts(files: Sequence[File], metadata: Metadata) -> Iterator[pl.DataFrame]:
    names = ["id", "text", "cause", *metadata.columns]
    return batches((_document(file, metadata) for file in files), names)


def _document(file: File, metadata: Metadata) -> Row:
    row = {"file": file.name, "line": 1, "id": file.name}
    try:
        text = ""
        for piece in file.texts():
            text += piece
            limits.check_length(len(text), file.name)
        return row | {"text": text, **metadata.of(file, gutenberg.book_number(text))}
    except InputError as error:
        place, _, cause = str(error).removeprefix(file.name).partition(": ")
        return row | {"line": int(place.removeprefix(", line ") or 1), "cause": cause}
