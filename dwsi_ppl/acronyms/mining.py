"""A dictionary and labelled uses, from the definitions in a corpus."""

import json
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

import pandas as pd
import polars as pl

from dwsi_ppl.acronyms.definitions import singular
from dwsi_ppl.acronyms.dictionary import Dictionary
from dwsi_ppl.acronyms.examples import MINED
from dwsi_ppl.acronyms.texts import read_texts
from dwsi_ppl.acronyms.uses import Defined, Entries, definitions_in_file, uses_in_file
from dwsi_ppl.acronyms.variants import joined
from dwsi_ppl.corpus import carried
from dwsi_ppl.corpus.gather import Inputs
from dwsi_ppl.corpus.intake import Intake
from dwsi_ppl.corpus.options import FilePath, ReadOptions
from dwsi_ppl.errors import InputError
from dwsi_ppl.files import replacing, write_table
from dwsi_ppl.threads import cores, overlapped

_MOST_PROCESSES = 4  # more would wait for the reading
DICTIONARY, USES = "dictionary.json", "uses.tsv"
_COLUMNS = ("id", "target", "year", "sense", "document", "left", "word", "right", MINED)


@dataclass(frozen=True, repr=False)
class Mined:
    """What `mine` returns. `train(mined.uses, mined.dictionary)` learns from it."""

    dictionary: Dictionary
    uses: pd.DataFrame


def mine(
    inputs: Inputs, *, out: FilePath | None = None, overwrite: bool = False, **reading: Any
) -> Mined:
    """Find the acronyms that documents define, and all their uses.

    Args:
        inputs: Files, folders or a data frame, as for `fit`.
        out: A folder for `dictionary.json` and `uses.tsv`.
        overwrite: Replace those files, if they are there.
        **reading: Arguments of `read_uses`. `targets` chooses among the acronyms.
    """
    if out is not None:
        check_unused(Path(out), overwrite)
    with Mine(inputs, ReadOptions(**reading)) as found:
        uses = pl.concat(found.uses())
    if out is not None:
        write(Path(out), found.dictionary, iter([uses]))
    return Mined(found.dictionary, uses.to_pandas().astype({"year": "Int64"}))


def check_unused(folder: Path, overwrite: bool) -> None:
    if folder.is_file():
        raise InputError(f"{folder} is a file, and --out takes a folder")
    if not overwrite and (
        taken := [name for name in (DICTIONARY, USES) if (folder / name).exists()]
    ):
        raise InputError(f"{folder / taken[0]} exists, and may have your edits. Add --overwrite")


def write(folder: Path, dictionary: Dictionary, uses: Iterator[pl.DataFrame]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    lines = (json.dumps({word: own}, ensure_ascii=False)[1:-1] for word, own in dictionary.items())
    with replacing(folder / DICTIONARY) as scratch:
        scratch.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")
        write_table(folder / USES, uses)


class Mine:
    """Reads the definitions at once. The texts wait in a temporary folder until it is left."""

    def __init__(self, inputs: Inputs, options: ReadOptions) -> None:
        self._folder, intake = tempfile.TemporaryDirectory(prefix="dwsi-"), Intake(options)
        self._paths: list[Path] = []
        self._further: dict[str, None] = {}  # columns
        try:
            self._defined = list(
                _mapped(definitions_in_file, self._spooled(read_texts(inputs, intake)))
            )
            self._entries = _entries(self._defined, options)
        except BaseException:
            self._folder.cleanup()
            raise
        self.dictionary = {
            word: [*dict.fromkeys(own.values())] for word, own in self._entries.items()
        }
        self.account = intake.account.lines(intake.span.described)

    def _spooled(self, batches: Iterator[pl.DataFrame]) -> Iterator[Path]:
        for texts in batches:
            dated = ["date"] * bool(texts["date"].count())
            self._further |= dict.fromkeys(dated + carried.names(texts))
            texts.write_ipc(path := Path(self._folder.name) / str(len(self._paths)))
            self._paths.append(path)
            yield path

    def uses(self) -> Iterator[pl.DataFrame]:
        """Each has a `sense` if its document defines its acronym."""
        seen: Counter[str] = Counter()  # a document may go on in the next batch
        name, parts = pl.col("document"), zip(self._paths, self._defined, strict=True)
        for uses in _mapped(partial(uses_in_file, self._entries), parts):
            before = {own: seen[own] for own in uses["document"].unique() if own in seen}
            number = pl.int_range(1, pl.len() + 1).over(name) + name.replace_strict(
                before, default=0, return_dtype=pl.Int64
            )
            seen.update(dict(uses["document"].value_counts().rows()))
            uses = uses.with_columns(
                *(pl.lit(None, pl.String).alias(own) for own in self._further if own not in uses),
                pl.col("sense").is_not_null().alias(MINED),
                id=pl.format("{}:{}", name, number),
            )
            yield carried.as_named(uses.select(*_COLUMNS, *self._further))

    def __enter__(self) -> "Mine":
        return self

    def __exit__(self, *_: object) -> None:
        self._folder.cleanup()


def _mapped(function: Callable[[Any], Any], items: Iterator[Any]) -> Iterator[Any]:
    """`map` on all cores, if there are several items. Threads would wait for Python's lock."""
    first = list(islice(items, 2))
    if not first[1:] or cores() < 2:
        return map(function, chain(first, items))
    from loky import get_reusable_executor

    pool = get_reusable_executor(min(cores(), _MOST_PROCESSES))
    return overlapped(
        lambda item: pool.submit(function, item).result(), chain(first, items), lambda _: 0
    )


def _entries(defined: list[Defined], options: ReadOptions) -> Entries:
    forms: dict[str, Counter[str]] = defaultdict(Counter)
    for own in chain.from_iterable(chain(*defined)):
        forms[singular(own.word)][own.long_form] += 1
    if not (
        wanted := [word for word in sorted(forms) if word in options.forms or not options.forms]
    ):
        raise InputError("the texts define no acronym, as in 'long form (LF)'")
    return {word: joined(forms[word]) for word in wanted}
