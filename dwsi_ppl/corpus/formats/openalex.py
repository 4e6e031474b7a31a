"""The works of OpenAlex, whose abstracts come as an index of each word's positions."""

import math
import re
from typing import Any

INDEX = "abstract_inverted_index"


def as_record(work: dict[str, Any]) -> dict[str, Any]:
    """Its plain fields, `abstract` and `journal`. Nested ones would be mistaken for our columns."""
    index = work[INDEX] if isinstance(work[INDEX], dict) else {}
    words = [
        (_place(position), word)
        for word, positions in index.items()
        for position in (positions if isinstance(positions, list) else [positions])
    ]
    journal: Any = work
    for key in "primary_location", "source", "display_name":
        journal = journal.get(key) if isinstance(journal, dict) else None
    plain = {
        name: value
        for name, value in work.items()
        if not isinstance(value, dict | list | None) and name != INDEX
    }
    abstract = " ".join(word for _, word in sorted(words))
    return plain | {"abstract": abstract or plain.get("title", ""), "journal": journal}


def _place(position: object) -> float:
    """A word whose position is unreadable goes last."""
    return float(str(position)) if re.fullmatch(r"[0-9]+(\.0+)?", str(position)) else math.inf
