"""A file as blocks of bytes or text, whatever its compression, encoding and line ends."""

import codecs
import io
import json
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import BinaryIO, Self

import polars as pl

from dwsi_ppl import packed
from dwsi_ppl.corpus import limits
from dwsi_ppl.errors import InputError

BLOCK = 8_000_000  # bytes
_SAMPLE = 1 << 20
WESTERN = "Windows-1252"
_ADVICE = "Name its encoding with --encoding, such as cp1250 or cp1251"


def is_encoding(name: str) -> bool:
    try:
        io.TextIOWrapper(io.BytesIO(), name)
    except (LookupError, ValueError):
        return False
    return True


@dataclass(frozen=True)
class File:
    path: Path
    name: str  # as the user knows it
    encoding: str | None = None  # that the user gave

    @classmethod
    def named(cls, path: str | os.PathLike[str], encoding: str | None = None) -> Self:
        return cls(Path(path), Path(path).name, encoding)

    @property
    def suffix(self) -> str:
        """The ending that tells the format: `.tsv` for `uses.TSV.gz`."""
        path = Path(self.path.name.lower())
        return Path(path.stem).suffix if path.suffix in packed.SUFFIXES else path.suffix

    def at(self, line: int) -> str:
        return f"{self.name}, line {line}"

    def chunks(self, size: int | None = None) -> Iterator[bytes]:
        """The decompressed bytes."""
        with self.path.open("rb") as raw:
            try:
                stream, length = packed.unpacked(raw), 0
                while chunk := stream.read(size or BLOCK):
                    length += len(chunk)
                    limits.check_expansion(os.fstat(raw.fileno()).st_size, length)
                    yield chunk
            except InputError as error:
                raise InputError(f"{self.name}: {error}") from error
            except packed.DAMAGE as error:
                raise InputError(f"{self.name}: damaged or cut short ({error})") from error

    def seekable(self) -> BinaryIO:
        """The file for a reader that jumps about in it: in memory, if it is compressed."""
        is_packed = self.path.suffix.lower() in packed.SUFFIXES
        return io.BytesIO(b"".join(self.chunks())) if is_packed else self.path.open("rb")

    @cached_property
    def codec(self) -> str:
        """Unicode where the file says or shows so, or else its `encoding`, or Windows-1252."""
        chunks = self.chunks(_SAMPLE)
        start = next(chunks, b"")
        if (marked := json.detect_encoding(start)) != "utf-8":
            return marked
        sample = next((own for own in chain([start], chunks) if not own.isascii()), b"")
        runs = re.findall(rb"[\x80-\xff]+", sample)[:10_000]
        unicode = sum(own.decode(errors="ignore").encode() == own for own in runs)
        if self.encoding:
            return "utf-8" if unicode > 0.9 * len(runs) else self.encoding
        # Western text has its odd bytes singly, where Greek or Cyrillic has them in runs.
        is_western = unicode <= len(runs) / 10 and 0 < sum(map(len, runs)) <= 2 * len(runs)
        return WESTERN if is_western else "utf-8"

    def texts(self, size: int | None = None) -> Iterator[str]:
        """The text, in pieces that may end anywhere. Every line end is a line feed."""
        decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(self.codec)(), True)
        line = 1
        for chunk in chain(self.chunks(size), [b""]):
            try:
                text = decoder.decode(chunk.replace(b"\r\r\n", b"\r\n"), final=not chunk)
            except UnicodeError as error:
                line += chunk[: getattr(error, "start", 0)].count(b"\n")
                name = self.codec.upper().removesuffix("-SIG")
                raise InputError(
                    f"{self.at(line)}: not {name} text throughout. {_ADVICE}"
                ) from error
            if "\0" in text:
                line += text.count("\n", 0, text.index("\0"))
                raise InputError(f"{self.at(line)}: binary data where text was expected")
            line += text.count("\n")
            yield text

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
