"""The spaces that print would have between a use's word and its two sides."""

import re

from dwsi_ppl.features.segmentation import UNSPACED

_WIDE = rf"{UNSPACED}|[\u3001-\u303f\uff01-\uff20]"  # Their punctuation has no spaces either.
_OPENS = re.compile(rf"""(?:[(\[{{‘“«]|\w[-/]|(?<!\S)["']|{_WIDE})$""")
_CLOSES = re.compile(rf"""[.,;:!?)\]}}’”»%]|[-/]\w|["'](?!\w)|'\w\w?\b|{_WIDE}""")


def spaced(left: str, right: str) -> tuple[str, str]:
    before = bool(left) and not _OPENS.search(left[-3:])
    after = bool(right) and not _CLOSES.match(right)
    return left + " " * before, " " * after + right
