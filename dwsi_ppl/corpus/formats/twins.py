"""The same document in two formats, such as `ocr.txt` and `ocr.xml`, counts once."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from itertools import pairwise

import polars as pl

from dwsi_ppl.corpus.streams import File
from dwsi_ppl.errors import InputError
from dwsi_ppl.features.tokens import Tokeniser

# Of two twins, the earlier format here is read. Markup knows dates, and print adds page numbers.
_PREFERRED = ["tei", "parlamint", "conllu", "vertical", "text", "docx", "epub", "html", "rtf"]
_PREFERRED += ["alto", "pdf"]
_OF_FORMATS = {*_PREFERRED, "txt", "md", "xml", "ana", "word", "htm", "xhtml", "vert", "vrt", "gz"}
_SHARED = 0.8  # A twin has this part of its pairs of words in the file that is read.
_WORDS = Tokeniser(stop_words=frozenset())


def find(
    files: Iterable[File],
    format_of: Callable[[File], str],
    texts_of: Callable[[File], Iterable[str]],
    first: str | None,
) -> dict[File, File]:
    """Each file that is not to be read, with the one that is. The format `first` is preferred."""

    def preference(file: File) -> tuple[bool, int, int]:
        return format_of(file) != first, _PREFERRED.index(format_of(file)), len(file.name)

    twins = {}
    for alike in _namesakes(files):
        kept: dict[File, set[tuple[str, str]]] = {}
        for file in sorted((f for f in alike if format_of(f) in _PREFERRED), key=preference):
            pairs = _pairs(texts_of, file)
            originals = (k for k in kept if len(pairs & kept[k]) >= _SHARED * len(pairs))
            if original := next(originals, None):
                twins[file] = original
            elif pairs:
                kept[file] = pairs
    return twins


def _namesakes(files: Iterable[File]) -> list[list[File]]:
    """The files whose paths differ only in the names of formats, as txt/a.txt and pdf/a.pdf do."""
    groups = defaultdict(list)
    for file in files:
        parts = re.split(r"[\W_]+", str(file.path.absolute()).lower())
        groups[tuple(part for part in parts if part not in _OF_FORMATS)].append(file)
    return [group for group in groups.values() if len({(*f.path.suffixes,) for f in group}) > 1]


def _pairs(texts_of: Callable[[File], Iterable[str]], file: File) -> set[tuple[str, str]]:
    """A file that cannot be read has none, so a scan is the twin of its transcript."""
    try:
        texts = pl.Series([" ".join(texts_of(file))])
    except InputError:
        return set()
    return set(pairwise(["", *pl.select(_WORDS.words(pl.lit(texts))).item()]))
