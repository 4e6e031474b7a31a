"""A file as blocks of bytes or text, whatever its compression, encoding and line ends."""

import bz2
import codecs
import gzip
import io
import lzma
import os
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO, Self

import polars as pl
import pyarrow as pa

from dwsi_ppl.corpus import limits
from dwsi_ppl.errors import InputError

BLOCK = 8_000_000  # bytes
_PACKED = (".gz", ".bz2", ".xz", ".zst", ".zip")
_DAMAGE = (OSError, EOFError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}


@dataclass(frozen=True)
class File:
    path: Path
    name: str  # as the user knows it

    @classmethod
    def named(cls, path: str | os.PathLike[str]) -> Self:
        return cls(Path(path), Path(path).name)

    @property
    def suffix(self) -> str:
        """The ending that tells the format: `.tsv` for `uses.TSV.gz`."""
        path = Path(self.path.name.lower())
        return Path(path.stem).suffix if path.suffix in _PACKED else path.suffix

    def at(self, line: int) -> str:
        return f"{self.name}, line {line}"

    def chunks(self, size: int | None = None) -> Iterator[bytes]:
        """The decompressed bytes."""
        packed, unpacked = self.path.stat().st_size, 0
        with ExitStack() as stack:
            raw = stack.enter_context(self.path.open("rb"))
            try:
                stream = stack.enter_context(self._unpacked(raw))
                while chunk := stream.read(size or BLOCK):
                    unpacked += len(chunk)
                    limits.check_expansion(packed, unpacked, self.name)
                    yield chunk
            except _DAMAGE as error:
                raise InputError(f"{self.name}: damaged or cut short ({error})") from error

    def _unpacked(self, raw: Any) -> Any:
        magic = raw.peek(10)[:10]
        if magic.startswith(b"\x1f\x8b"):
            return gzip.open(raw)
        if re.match(rb"BZh\d1AY&SY", magic):
            return bz2.open(raw)
        if magic.startswith(b"\xfd7zXZ"):
            return lzma.open(raw)
        if magic.startswith(b"\x28\xb5\x2f\xfd"):
            return pa.CompressedInputStream(raw, "zstd")
        if not magic.startswith(b"PK\x03\x04"):
            return raw
        archive = zipfile.ZipFile(raw)
        names = [name for name in archive.namelist() if not re.search("/$|^__MACOSX/", name)]
        if "xl/workbook.xml" in names:
            raw.seek(0)
            return raw
        if len(names) != 1:
            raise InputError(f"{self.name}: an archive of {len(names)} files. Unpack it first")
        return archive.open(names[0])

    def seekable(self) -> BinaryIO:
        """The file for a reader that jumps about in it: in memory, if it is compressed."""
        is_packed = self.path.suffix.lower() in _PACKED
        return io.BytesIO(b"".join(self.chunks())) if is_packed else self.path.open("rb")

    def texts(self, size: int | None = None) -> Iterator[str]:
        """The text, in pieces that may end anywhere. Every line end is a line feed."""
        chunks = self.chunks(size)
        first = next(chunks, b"")
        decoder = _Decoder(first)
        line, held = 1, ""
        for chunk in chain([first.removeprefix(codecs.BOM_UTF8)], chunks, [b""]):
            try:
                text = held + decoder.decode(chunk)
            except UnicodeDecodeError as error:
                line += error.object[: error.start].count(b"\n")
                raise InputError(
                    f"{self.at(line)}: not UTF-8, UTF-16 or Windows-1252 text throughout. "
                    "Save the file as UTF-8"
                ) from error
            if "\0" in text:
                line += text.count("\n", 0, text.index("\0"))
                raise InputError(f"{self.at(line)}: binary data where text was expected")
            text, held = (text[:-1], "\r") if chunk and text.endswith("\r") else (text, "")
            if "\r" in text:
                text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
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


class _Decoder:
    """Unicode where the file says or shows so, or else Windows-1252."""

    def __init__(self, start: bytes) -> None:
        marked = [name for mark, name in _MARKS.items() if start.startswith(mark)]
        even, odd = start[:200:2].count(0), start[1:200:2].count(0)
        if not marked and max(even, odd) > len(start[:200]) / 4 > 4 * min(even, odd):
            marked = ["utf-16-be" if even > odd else "utf-16-le"]
        self._decoder = codecs.getincrementaldecoder(marked[0] if marked else "utf-8")()
        self._settled = bool(marked) or start.startswith(codecs.BOM_UTF8)

    def decode(self, chunk: bytes) -> str:
        try:
            text = self._decoder.decode(chunk, final=not chunk)
        except UnicodeDecodeError as error:
            if self._settled or not _is_western(error.object):
                raise
            self._decoder = codecs.getincrementaldecoder("cp1252")()
            text = self._decoder.decode(error.object)
        self._settled |= not text.isascii()
        return text


def _is_western(raw: bytes) -> bool:
    """Western text has its odd bytes singly, where Greek, Cyrillic or UTF-8 has them in runs."""
    runs = re.findall(rb"[\x80-\xff]+", raw)
    unicode = sum(run.decode(errors="ignore").encode() == run for run in runs)
    return sum(map(len, runs)) <= 2 * len(runs) and unicode <= len(runs) / 10
