"""Lists the commands and Python names that the docs promise. surface.json is the release's list."""

import contextlib
import dataclasses
import importlib
import inspect
import io
import re

from dwsi_ppl.cli import main

MODULES = ("dwsi_ppl", "dwsi_ppl.models", "dwsi_ppl.acronyms")
# Users get these from a function, and never construct them.
_RETURNED = ("Fit", "Model", "Mined")


def commands(*words):
    """The flags of this command and of each one below it, read from their help."""
    with contextlib.redirect_stdout(io.StringIO()) as printed, contextlib.suppress(SystemExit):
        main([*words, "--help"])
    options, _, below = printed.getvalue().partition("\nCommands:\n")
    found = {" ".join(["dwsi", *words]): re.findall(r"^  (--[a-z-]+)", options, re.MULTILINE)}
    for name in re.findall(r"^  (\S+)", below, re.MULTILINE):
        found |= commands(*words, name)
    return found


def python_names():
    """The parameters of each public function, class and method. An attribute has none."""
    found = {}
    for module in map(importlib.import_module, MODULES):
        for name in module.__all__:
            value, path = getattr(module, name), f"{module.__name__}.{name}"
            is_class = inspect.isclass(value)
            has_no_signature = name in _RETURNED or (is_class and issubclass(value, Exception))
            found[path] = _parameters(None if has_no_signature else value)
            if name in _RETURNED or (is_class and issubclass(value, tuple)):
                found |= {f"{path}.{n}": _parameters(member) for n, member in _members(value)}
    return found


def _members(cls):
    members = dict(vars(cls))
    if dataclasses.is_dataclass(cls):
        members |= {field.name: None for field in dataclasses.fields(cls)}
    return [(name, member) for name, member in members.items() if not name.startswith("_")]


def _parameters(value):
    """`positional` is in order. `optional` has those with a default, and `**` for any keyword."""
    if not callable(value):
        return {"positional": [], "keyword": [], "optional": []}
    signature = inspect.signature(value.__init__ if _has_init(value) else value)
    listed = [p for p in signature.parameters.values() if p.name != "self"]
    any_keyword = ["**" for p in listed if p.kind is p.VAR_KEYWORD]
    return {
        "positional": [p.name for p in listed if p.kind is p.POSITIONAL_OR_KEYWORD],
        "keyword": [p.name for p in listed if p.kind is p.KEYWORD_ONLY],
        "optional": [p.name for p in listed if p.default is not p.empty] + any_keyword,
    }


def _has_init(value):
    """NumPyro's metaclass hides the signature of a distribution."""
    return inspect.isclass(value) and not issubclass(value, tuple)
