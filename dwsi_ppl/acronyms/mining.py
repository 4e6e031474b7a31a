"""A dictionary and labelled uses, from the definitions in a corpus.

The first pass collects the definitions, and the second finds every use of the acronyms that were
defined. In between, the texts wait in a temporary folder.
"""

import json
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain, count, islice
from pathlib import Path
from typing import Any

import pandas as pd
import polars as pl

from dwsi_ppl.acronyms.definitions import Definition, singular
from dwsi_ppl.acronyms.dictionary import Dictionary
from dwsi_ppl.acronyms.examples import MINED
from dwsi_ppl.acronyms.texts import read_texts
from dwsi_ppl.acronyms.uses import Entries, definitions_in_file, uses_in_file
from dwsi_ppl.acronyms.variants import join_variants
from dwsi_ppl.backups import replacing_output
from dwsi_ppl.corpus import carried
from dwsi_ppl.corpus.gather import Inputs
from dwsi_ppl.corpus.intake import Intake
from dwsi_ppl.corpus.options import FilePath, ReadOptions
from dwsi_ppl.errors import InputError
from dwsi_ppl.files import write_table
from dwsi_ppl.threads import cores, overlapped

DICTIONARY, USES = "dictionary.json", "uses.tsv"
_COLUMNS = ("id", "target", "year", "sense", "document", "left", "word", "right", MINED)
_MOST_PROCESSES = 4  # More would only wait for the reading.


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
    with tempfile.TemporaryDirectory(prefix="dwsi-") as scratch:
        miner = Miner(inputs, ReadOptions(**reading), Path(scratch))
        uses = pl.concat(miner.uses())
    if out is not None:
        write(Path(out), miner.dictionary, [uses])
    return Mined(miner.dictionary, uses.to_pandas().astype({"year": "Int64"}))


def check_unused(folder: Path, overwrite: bool) -> None:
    if folder.is_file():
        raise InputError(f"{folder} is a file, and --out takes a folder")
    for path in folder / DICTIONARY, folder / USES:
        if path.exists() and not overwrite:
            raise InputError(f"{path} exists, and may have your edits. Add --overwrite")


def write(folder: Path, dictionary: Dictionary, uses: Iterable[pl.DataFrame]) -> None:
    """The dictionary gets a line for each acronym, which makes it easy to prune."""
    lines = (json.dumps({word: dictionary[word]}, ensure_ascii=False)[1:-1] for word in dictionary)
    with replacing_output(folder / DICTIONARY) as scratch:
        scratch.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")
        write_table(folder / USES, uses, replacing_output)


class Miner:
    """Creating one makes the first pass, and `uses` makes the second. `folder` holds the texts."""

    def __init__(self, inputs: Inputs, options: ReadOptions, folder: Path) -> None:
        self._folder, intake = folder, Intake(options)
        self._extra_columns: dict[str, None] = {}
        batches = map(self._store, count(), read_texts(inputs, intake))
        self._definitions = list(_parallel_map(definitions_in_file, batches))
        self._entries = _entries(chain.from_iterable(chain(*self._definitions)), options)
        self.dictionary = {
            acronym: list(dict.fromkeys(entry.values())) for acronym, entry in self._entries.items()
        }
        self.account = intake.account.lines(intake.span.described)

    def _store(self, number: int, texts: pl.DataFrame) -> Path:
        date = ["date"] if texts["date"].count() else []
        self._extra_columns |= dict.fromkeys(date + carried.names(texts))
        texts.write_ipc(path := self._folder / str(number))
        return path

    def uses(self) -> Iterator[pl.DataFrame]:
        """Batches of uses. A use has a `sense` if its document defines its acronym."""
        seen: Counter[str] = Counter()  # A document may go on in the next batch.
        document = pl.col("document")
        batches = ((self._folder / str(n), found) for n, found in enumerate(self._definitions))
        for uses in _parallel_map(partial(uses_in_file, self._entries), batches):
            earlier = {name: seen[name] for name in uses["document"].unique() if name in seen}
            offset = document.replace_strict(earlier, default=0, return_dtype=pl.Int64)
            seen.update(dict(uses["document"].value_counts().rows()))
            missing = [name for name in self._extra_columns if name not in uses]
            uses = uses.with_columns(
                *(pl.lit(None, pl.String).alias(name) for name in missing),
                pl.col("sense").is_not_null().alias(MINED),
                id=pl.format("{}:{}", document, offset + pl.int_range(pl.len()).over(document) + 1),
            )
            yield carried.as_named(uses.select(*_COLUMNS, *self._extra_columns))


def _parallel_map(function: Callable[[Any], Any], items: Iterator[Any]) -> Iterator[Any]:
    """`map` in several processes, if there are several items. Threads would share Python's lock."""
    first = list(islice(items, 2))
    if len(first) < 2 or cores() < 2:
        return map(function, chain(first, items))
    from loky import get_reusable_executor

    pool = get_reusable_executor(min(cores(), _MOST_PROCESSES))
    return overlapped(
        lambda item: pool.submit(function, item).result(), chain(first, items), lambda _: 0
    )


def _entries(definitions: Iterable[Definition], options: ReadOptions) -> Entries:
    long_forms: dict[str, Counter[str]] = defaultdict(Counter)
    for definition in definitions:
        long_forms[singular(definition.word)][definition.long_form] += 1
    wanted = [
        word
        for word in sorted(long_forms)
        if word in options.target_forms or not options.target_forms
    ]
    if not wanted:
        raise InputError("the texts define no acronym, as in 'long form (LF)'")
    return {acronym: join_variants(long_forms[acronym]) for acronym in wanted}
