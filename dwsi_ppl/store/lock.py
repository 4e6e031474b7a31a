"""Keeping a second writer out of a run's folder."""

import errno
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from filelock import FileLock, SoftFileLock, Timeout

from dwsi_ppl.errors import InputError

_LOCK, _MARKER = ".lock", ".writing"
_NO_LOCKS = errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """It can be nested. On a share that has no locks, the presence of a file stands for one."""
    place, advice = folder.resolve(), ""
    with ExitStack() as held:
        try:
            try:
                held.enter_context(FileLock(place / _LOCK, is_singleton=True).acquire(timeout=0))
            except (OSError, NotImplementedError) as error:
                if isinstance(error, OSError) and error.errno not in _NO_LOCKS:
                    raise
                advice = f". If there is none, delete {folder / _MARKER}"
                marker = SoftFileLock(place / _MARKER, is_singleton=True)
                held.enter_context(marker.acquire(timeout=0))
        except Timeout:
            message = f"another process is writing to {folder}. Wait for it to end"
            raise InputError(message + advice) from None
        yield
