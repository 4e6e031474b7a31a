"""judgements.json: the user's judgements, anchored to the text of uses to outlive a fit."""

import json
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any

import msgspec
import numpy as np
import polars as pl

from dwsi_ppl import archive
from dwsi_ppl.errors import InputError
from dwsi_ppl.store.judgement import Judgement
from dwsi_ppl.store.run import Run

FILE, FORMAT_VERSION = "judgements.json", 1
EXAMPLES = 40  # Each sense is recorded by so many of its uses,
_CANDIDATES = 20_000  # which are chosen among up to so many.
_LETTERS = 40  # An anchor has so many on each side.


class RecordedSense(msgspec.Struct, frozen=True):
    uses: Annotated[int, msgspec.Meta(ge=0)]
    examples: list[str]  # Their anchors.


class Entry(Judgement, frozen=True, kw_only=True):
    """One target's judgement, with what it takes to find its senses in another fit."""

    senses: dict[int, RecordedSense]
    labels: dict[str, int]  # By its anchor, the sense that the user gave to a use.

    def __post_init__(self) -> None:
        super().__post_init__()
        judged = {*self.labels.values(), *self.senses_judged}
        if min(self.senses) < 1 or not judged <= self.senses.keys():
            raise ValueError("it judges a sense that it does not describe")

    @classmethod
    def of(cls, judgement: Judgement, **fields: Any) -> "Entry":
        return cls(**msgspec.structs.asdict(judgement.amended(fit=None)) | fields)


def is_record(path: object) -> bool:
    """Whether it names a run's judgements.json, or a backup of one."""
    return isinstance(path, str | Path) and Path(path).match(FILE.replace(".", "*."))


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


def senses_at(quotes: pl.Series, anchored: Mapping[str, int]) -> np.ndarray:
    """[uses]: the id that goes with each of these anchors, or 0."""
    return quotes.replace_strict(dict(anchored), default=0, return_dtype=pl.Int64).to_numpy()


def entry(run: Run, name: str) -> Entry:
    target, judgement = run.stored(name), run.judgement(name)
    judgement.applied_to(target)  # This raises if the judgement does not suit the fit.
    quotes, ids = anchors(target.uses), target.sense_ids

    def recorded(sense: int) -> RecordedSense:
        uses = np.flatnonzero((ids == sense) & target.known)
        candidates = quotes.gather(uses[:: len(uses) // _CANDIDATES + 1])
        examples = sorted(candidates, key=lambda quote: zlib.crc32(quote.encode()))[:EXAMPLES]
        return RecordedSense(len(uses), examples)

    labelled = np.flatnonzero(target.is_labelled)
    labels = dict(zip(quotes.gather(labelled), ids[labelled].tolist(), strict=True))
    return Entry.of(judgement, senses={s: recorded(s) for s in target.senses.ids}, labels=labels)


def to_json(entries: Mapping[str, Entry]) -> bytes:
    record = {"format_version": FORMAT_VERSION, "targets": msgspec.to_builtins(dict(entries))}
    return f"{json.dumps(record, indent=1, ensure_ascii=False)}\n".encode()


def read(path: Path) -> dict[str, Entry]:
    try:
        record = json.loads(path.read_bytes())
        if record["format_version"] != FORMAT_VERSION:
            raise ValueError(f"its format version is {record['format_version']}")
        return archive.typed(record["targets"], dict[str, Entry])
    except (ValueError, KeyError, TypeError) as error:
        cause = f"{type(error).__name__}: {error}"
        raise InputError(f"{path} is not a sound record of judgements ({cause})") from error


def loses(old: Mapping[str, Entry], new: Mapping[str, Entry]) -> bool:
    """Whether anything that the user said is in the `old` record alone."""
    return bool({*_statements(old)} - {*_statements(new)})


def _statements(entries: Mapping[str, Entry]) -> Iterator[tuple[Any, ...]]:
    for name, entry in entries.items():
        yield from ((name, "name", *pair) for pair in entry.names.items())
        yield from ((name, "label", *pair) for pair in entry.labels.items())
        yield from ((name, "dropped", sense) for sense in entry.dropped)
        yield from ((name, "held", sense) for sense in entry.held)
        yield from ((name, "merged", *group) for group in entry.merged)
