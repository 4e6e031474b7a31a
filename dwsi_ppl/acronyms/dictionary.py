"""The dictionary: each acronym's possible expansions."""

import json
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from typing import Any

from dwsi_ppl.acronyms.records import json_values, open_file
from dwsi_ppl.corpus.options import FilePath
from dwsi_ppl.errors import InputError

Dictionary = dict[str, list[str]]
DictionarySource = FilePath | Mapping[str, Sequence[str]]

_SHAPE = '{"CNN": ["convolutional neural network", "Cable News Network"]}'
SORTED = 0.9  # A dictionary counts as sorted if this share of neighbouring expansions is in order.


def read_dictionary(source: DictionarySource) -> Dictionary:
    """Read and check a JSON file or a mapping. An acronym listed twice gets both lists."""
    if isinstance(source, Mapping):
        return _checked(source.items(), "the dictionary")
    values = list(json_values(open_file(source), json.JSONDecoder(object_pairs_hook=tuple)))
    if len(values) != 1 or not isinstance(values[0], tuple):
        raise InputError(f"{source}: a dictionary is one JSON object, such as {_SHAPE}")
    return _checked(values[0], str(source))


def _checked(entries: Iterable[tuple[Any, Any]], name: str) -> Dictionary:
    dictionary: Dictionary = {}
    for acronym, expansions in entries:
        is_list = isinstance(expansions, list | tuple) and len(expansions) > 0
        if not is_list or not all(isinstance(t, str) and t.strip() for t in [acronym, *expansions]):
            raise InputError(f"{name}: {acronym!r} needs a list of expansions, as in {_SHAPE}")
        known = dictionary.get(acronym.strip(), [])
        dictionary[acronym.strip()] = list(dict.fromkeys([*known, *expansions]))
    if not dictionary:
        raise InputError(f"{name}: no acronyms")
    return dictionary


def tidy(expansion: str) -> str:
    """The same for spellings that look the same: spacing and composed accents do not count."""
    return unicodedata.normalize("NFC", " ".join(expansion.split()))


def is_ranked(dictionary: Dictionary) -> bool:
    """Whether the commonest expansions may come first, since the order is not alphabetical."""
    pairs = [pair for entry in dictionary.values() for pair in pairwise(entry)]
    in_order = max(sum(a <= b for a, b in pairs), sum(a.lower() <= b.lower() for a, b in pairs))
    return in_order < SORTED * len(pairs)


def headword(dictionary: Dictionary, word: str) -> str | None:
    """The entry for a word: itself, its singular, or the only one that differs just in case."""
    for form in word, word.removesuffix("s"):
        if form in dictionary:
            return form
    alike = [acronym for acronym in dictionary if acronym.casefold() == word.casefold()]
    return alike[0] if len(alike) == 1 else None
