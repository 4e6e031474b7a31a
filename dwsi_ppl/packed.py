"""Opening a file that may be compressed. Its first bytes tell how."""

import bz2
import gzip
import lzma
import re
import sys
import zipfile
import zlib
from typing import Any

from dwsi_ppl.errors import InputError

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

SUFFIXES = (".gz", ".bz2", ".xz", ".zst", ".zip")
DAMAGE = (
    OSError,
    EOFError,
    RuntimeError,
    zlib.error,
    lzma.LZMAError,
    zipfile.BadZipFile,
    zstd.ZstdError,
)
_LONG_WINDOW = {int(zstd.DecompressionParameter.window_log_max): 31}  # as in Reddit's dumps


def unpacked(raw: Any) -> Any:
    """A reader of what is in this buffered binary file."""
    start = raw.peek(10)
    return next((own(raw) for mark, own in _OPENERS.items() if re.match(mark, start)), raw)


def _only_member(raw: Any) -> Any:
    archive = zipfile.ZipFile(raw)
    names = [name for name in archive.namelist() if not re.search("/$|^__MACOSX/", name)]
    if "xl/workbook.xml" in names:
        raw.seek(0)
        return raw
    if len(names) != 1:
        raise InputError(f"an archive of {len(names)} files. Unpack it first")
    return archive.open(names[0])


_OPENERS: dict[bytes, Any] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh\d1AY&SY": bz2.open,
    rb"\xfd7zXZ": lzma.open,
    rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18": lambda raw: zstd.open(raw, options=_LONG_WINDOW),
    rb"PK\x03\x04": _only_member,
}
