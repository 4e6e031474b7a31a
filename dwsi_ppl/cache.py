"""Where results that can be made again are kept between runs."""

import os
from contextlib import suppress
from pathlib import Path

import platformdirs


def cache_folder(name: str) -> Path | None:
    """A private folder under $DWSI_CACHE or the user's cache, or None if it cannot be written."""
    with suppress(OSError, RuntimeError):  # RuntimeError: there is no home folder
        root = Path(os.environ.get("DWSI_CACHE") or platformdirs.user_cache_dir("dwsi_ppl"))
        folder = root.expanduser() / name
        folder.parent.mkdir(0o700, parents=True, exist_ok=True)
        folder.mkdir(0o700, exist_ok=True)
        folder.chmod(0o700)  # fails where the folder is someone else's
        return folder
    return None
