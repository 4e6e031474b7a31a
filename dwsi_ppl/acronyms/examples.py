"""Examples from SciAD's JSON, the JSON of SDU@AAAI-22, or a table of uses."""

import re
import warnings
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from dwsi_ppl.acronyms.dictionary import Dictionary, headword, tidy
from dwsi_ppl.acronyms.records import Id, Record, open_file, read_records
from dwsi_ppl.corpus.gather import read_uses
from dwsi_ppl.corpus.options import FilePath
from dwsi_ppl.corpus.schema import FRAME
from dwsi_ppl.errors import DwsiWarning, InputError

Source = FilePath | pd.DataFrame
REACH = 40  # words kept on each side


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

    def __post_init__(self) -> None:
        object.__setattr__(self, "left", " ".join(self.left.split()[-REACH:]))
        object.__setattr__(self, "right", " ".join(self.right.split()[:REACH]))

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
    name = FRAME if isinstance(source, pd.DataFrame) else source
    uses = read_uses(source, reach=REACH)[["id", "target", "left", "word", "right", "sense"]]
    return [
        Example(key, target, left, word, right, None if pd.isna(s) else s, f"{name}, id {key}")
        for key, target, left, word, right, s in uses.itertuples(index=False, name=None)
    ]


def label_of(record: Record) -> str | None:
    label = record.fields.get("expansion", record.fields.get("label"))
    if not isinstance(label, str | None):
        raise InputError(f"{record.place}: the expansion must be text, not {label!r:.40}")
    return label or None


def _from_record(record: Record) -> Example:
    if "tokens" in record.fields:
        left, word, right = _split_tokens(record)
    elif "sentence" in record.fields:
        left, word, right = _split_sentence(record)
    else:
        raise InputError(f"{record.place}: it needs 'tokens' or a 'sentence'")
    return Example(record.id, word, left, word, right, label_of(record), record.place)


def _split_tokens(record: Record) -> tuple[str, str, str]:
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


def _split_sentence(record: Record) -> tuple[str, str, str]:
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
    """Examples to learn from: each has a label, and the dictionary lists it."""
    examples = with_headwords(read_examples(source), dictionary)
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
