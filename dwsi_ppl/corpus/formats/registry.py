"""Calling the reader of each file's format."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import groupby

import polars as pl

from dwsi_ppl.corpus.account import Account
from dwsi_ppl.corpus.columns import Columns
from dwsi_ppl.corpus.formats import (
    arff,
    bibliographies,
    conllu,
    lines,
    parlamint,
    pubmed,
    tables,
    tei,
    twins,
    wug,
)
from dwsi_ppl.corpus.formats.documents.reading import TEXT_OF, read_documents
from dwsi_ppl.corpus.formats.guessing import guess_format
from dwsi_ppl.corpus.formats.mesh import read_descriptors
from dwsi_ppl.corpus.formats.metadata import Metadata
from dwsi_ppl.corpus.formats.vertical import read_vertical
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
    "parlamint": parlamint.read_speeches,
    "ris": bibliographies.read_ris,
    "wos": bibliographies.read_wos,
    "bibtex": bibliographies.read_bibtex,
}
FORMATS = [*READERS, *TEXT_OF, "tei", "pubmed"]  # The files of the others are read together.
# The formats that a metadata table or a file's name may date, and where else they have dates.
_DATE_SOURCES = dict.fromkeys([*TEXT_OF, "arff", "tei", "parlamint"], "") | {
    "lines": "the folders of the corpora",
    "conllu": "the comments",
    "vertical": "the attributes",
}


def read_files(
    files: Sequence[File], options: ReadOptions, columns: Columns
) -> Iterator[pl.DataFrame]:
    formats = _formats(files, options, columns)
    first = f"{files[0].name} is {next(iter(formats.values()))}"
    if options.metadata and not _DATE_SOURCES.keys() & formats.values():
        raise InputError(f"--metadata dates text files, and {first}")
    if options.mesh and "pubmed" not in formats.values():
        raise InputError(f"--mesh labels PubMed XML, and {first}")
    columns.account.formats.update(formats.values())
    metadata = Metadata(files, options, columns.account)
    for name, group in groupby(formats, formats.__getitem__):
        alike = list(group)
        if name in TEXT_OF:
            yield from read_documents(alike, name, metadata)
        elif name == "tei":
            for file, batch in tei.read_tei(alike, columns.account):
                yield metadata.fill(batch, file, _DATE_SOURCES[name], overrule=True)
        elif name == "pubmed":
            columns.account.date_sources.append("the dates of publication")
            yield from pubmed.read_pubmed(alike, read_descriptors(options.mesh))
        else:
            for file in alike:
                yield from _read_file(file, name, columns, metadata)


def _read_file(
    file: File, name: str, columns: Columns, metadata: Metadata
) -> Iterator[pl.DataFrame]:
    table = parlamint.table_of(file) if name in ("parlamint", "conllu") else None
    speeches = parlamint.read_table(table) if table else None
    source = "the tables of speeches" if table else _DATE_SOURCES.get(name)
    for batch in READERS[name](file, columns):
        batch = batch if speeches is None else parlamint.with_speakers(batch, speeches)
        yield batch if source is None else metadata.fill(batch, file, source, name == "lines")


def _formats(files: Sequence[File], options: ReadOptions, columns: Columns) -> dict[File, str]:
    """The format of each file that is to be read. A document's twin in another format is not."""
    if options.format not in (None, *FORMATS):
        raise InputError(f"--format is one of {', '.join(FORMATS)}, not {options.format!r}")

    @cache
    def own_format(file: File) -> str:
        return guess_format(file, columns)

    def texts_of(file: File) -> Iterable[str]:
        if (name := own_format(file)) in TEXT_OF:
            return [TEXT_OF[name](file)]
        batches = (
            (batch for _, batch in tei.read_tei([file], Account()))
            if name == "tei"
            else READERS[name](file, Columns(columns.mapping))
        )
        return (text for batch in batches for text in batch["text"].drop_nulls())

    copies = twins.find(files, own_format, texts_of, options.format)
    if copies:
        copy, original = next(iter(copies.items()))
        columns.account.remarks.append(
            f"Left out as copies in another format: {len(copies):,}, such as {copy.name}, "
            f"since {original.name} is read."
        )
    return {file: options.format or own_format(file) for file in files if file not in copies}
