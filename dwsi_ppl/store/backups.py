"""Copies of files that may hold a user's judgements. Nothing ever deletes them."""

import hashlib
from datetime import datetime
from pathlib import Path

from dwsi_ppl.files import replacing

FOLDER = "backup"


def keep(folder: Path, name: str, content: bytes) -> Path:
    """Put the content of a file of that `name` into a run's backups, unless it is there."""
    stem, ending = Path(name).stem, f"-{hashlib.sha256(content).hexdigest()[:8]}{Path(name).suffix}"
    (place := folder / FOLDER).mkdir(exist_ok=True)
    if known := [path for path in place.iterdir() if path.name.endswith(ending)]:
        return known[0]
    with replacing(path := place / f"{stem}-{datetime.now():%Y-%m-%d-%H%M%S}{ending}") as scratch:
        scratch.write_bytes(content)
    return path
