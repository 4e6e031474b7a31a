"""Where results that can be made again are kept between runs."""

import os
import re
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

import platformdirs


class Kind(NamedTuple):
    names: str  # A pattern for its files. Nothing else in its folder is ever deleted.
    most_bytes: int


KINDS = {
    "programs": Kind(r".*[0-9a-f]{64}-(traced|cache|atime)", 10**9),
    "vectors": Kind(r"[0-9a-f]{16,}(-b?float\d+|-int8)?\.sqlite", 8 * 10**9),
}


def cache_folder(name: str) -> Path | None:
    """A private folder under $DWSI_CACHE or the user's cache, or None if it cannot be written."""
    with suppress(OSError, RuntimeError):  # RuntimeError: there is no home folder
        root = Path(os.environ.get("DWSI_CACHE") or platformdirs.user_cache_dir("dwsi_ppl"))
        folder = root.expanduser() / name
        folder.parent.mkdir(0o700, parents=True, exist_ok=True)
        folder.mkdir(0o700, exist_ok=True)
        folder.chmod(0o700)  # fails where the folder is someone else's
        if name in KINDS:
            _prune_once(folder)
        return folder
    return None


def files(folder: Path) -> dict[Path, int]:
    """The bytes of each of a cache's files, the most recently used first."""
    found = {}
    for path in folder.iterdir():
        if re.fullmatch(KINDS[folder.name].names, path.name):
            with suppress(OSError):  # Another process may have deleted it.
                found[path] = path.stat()
    recent = sorted(found, key=lambda path: -max(found[path].st_atime, found[path].st_mtime))
    return {path: found[path].st_size for path in recent}


def prune(folder: Path, most_bytes: int) -> None:
    """Delete the least recently used files, until the rest are within `most_bytes`."""
    total = 0
    for path, size in files(folder).items():
        if (total := total + size) > most_bytes or not most_bytes:
            with suppress(OSError):
                path.unlink()


@cache
def _prune_once(folder: Path) -> None:
    prune(folder, KINDS[folder.name].most_bytes)
