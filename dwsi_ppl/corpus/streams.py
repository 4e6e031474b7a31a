"""An input file as blocks of bytes or text, whatever its compression, encoding and line ends."""

import codecs
import io
import json
import os
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import BinaryIO, Self

import polars as pl

from dwsi_ppl.corpus import limits
from dwsi_ppl.errors import InputError
from dwsi_ppl.files import COMPRESSED, decompressed

BLOCK = 8_000_000  # bytes that are read at once
_ADVICE = (
    'Save it as UTF-8 ("CSV UTF-8" in Excel), or name a corpus\'s encoding with --encoding: '
    "cp1252 for Western Windows text, cp1250 for Central European, cp1251 for Cyrillic"
)


def is_encoding(name: str) -> bool:
    try:
        io.TextIOWrapper(io.BytesIO(), name)
    except (LookupError, ValueError):
        return False
    return True


@dataclass(frozen=True)
class File:
    path: Path
    name: str  # as messages show it
    encoding: str | None = None  # the user's --encoding

    @classmethod
    def named(cls, path: str | os.PathLike[str], encoding: str | None = None) -> Self:
        return cls(Path(path), Path(path).name, encoding)

    @property
    def suffix(self) -> str:
        """The ending that tells the format: `.tsv` for `uses.TSV.gz`."""
        path = Path(self.path.name.lower())
        return Path(path.stem).suffix if path.suffix in COMPRESSED else path.suffix

    def at(self, line: int) -> str:
        return f"{self.name}, line {line}"

    def chunks(self, size: int | None = None) -> Iterator[bytes]:
        """The decompressed bytes."""
        with decompressed(self.path, self.name) as stream:
            size_on_disk, length = self.path.stat().st_size, 0
            while chunk := stream.read(size or BLOCK):
                length += len(chunk)
                limits.check_expansion(size_on_disk, length)
                yield chunk

    def seekable(self) -> BinaryIO:
        """Open the file for a reader that seeks in it. A compressed one is held in memory."""
        is_compressed = self.path.suffix.lower() in COMPRESSED
        return io.BytesIO(b"".join(self.chunks())) if is_compressed else self.path.open("rb")

    @cached_property
    def _codec(self) -> str:
        """UTF-8, or the UTF-16 or UTF-32 that the first bytes show. No other is ever guessed.

        The user's `encoding` is only for files that are not Unicode, since a folder may hold both.
        """
        unicode = json.detect_encoding(next(self.chunks(4), b""))
        if self.encoding and unicode == "utf-8":
            try:
                for _ in codecs.iterdecode(self.chunks(), unicode):
                    pass
            except UnicodeError:
                return self.encoding
        return unicode

    def texts(self, size: int | None = None) -> Iterator[str]:
        """The text, in pieces that may end anywhere. Every line end is a line feed."""
        decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(self._codec)(), True)
        line = 1
        for chunk in chain(self.chunks(size), [b""]):
            try:
                text = decoder.decode(chunk.replace(b"\r\r\n", b"\r\n"), final=not chunk)
            except UnicodeError as error:
                line += chunk[: getattr(error, "start", 0)].count(b"\n")
                codec = self._codec.upper().removesuffix("-SIG")
                raise InputError(f"{self.at(line)}: not {codec} text. {_ADVICE}") from error
            if "\0" in text:
                line += text.count("\n", 0, text.index("\0"))
                raise InputError(f"{self.at(line)}: binary data where text was expected")
            line += text.count("\n")
            yield text

    def whole_text(self) -> str:
        whole = ""
        for text in self.texts():
            whole += text
            limits.check_length(len(whole), self.name)
        return whole

    def head(self) -> str:
        """Enough of the start to tell the format by."""
        return next(self.texts(1 << 16))

    def blocks(self) -> Iterator[tuple[int, str]]:
        """Runs of whole lines, each with the number of its first line."""
        line, rest = 1, ""
        for text in self.texts():
            block, end, tail = text.rpartition("\n")
            limits.check_length(len(rest) + (text.index(end) if end else len(text)), self.at(line))
            if end:
                yield line, f"{rest}{block}\n"
                line, rest = line + block.count("\n") + 1, ""
            rest += tail
        if rest:
            yield line, f"{rest}\n"

    def lines(self) -> Iterator[pl.DataFrame]:
        """Every line, as frames of `line` and `text`."""
        for first, block in self.blocks():
            text = pl.Series("text", [block[:-1]]).str.split("\n")[0]
            yield pl.DataFrame({"text": text}).with_row_index("line", first)
