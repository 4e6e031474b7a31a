"""Copies of files that may hold a user's work. Nothing ever deletes them."""

import filecmp
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

from dwsi_ppl.errors import log
from dwsi_ppl.files import digest, replacing

FOLDER = "backup"


def keep(path: Path, folder: Path) -> Path:
    """Copy the file into the backups of the `folder`, unless they have its content already."""
    ending = f"-{digest(path)[:8]}{path.suffix}"
    (place := folder / FOLDER).mkdir(exist_ok=True)
    if known := [copy for copy in place.iterdir() if copy.name.endswith(ending)]:
        return known[0]
    copy = place / f"{path.stem[:100]}-{datetime.now():%Y-%m-%d-%H%M%S}{ending}"
    with replacing(copy) as scratch:
        shutil.copyfile(path, scratch)
    return copy


@contextmanager
def replacing_output(path: Path, folder: Path | None = None) -> Iterator[Path]:
    """As `replacing`, for a file that the user names. One that is there already may be her work.

    So it is kept in the backups of the `folder`, which is by default its own.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as scratch:
        yield scratch
        if path.exists() and not filecmp.cmp(path, scratch, shallow=False):
            log.info(f"The earlier {path} is kept as {keep(path, folder or path.parent)}.")
