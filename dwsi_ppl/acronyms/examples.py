"""Examples from SciAD's JSON, the JSON of SDU@AAAI-22, or a table of uses."""

import re
import warnings
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from dwsi_ppl.acronyms.dictionary import Dictionary, headword, tidy
from dwsi_ppl.acronyms.records import Id, JsonRecord, open_file, read_records
from dwsi_ppl.corpus.gather import Inputs, read_uses
from dwsi_ppl.corpus.options import FilePath
from dwsi_ppl.corpus.schema import FRAME
from dwsi_ppl.errors import DwsiWarning, InputError

Source = FilePath | pd.DataFrame
MINED = "defined"  # the column by which a table of mined uses is known
REACH = 40  # the words on each side of a use that the encoder reads
WIDER_REACH = 150  # the words on each side whose stems count
MOST_CONTEXTS = 8  # of one document, when its uses are joined


@dataclass(frozen=True)
class Example:
    """One use of an acronym."""

    id: Id
    acronym: str
    left: str
    word: str
    right: str
    expansion: str | None = None
    place: str = ""  # for messages
    year: int | None = None
    document: str | None = None
    wider: str = ""  # more of the text, if there is more than the two sides keep
    is_mined: bool = False

    def __post_init__(self) -> None:
        left, right = self.left.split(), self.right.split()
        if not self.wider and max(len(left), len(right)) > REACH:
            object.__setattr__(self, "wider", " ".join(left[-WIDER_REACH:] + right[:WIDER_REACH]))
        object.__setattr__(self, "left", " ".join(left[-REACH:]))
        object.__setattr__(self, "right", " ".join(right[:REACH]))

    @property
    def text(self) -> str:
        return f"{self.left} {self.word} {self.right}".strip()

    @property
    def context(self) -> str:
        return f"{self.left} {self.right}"


def is_json(source: Source) -> bool:
    if isinstance(source, pd.DataFrame):
        return False
    file = open_file(source)
    if file.suffix in (".json", ".jsonl", ".ndjson"):
        return True
    return file.suffix in ("", ".txt") and bool(re.match(r'[\s\[]*\{\s*"', file.head()))


def read_examples(source: Source) -> list[Example]:
    if not isinstance(source, pd.DataFrame) and is_json(source):
        return [_from_record(record) for record in read_records(open_file(source))]
    return from_uses(source)


def from_uses(source: Inputs, **reading: Any) -> list[Example]:
    uses = read_uses(source, **{"reach": REACH, **reading})
    name, mined = FRAME if isinstance(source, pd.DataFrame) else source, MINED in uses
    table = uses[["id", "target", "left", "word", "right", "sense", "year", "document"]]
    rows = table.astype(object).where(table.notna(), None).itertuples(index=False, name=None)
    return [
        Example(key, acronym, left, word, right, sense, f"{name}, id {key}", year, doc, "", mined)
        for key, acronym, left, word, right, sense, year, doc in rows
    ]


def by_document(examples: Sequence[Example]) -> tuple[list[Example], list[int]]:
    """Join a document's uses of an acronym into one example. Also say where each use went."""
    groups: dict[object, list[Example]] = {}
    keys = [(e.acronym, e.expansion, e.document or number) for number, e in enumerate(examples)]
    for key, example in zip(keys, examples, strict=True):
        groups.setdefault(key, []).append(example)
    joined = []
    for group in groups.values():
        some = group[:: len(group) // MOST_CONTEXTS + 1]
        joined.append(replace(group[0], wider=" ".join(e.wider or e.context for e in some)))
    places = {key: place for place, key in enumerate(groups)}
    return joined, [places[key] for key in keys]


def label_of(record: JsonRecord) -> str | None:
    label = record.fields.get("expansion", record.fields.get("label"))
    if not isinstance(label, str | None):
        raise InputError(f"{record.place}: the expansion must be text, not {label!r:.40}")
    return label or None


def _from_record(record: JsonRecord) -> Example:
    if "tokens" in record.fields:
        left, word, right = _split_tokens(record)
    elif "sentence" in record.fields:
        left, word, right = _split_sentence(record)
    else:
        raise InputError(f"{record.place}: it needs 'tokens' or a 'sentence'")
    return Example(record.id, word, left, word, right, label_of(record), record.place)


def _split_tokens(record: JsonRecord) -> tuple[str, str, str]:
    tokens, index = record.fields["tokens"], record.fields.get("acronym")
    if not isinstance(tokens, list) or not all(isinstance(token, str) for token in tokens):
        raise InputError(f"{record.place}: 'tokens' must be a list of words")
    if not isinstance(index, int) or isinstance(index, bool):
        raise InputError(f"{record.place}: 'acronym' must be a token's index, not {index!r:.40}")
    if not 0 <= index < len(tokens):
        raise InputError(
            f"{record.place}: acronym index {index} is out of range for {len(tokens)} tokens"
        )
    return " ".join(tokens[:index]), tokens[index].strip(), " ".join(tokens[index + 1 :])


def _split_sentence(record: JsonRecord) -> tuple[str, str, str]:
    sentence, acronym = record.fields["sentence"], record.fields.get("acronym")
    if not (isinstance(sentence, str) and isinstance(acronym, str) and acronym.strip()):
        raise InputError(f"{record.place}: 'sentence' and 'acronym' must both be text")
    word = re.escape(acronym.strip())
    for pattern in rf"(?<!\w){word}s?(?!\w)", word, rf"(?i)(?<!\w){word}(?!\w)":
        if found := re.search(pattern, sentence):
            return sentence[: found.start()], acronym.strip(), sentence[found.end() :]
    warnings.warn(f"{record.place}: {acronym} is not in its sentence", DwsiWarning, stacklevel=2)
    return sentence, acronym.strip(), ""


def with_headwords(examples: Sequence[Example], dictionary: Dictionary) -> list[Example]:
    """Examples whose `acronym` is spelled as in the dictionary, where it is there."""
    entries = {word: headword(dictionary, word) or word for word in by_acronym(examples)}
    return [replace(example, acronym=entries[example.acronym]) for example in examples]


def read_labelled(source: Source, dictionary: Dictionary) -> list[Example]:
    """Examples to learn from: each has a label, and the dictionary lists it.

    Of mined uses, any others are passed over, so that the dictionary can be pruned by hand.
    """
    examples = read_examples(source)
    if examples[0].is_mined:
        examples = [e for e in examples if e.expansion in dictionary.get(e.acronym, ())]
        if not examples:
            raise InputError("no mined use has an expansion that is in the dictionary")
        return examples
    examples = with_headwords(examples, dictionary)
    return [replace(e, expansion=_listed(e, dictionary.get(e.acronym, []))) for e in examples]


def _listed(example: Example, expansions: list[str]) -> str:
    if example.expansion is None:
        raise InputError(f"{example.place}: no expansion to learn from")
    for expansion in expansions:
        if tidy(expansion) == tidy(example.expansion):
            return expansion
    raise InputError(
        f"{example.place}: {example.expansion!r} is not in the dictionary under "
        f"{example.acronym}, which has {', '.join(map(repr, expansions)) or 'no entry'}"
    )


def by_acronym(examples: Sequence[Example]) -> dict[str, list[int]]:
    rows = defaultdict(list)
    for row, example in enumerate(examples):
        rows[example.acronym].append(row)
    return dict(rows)


def labels(examples: Sequence[Example], dictionary: Dictionary) -> np.ndarray:
    """Each example's expansion, as its place in the dictionary's list."""
    return np.array([dictionary[e.acronym].index(str(e.expansion)) for e in examples], int)
