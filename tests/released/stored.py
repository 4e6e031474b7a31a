"""Unpacking what the release stored, and comparing today's results with its own."""

import json
import tarfile
from pathlib import Path

import pytest

ARCHIVES = Path(__file__).with_name("format2")


def unpack(name, folder):
    """Returns what the release gave for this archive."""
    with tarfile.open(ARCHIVES / f"{name}.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return json.loads((folder / "expected.json").read_text())


def assert_holds(found, expected, absolute=1e-5, relative=1e-5, place="result"):
    """All of `expected` is in `found`, which may have further keys and columns."""
    if isinstance(expected, dict):
        assert not expected.keys() - found.keys(), f"{place} lacks {expected.keys() - found.keys()}"
        for key, part in expected.items():
            assert_holds(found[key], part, absolute, relative, f"{place}/{key}")
    elif isinstance(expected, list):
        assert found is not None and len(found) == len(expected), f"{place} has another length"
        if found != expected:
            for number, part in enumerate(expected):
                assert_holds(found[number], part, absolute, relative, f"{place}/{number}")
    elif "verdict" in place and expected in ("healthy", "unchecked"):
        # The release did not check its chains. A verdict that is worked out again does.
        assert found in (expected, "not mixed", "approximate"), f"{place} is {found!r}"
    else:
        if isinstance(expected, float):
            expected = pytest.approx(expected, abs=absolute, rel=relative, nan_ok=True)
        assert found == expected, f"{place} is {found!r}, and was {expected!r}"
