"""The works of OpenAlex, whose abstracts come as an index of each word's positions."""

from typing import Any

INDEX = "abstract_inverted_index"


def as_record(work: dict[str, Any]) -> dict[str, Any]:
    """Its plain fields, `abstract` and `journal`. Nested ones would be mistaken for our columns."""
    index = work[INDEX] if isinstance(work[INDEX], dict) else {}
    words = [
        (int(position), word)
        for word, positions in index.items()
        for position in (positions if isinstance(positions, list) else ())
        if str(position)[:9].isdecimal() and not str(position)[9:]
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
