"""What the package raises, warns and logs with."""

import importlib
import logging
import re
from types import ModuleType

# It tells what was done, such as where a backup went. The command line prints it.
log = logging.getLogger("dwsi_ppl")

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """Replace control characters, which could steer a terminal, by their escape codes."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)


class InputError(ValueError):
    """Bad input or settings. The message names the file, line and cause where there are any."""

    def __str__(self) -> str:
        return printable(super().__str__())


class DwsiWarning(UserWarning):
    """The work was done, but something about it should be checked."""

    def __str__(self) -> str:
        return printable(super().__str__())


def import_extra(module: str, extra: str, purpose: str) -> ModuleType:
    """Import an optional dependency, or say which extra provides it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise InputError(
            f"{purpose} needs the '{extra}' extra ({module} is missing). "
            f'In the dwsi_ppl source folder, run: pip install ".[{extra}]"'
        ) from error
