"""What the package raises and warns with."""

import importlib
from types import ModuleType


class InputError(ValueError):
    """Bad input or settings. The message names the file, line and cause where there are any."""


class DwsiWarning(UserWarning):
    """The work was done, but something about it needs a look."""


def import_extra(module: str, extra: str, purpose: str) -> ModuleType:
    """Import an optional dependency, or say which extra provides it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise InputError(
            f"{purpose} needs the '{extra}' extra ({module} is missing). "
            f'In the dwsi_ppl source folder, run: pip install ".[{extra}]"'
        ) from error
