"""A cache of encoded texts on disk. If it fails, the texts are simply encoded again."""

import hashlib
import sqlite3
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress

import numpy as np
from numpy.typing import DTypeLike

from dwsi_ppl.cache import KINDS, cache_folder

_TABLE = "CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB, checksum INTEGER)"
_DELETE_OLDEST = "DELETE FROM vectors WHERE rowid <= (SELECT MAX(rowid) FROM vectors) - ?"


class VectorCache:
    """One model's vectors, filed under a digest of each text. The texts are not kept."""

    def __init__(self, fingerprint: str, dtype: DTypeLike = "<f4") -> None:
        folder, self._dtype = cache_folder("vectors"), np.dtype(dtype)
        self._path = folder / f"{fingerprint}.sqlite" if folder else None

    def read(self, texts: Iterable[str]) -> dict[str, np.ndarray]:
        found = {}
        with self._ignoring_failure(), closing(self._connect()) as database:
            for text in texts:
                key = _key(text)
                query = "SELECT vector, checksum FROM vectors WHERE key = ?"
                for vector, checksum in database.execute(query, [key]):
                    if isinstance(vector, bytes) and zlib.crc32(key + vector) == checksum:
                        found[text] = np.frombuffer(vector, self._dtype)
        return found

    def write(self, vectors: Mapping[str, np.ndarray]) -> None:
        pairs = ((_key(text), row.astype(self._dtype).tobytes()) for text, row in vectors.items())
        rows = [(key, vector, zlib.crc32(key + vector)) for key, vector in pairs]
        with self._ignoring_failure(), closing(self._connect()) as database, database:
            database.executemany("REPLACE INTO vectors VALUES (?, ?, ?)", rows)
            # One model may fill half the cache. SQLite reuses the room of the oldest rows.
            most = KINDS["vectors"].most_bytes // 2 // max((len(row[1]) for row in rows), default=1)
            database.execute(_DELETE_OLDEST, [most])

    def _connect(self) -> sqlite3.Connection:
        database = sqlite3.connect(self._path or ":memory:")
        try:
            database.execute("PRAGMA synchronous = OFF")  # the checksums catch a torn write
            database.execute(_TABLE)
        except sqlite3.Error:
            database.close()
            raise
        return database

    @contextmanager
    def _ignoring_failure(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.OperationalError:  # locked, read-only or full
            pass
        except sqlite3.DatabaseError:  # damaged: start it again
            if self._path:
                with suppress(OSError):
                    self._path.unlink()


def _key(text: str) -> bytes:
    return hashlib.blake2b(text.encode(), digest_size=16).digest()
