"""Sizes far above real use, beyond which a file is refused."""

import re

from dwsi_ppl.errors import InputError

LINE_LENGTH = 64_000_000  # characters in a line, a record or a text file
NESTING = 100  # levels of JSON, XML or braces
EXPANSION = 200  # A compressed file may grow to so many times its size.
FREE_EXPANSION = 200_000_000  # Any file may grow to so many bytes.


def check_length(length: int, place: str) -> None:
    if length > LINE_LENGTH:
        raise InputError(f"{place}: longer than the limit of {LINE_LENGTH:,} characters")


def check_nesting(depth: int, place: str, most: int = NESTING) -> None:
    if depth > most:
        raise InputError(f"{place}: nested deeper than the limit of {most} levels")


def check_braces(text: str, place: str) -> None:
    """As `check_nesting`, for RTF and LaTeX."""
    depth = 0
    for found in re.finditer(r"\\.|[{}]", text):
        depth += (found[0] == "{") - (found[0] == "}")
        check_nesting(depth, place)


def most_bytes(size_on_disk: int) -> int:
    return max(FREE_EXPANSION, EXPANSION * size_on_disk)


def check_expansion(size_on_disk: int, size: int, place: str = "") -> None:
    if size > most_bytes(size_on_disk):
        raise InputError(
            f"{place}{': ' * bool(place)}decompresses to more than the limit of {EXPANSION} times "
            "its size. If it is sound, decompress it first"
        )
