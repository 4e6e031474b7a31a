"""Replacing several files of a folder together, by plain renames, which every system has.

All the old files are moved aside before any new one comes, so the folder never shows a mixture.
Until the last step the change can be taken back: at once if a rename fails, as when Excel holds
a table open, or by the next command if the process was killed.
"""

import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from dwsi_ppl.errors import InputError

_WORK = Path(".saving")
_NEW, _OLD, _ADDED, _DONE = (_WORK / name for name in ("new", "old", "added", "done"))


@contextmanager
def staging(folder: Path, index: str) -> Iterator[Path]:
    """Yield a place for the new files. Unless they are then `switch`ed in, nothing changes.

    The `index` is the one file that readers start from. It is never absent, even for a moment.
    """
    try:
        (folder / _NEW).mkdir(parents=True)
        yield folder / _NEW
    finally:
        settle(folder, index)


def switch(folder: Path, gone: Collection[str], index: str) -> None:
    """Show the staged files. Those named in `gone` are deleted, unless they come anew."""
    new = sorted((path.name for path in (folder / _NEW).iterdir()), key=lambda n: (n != index, n))
    present = sorted(name for name in {*new, *gone} if (folder / name).exists())
    (folder / _ADDED).mkdir()
    for name in {*new} - {*present}:
        (folder / _ADDED / name).touch()
    (folder / _DONE).mkdir()
    if index in present:
        shutil.copy2(folder / index, folder / _DONE / index)
    (folder / _DONE).rename(folder / _OLD)  # From here on, `settle` takes the change back.
    try:
        for name in present:
            if name != index:
                (folder / name).replace(folder / _OLD / name)
        for name in new:
            (folder / _NEW / name).replace(folder / name)
    except PermissionError as error:
        raise InputError(
            f"{folder / name} cannot be replaced, so nothing was changed. If it is open in another "
            "program, such as Excel, close it and run the command again"
        ) from error
    (folder / _OLD).rename(folder / _DONE)


def is_unfinished(folder: Path) -> bool:
    return (folder / _OLD).is_dir()


def settle(folder: Path, index: str) -> None:
    """Take back a switch that did not finish. It is safe to stop this, and to run it again."""
    if is_unfinished(folder):
        old = sorted((folder / _OLD).iterdir(), key=lambda path: path.name != index)
        for name in {path.name for path in old} - {index}:
            (folder / name).unlink(missing_ok=True)
        for marker in (folder / _ADDED).iterdir():
            (folder / marker.name).unlink(missing_ok=True)
        for path in old:
            if path.name != index:
                path.rename(folder / path.name)
            elif path.read_bytes() != (folder / index).read_bytes():
                path.replace(folder / index)
        (folder / _OLD).rename(folder / _DONE)
    if (folder / _WORK).is_dir():
        shutil.rmtree(folder / _WORK)
