"""fastText's .bin format. Only the rows that are needed are read, so a file may exceed memory."""

import io
import struct
from collections import defaultdict
from collections.abc import Iterator, Mapping

import numpy as np

from dwsi_ppl.errors import InputError

MAGIC = struct.pack("<i", 793712314)

_SUPERVISED = 3
_AFTER_WORD = 10  # a closing zero, a count and a type


class FastTextFile:
    """A file read from front to back, as gzip needs: first `vocabulary`, then `vectors`."""

    def __init__(self, file: io.BufferedIOBase) -> None:
        self._file = file
        version, self._size, kind, self._buckets, shortest, longest = self._unpack("<4xii24x4i12x")
        if version not in (11, 12):
            raise InputError(f"fastText's format {version} is not known: use the .vec file")
        has_subwords = self._buckets > 0 and (version, kind) != (11, _SUPERVISED)
        self._lengths = range(shortest, longest + 1 if has_subwords else 0)
        self._entries, self._words, self._pruned = self._unpack("<ii12xq")

    def vocabulary(self) -> Iterator[tuple[bytes, int]]:
        """Each word with its row. A classifier's labels come last, and are passed over."""
        for row in range(self._entries):
            word = b""
            while (end := (ahead := self._read(_AFTER_WORD)).find(0)) < 0:
                word += ahead
            self._read(end)
            if row < self._words:
                yield word + ahead[:end], row

    def vectors(self, entries: Mapping[str, tuple[bytes, int | None]]) -> dict[str, np.ndarray]:
        """Per word, the mean of its own row, if it has one, and the rows of its subwords."""
        if self._pruned >= 0 or self._unpack("?")[0]:
            raise InputError("a quantised fastText model (.ftz) cannot be read: use the .bin")
        height, width = self._unpack("<qq")
        if (height, width) != (self._words + self._buckets, self._size) or width < 1:
            raise InputError("the fastText model is damaged: its header and its table disagree")
        users, counts = defaultdict(list), {}
        for word, (spelling, word_row) in entries.items():
            rows = [*([] if word_row is None else [word_row]), *self._subword_rows(spelling)]
            counts[word] = len(rows)
            for row in rows:
                users[row].append(word)
        sums = {word: np.zeros(width, np.float32) for word, count in counts.items() if count}
        start = self._file.tell()
        for row in sorted({*users, height - 1}):  # the last row shows that the file is whole
            self._file.seek(start + 4 * width * row)
            vector = np.frombuffer(self._read(4 * width), "<f4")
            for word in users[row]:
                sums[word] += vector
        return {word: total / counts[word] for word, total in sums.items()}

    def _subword_rows(self, spelling: bytes) -> Iterator[int]:
        if spelling == b"</s>":
            return
        letters = [letter.encode() for letter in f"<{spelling.decode(errors='replace')}>"]
        for first in range(len(letters)):
            digest = 2166136261  # FNV-1a, over signed bytes
            for length, letter in enumerate(letters[first : first + self._lengths.stop - 1], 1):
                for byte in letter:
                    digest = (digest ^ (byte - 256 * (byte > 127))) * 16777619 & 0xFFFFFFFF
                lone_bracket = length == 1 and first in (0, len(letters) - 1)
                if length in self._lengths and not lone_bracket:
                    yield self._words + digest % self._buckets

    def _unpack(self, layout: str) -> tuple[int, ...]:
        return struct.unpack(layout, self._read(struct.calcsize(layout)))

    def _read(self, size: int) -> bytes:
        if len(raw := self._file.read(size)) < size:
            raise InputError("the fastText model is cut short")
        return raw
