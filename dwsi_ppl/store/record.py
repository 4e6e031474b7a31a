"""judgements.json: the user's judgements, anchored to the text of uses so that they outlive a fit.

A target's entry is its judgement, with `senses`, which has each one's number of `uses` and some
`examples`, and with `labels`, the sense that the user gave to each of some uses.
"""

import json
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from dwsi_ppl.errors import InputError
from dwsi_ppl.store import judgements
from dwsi_ppl.store.run import Run

Entry = dict[str, Any]

FILE, FORMAT_VERSION = "judgements.json", 1
EXAMPLES = 40  # of each sense
_LETTERS = 40  # a side
_CANDIDATES = 20_000


def sides() -> list[pl.Expr]:
    """`left` and `right` near the word, without case or punctuation."""

    def plain(text: pl.Expr) -> pl.Expr:
        return text.fill_null("").str.to_lowercase().str.replace_all(r"\W+", " ").str.strip_chars()

    return [
        plain(pl.col("left").str.tail(3 * _LETTERS)).str.tail(_LETTERS),
        plain(pl.col("right").str.head(3 * _LETTERS)).str.head(_LETTERS),
    ]


def anchors(uses: pl.DataFrame) -> pl.Series:
    """What tells each use from the others, whatever its id, file or date. Repeats are numbered."""
    quotes = uses.select(quote=pl.concat_str(sides(), separator=" … "))
    repeat = pl.int_range(pl.len()).over("quote")
    numbered = pl.when(repeat > 0).then(pl.format("{} #{}", "quote", repeat + 1)).otherwise("quote")
    return quotes.select(anchor=numbered).to_series()


def part_found(uses: pl.DataFrame, among: pl.DataFrame) -> float:
    if uses["left", "right"].equals(among["left", "right"]):
        return 1.0
    return anchors(uses).is_in(anchors(among).implode()).to_numpy().mean()


def senses_at(own: pl.Series, anchored: Mapping[str, int]) -> np.ndarray:
    """[uses]: the id that goes with each of these anchors, or 0."""
    return own.replace_strict(dict(anchored), default=0, return_dtype=pl.Int64).to_numpy()


def entry(run: Run, name: str) -> Entry:
    run.whole(name, text=False)  # raises if the judgement does not suit the fit
    target = run.stored(name)
    own, ids = anchors(target.uses), target.sense_ids

    def described(sense: int) -> dict[str, Any]:
        uses = np.flatnonzero((ids == sense) & target.known)
        quotes = own.gather(uses[:: len(uses) // _CANDIDATES + 1])
        examples = sorted(quotes, key=lambda quote: zlib.crc32(quote.encode()))[:EXAMPLES]
        return {"uses": len(uses), "examples": examples}

    labelled = np.flatnonzero(target.is_labelled)
    return {key: part for key, part in run.judgements[name].items() if key != "fit"} | {
        "senses": {str(sense): described(sense) for sense in target.senses.ids},
        "labels": dict(zip(own.gather(labelled), ids[labelled].tolist(), strict=True)),
    }


def to_bytes(entries: Mapping[str, Entry]) -> bytes:
    record = {"format_version": FORMAT_VERSION, "targets": entries}
    return f"{json.dumps(record, indent=1, ensure_ascii=False)}\n".encode()


def read(path: Path) -> dict[str, Entry]:
    try:
        record = json.loads(path.read_bytes())
        if record["format_version"] != FORMAT_VERSION:
            raise ValueError(f"its format version is {record['format_version']}")
        for own in record["targets"].values():
            _check(own)
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        cause = f"{type(error).__name__}: {error}"
        raise InputError(f"{path} is not a sound record of judgements ({cause})") from error
    return record["targets"]


def _check(own: Entry) -> None:
    judgements.check_form(own)
    known = {int(sense) for sense in own["senses"]}
    for sense in own["senses"].values():
        if not (sense["uses"] >= 0 and all(isinstance(text, str) for text in sense["examples"])):
            raise ValueError("a sense has uses and examples")
    if min(known) < 1 or not known >= {*own["labels"].values(), *judgements.senses_of(own)}:
        raise ValueError("it judges a sense that it does not describe")


def loses(old: Mapping[str, Entry], new: Mapping[str, Entry]) -> bool:
    """Whether anything that the user said is in the `old` record alone."""
    return bool({*_facts(old)} - {*_facts(new)})


def _facts(entries: Mapping[str, Entry]) -> Iterator[tuple[Any, ...]]:
    for name, own in entries.items():
        for key in ("names", "labels"):
            yield from ((name, key, *pair) for pair in own.get(key, {}).items())
        for key in ("dropped", "held"):
            yield from ((name, key, sense) for sense in own.get(key, []))
        yield from ((name, "merged", *group) for group in own.get("merged", []))
