"""Word vectors in the files of word2vec, GloVe and fastText."""

import codecs
import io
import re
import unicodedata
import warnings
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from itertools import chain
from pathlib import Path
from typing import TypeVar

import numpy as np

from dwsi_ppl.errors import DwsiWarning, InputError
from dwsi_ppl.features import fasttext
from dwsi_ppl.files import decompressed, replacing

Vector = TypeVar("Vector")
Stream = io.BufferedReader
Records = Iterator[tuple[bytes, tuple[int, bytes]]]  # a word, then its place and unparsed record

_HEADER = re.compile(rb"\s*(\d+)\s+([1-9]\d*)\s*")
_LONGEST_LINE = 1 << 20
_OTHER_FORMATS = {
    b"\x80": "it is a pickle: write it with gensim's save_word2vec_format",
    codecs.BOM_UTF16_LE: "it is UTF-16: save it as UTF-8",
    codecs.BOM_UTF16_BE: "it is UTF-16: save it as UTF-8",
}


def read_vectors(path: str | Path, words: Collection[str]) -> dict[str, np.ndarray]:
    """The float32 vectors that the file has for `words`. Its content tells its format.

    A word that is missing takes the first entry that differs from it only in case. Failing that,
    a fastText .bin builds its vector from subwords, and other formats leave it out.
    """
    with decompressed(Path(path), str(path)) as file:
        vectors = _read(file, words)
    for word, vector in vectors.items():
        if not np.isfinite(vector).all():
            raise InputError(f"{path}: the vector of {word!r} holds a number that is not finite")
    return {word: vectors[word] for word in words if word in vectors}


def write_vectors(path: str | Path, vectors: Mapping[str, np.ndarray]) -> None:
    """Write word2vec's text format, with enough digits to read the same float32 back."""
    shapes = {np.shape(vector) for vector in vectors.values()}
    if len(shapes) != 1:
        raise InputError(f"{path}: there must be one vector or more, all of one length")
    with replacing(Path(path)) as scratch, scratch.open("w", encoding="utf-8") as file:
        print(len(vectors), *shapes.pop(), file=file)
        for word, vector in vectors.items():
            if word.split() != [word]:
                raise InputError(f"{path}: the format cannot hold {word!r}, which is not one word")
            print(word, *np.asarray(vector, np.float32), file=file)


def _read(file: Stream, words: Collection[str]) -> dict[str, np.ndarray]:
    if file.peek(4)[:4] == fasttext.MAGIC:
        model = fasttext.FastTextFile(file)
        known = _choose(model.vocabulary(), words)
        return model.vectors({word: known.get(word, (word.encode(), None)) for word in words})
    records, parse = _records(file)
    return {word: parse(*record) for word, (_, record) in _choose(records, words).items()}


def _choose(
    entries: Iterable[tuple[bytes, Vector]], words: Collection[str]
) -> dict[str, tuple[bytes, Vector]]:
    """Each word's own entry, or else its first in another case: files put frequent words first."""
    wanted = defaultdict(list)
    for word in words:
        wanted[_folded(word)].append(word)
    exact: dict[str, tuple[bytes, Vector]] = {}
    alike: dict[str, tuple[bytes, Vector]] = {}
    for entry in entries:
        spelling = entry[0].decode(errors="replace")
        for word in wanted.get(_folded(spelling), ()):
            (exact if word == spelling else alike).setdefault(word, entry)
    return alike | exact


def _folded(word: str) -> str:
    return unicodedata.normalize("NFKC", word.casefold())


def _records(file: Stream) -> tuple[Records, Callable[[int, bytes], np.ndarray]]:
    """The file's records, and how to parse one: only the few that are wanted will be."""
    number, first = 0, b"\n"
    while first.isspace():
        number, first = number + 1, file.readline(_LONGEST_LINE).removeprefix(codecs.BOM_UTF8)
    for start, cause in _OTHER_FORMATS.items():
        if first.startswith(start):
            raise InputError(cause)
    if header := _HEADER.fullmatch(first):
        count, size = map(int, header.groups())
        if _is_binary(file, size):
            return _binary_records(file, count, size), lambda _, raw: np.frombuffer(raw, "<f4") + 0
        lines: Iterable[tuple[int, bytes]] = enumerate(file, number + 1)
    else:
        count, size = 0, len(first.split()) - 1
        if size < 1 or not all(map(_is_number, first.split()[1:])):
            raise InputError(
                f"line {number}: not word vectors. Expected a word and its numbers, separated by "
                "spaces, or word2vec's header (the number of words, then of dimensions)"
            )
        lines = enumerate(chain([first], file), number)
    return _text_records(lines, count, size), lambda number, line: _parse_line(number, line, size)


def _is_binary(file: Stream, size: int) -> bool:
    start = file.tell()
    sample = file.read(_LONGEST_LINE)
    file.seek(start)
    numbers = sample.lstrip().partition(b"\n")[0].split()[1:]
    if len(numbers) == size and all(map(_is_number, numbers)):
        return False
    return re.search(rb"[^\s -~]", sample.partition(b" ")[2][: 4 * size]) is not None


def _is_number(field: bytes) -> bool:
    try:
        float(field)
    except ValueError:
        return False
    return True


def _text_records(lines: Iterable[tuple[int, bytes]], count: int, size: int) -> Records:
    """An entry of several words, such as "at name@domain.com" or "bank 2", is passed over."""
    found, phrases = 0, 0
    for number, line in lines:
        if fields := line.split(maxsplit=1):
            found += 1
            if line.rstrip().count(b" ") <= size or len(line.split()) <= 1 + size:
                yield fields[0], (number, line)
            else:
                phrases += 1
    if found and phrases == found:
        raise InputError(f"every line has more than the {size} numbers that its header counts")
    if found < count:
        message = f"the vector file holds {found:,} of the {count:,} words that its header counts"
        warnings.warn(message, DwsiWarning, stacklevel=2)


def _parse_line(number: int, line: bytes, size: int) -> np.ndarray:
    fields = line.split()[1:]
    if len(fields) != size:
        raise InputError(f"line {number}: expected {size} numbers, found {len(fields)}")
    for field in fields:
        if not _is_number(field):
            raise InputError(f"line {number}: {field.decode(errors='replace')!r} is not a number")
    with np.errstate(over="ignore"):
        return np.array(fields, np.float32)


def _binary_records(file: Stream, count: int, size: int) -> Records:
    block, start = b"", 0
    for number in range(1, count + 1):
        while (space := block.find(b" ", start)) < 0 or space + 4 * size >= len(block):
            if not (more := file.read(_LONGEST_LINE)):
                raise InputError(f"the file is cut short, at word {number:,} of {count:,}")
            block, start = block[start:] + more, 0
        word, start = block[start:space].lstrip(b"\n"), space + 1 + 4 * size
        yield word, (number, block[space + 1 : start])
