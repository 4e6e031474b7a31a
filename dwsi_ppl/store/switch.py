"""Replacing several files of a folder at one stroke, so that a crash never leaves a mixture.

For a moment each file is a link that leads through one more link, and turning that one changes
them all. At rest they are plain files.
"""

import os
import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

_WORK = Path(".switch")
_OLD, _NEW, _NOW, _SPARE = (_WORK / name for name in ("old", "new", "now", "spare"))


@contextmanager
def switching(folder: Path, gone: Collection[str], last: str) -> Iterator[Path]:
    """Yield a place for the new files. Those named in `gone` are deleted unless they come anew.

    Where the file system has no links, the files are renamed in turn, and the `last` one last.
    """
    settle(folder)
    try:
        (folder / _NEW).mkdir(parents=True)
        yield folder / _NEW
        names = {path.name for path in (folder / _NEW).iterdir()}
        names |= {name for name in gone if (folder / name).exists()}
        try:
            _link_old(folder, names)
        except OSError:
            for name in sorted(names, key=lambda name: name == last):
                _move(folder / _NEW / name, folder / name)
        else:
            for name in names:
                _point(folder, name, _NOW / name)
            _point(folder, _NOW, _NEW.name)
    finally:
        settle(folder)


def settle(folder: Path) -> None:
    """Make plain files of what the folder shows now, if a switch was left half done."""
    if not (folder / _WORK).is_dir():
        return
    for path in folder.iterdir():
        if path.is_symlink() and path.readlink() == _NOW / path.name:
            _move(folder / _NOW / path.name, path)
    shutil.rmtree(folder / _WORK)


def _link_old(folder: Path, names: Collection[str]) -> None:
    (folder / _OLD).mkdir()
    for name in names:
        if (folder / name).exists():
            os.link((folder / name).resolve(), folder / _OLD / name)
    _point(folder, _NOW, _OLD.name)


def _point(folder: Path, link: Path | str, to: Path | str) -> None:
    (folder / _SPARE).symlink_to(to)
    (folder / _SPARE).replace(folder / link)


def _move(source: Path, destination: Path) -> None:
    if source.exists():
        source.replace(destination)
    else:
        destination.unlink()
