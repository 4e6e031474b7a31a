"""A package's public names, each imported when it is first used."""

import importlib
from collections.abc import Callable, Mapping
from typing import Any


def attributes(package: str, modules: Mapping[str, list[str]]) -> Callable[[str], Any]:
    """The package's `__getattr__`, given the names that each of its modules holds, if any."""

    def find(name: str) -> Any:
        if modules.get(name) == []:
            return importlib.import_module(f"{package}.{name}")
        for module, names in modules.items():
            if name in names:
                return getattr(importlib.import_module(f"{package}.{module}"), name)
        raise AttributeError(f"module '{package}' has no attribute '{name}'")

    return find
