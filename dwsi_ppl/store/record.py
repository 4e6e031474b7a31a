"""judgements.json: the user's judgements, anchored to the text of uses to outlive a fit."""

import hashlib
import json
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any

import msgspec
import numpy as np

from dwsi_ppl import archive
from dwsi_ppl.arrays import NO_LABEL
from dwsi_ppl.errors import InputError
from dwsi_ppl.findings.target import Target
from dwsi_ppl.settings import MOST_SENSES
from dwsi_ppl.store import anchors, migration
from dwsi_ppl.store.judgement import Judgement
from dwsi_ppl.store.run import Run

FILE, FORMAT_VERSION = "judgements.json", 2
EXAMPLES = 40  # Each sense is recorded by so many of its uses,
_CANDIDATES = 20_000  # which are chosen among up to so many.


class RecordedSense(msgspec.Struct, frozen=True):
    uses: Annotated[int, msgspec.Meta(ge=0)]
    examples: list[str]  # Their anchors.


class Refit(msgspec.Struct, frozen=True):
    """Where a refit started. From there the same uses and settings give the very same senses."""

    uses: str  # A digest of their anchors,
    result: str  # and one of the senses that they got.
    ids: list[int]  # Each component's sense, or NO_LABEL if it died.
    start: bytes  # `Target.refit_start`, compressed.

    @classmethod
    def of(cls, target: Target) -> "Refit | None":
        if target.refit_start is None:
            return None
        membership, ids = target.senses.model.membership, np.array(target.senses.ids)
        of_components = np.where(membership.any(1), ids[membership.argmax(1)], NO_LABEL)
        start = zlib.compress(target.refit_start.tobytes())
        return cls(
            _digest_of_uses(target), _digest_of_senses(target), of_components.tolist(), start
        )

    def start_for(self, target: Target) -> np.ndarray | None:
        """None if the target has other uses, or if the start is damaged."""
        size = 2 * len(target.uses)
        try:
            start = np.frombuffer(zlib.decompressobj().decompress(self.start, size), np.int8)
        except zlib.error:
            return None
        is_sound = len(start) == size and start.max() < len(self.ids) <= MOST_SENSES
        return start.reshape(2, -1) if is_sound and self.uses == _digest_of_uses(target) else None

    def gave(self, target: Target) -> bool:
        return self.result == _digest_of_senses(target)


class TargetRecord(Judgement, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """One target's judgement, with what it takes to find its senses in another fit."""

    senses: dict[int, RecordedSense]
    labels: dict[str, int]  # By its anchor, the sense that the user gave to a use.
    refit: Refit | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        judged = {*self.labels.values(), *self.senses_judged, *self.definitions}
        if min(self.senses) < 1 or not judged <= self.senses.keys():
            raise ValueError("it judges a sense that it does not describe")

    @classmethod
    def of(cls, judgement: Judgement, **fields: Any) -> "TargetRecord":
        return cls(**msgspec.structs.asdict(judgement.amended(fit=None)) | fields)

    @property
    def guides_a_fit(self) -> bool:
        """Definitions alone do not."""
        return bool(self.labels or self.senses_judged)

    @property
    def has_labels_by_id(self) -> bool:
        """Whether she gave any use to a sense that no seeds made."""
        return not {*self.labels.values()} <= {*self.seeded.values()}

    @property
    def judgement(self) -> Judgement:
        return Judgement(**{name: getattr(self, name) for name in Judgement.__struct_fields__})


def is_record(path: object) -> bool:
    """Whether it names a run's judgements.json, or a backup of one."""
    return isinstance(path, str | Path) and Path(path).match(FILE.replace(".", "*."))


def of_target(run: Run, name: str) -> TargetRecord:
    target, judgement = run.stored(name), run.judgement(name)
    judgement.applied_to(target)  # This raises if the judgement does not suit the fit.
    quotes, ids = anchors.of(target.uses), target.sense_ids

    def described(sense: int) -> RecordedSense:
        uses = np.flatnonzero((ids == sense) & target.known)
        candidates = quotes.gather(uses[:: len(uses) // _CANDIDATES + 1])
        examples = sorted(candidates, key=lambda quote: zlib.crc32(quote.encode()))[:EXAMPLES]
        return RecordedSense(len(uses), examples)

    labelled = np.flatnonzero(target.is_labelled)
    labels = dict(zip(quotes.gather(labelled), ids[labelled].tolist(), strict=True))
    senses = {sense: described(sense) for sense in target.senses.ids}
    return TargetRecord.of(judgement, senses=senses, labels=labels, refit=Refit.of(target))


def to_json(records: Mapping[str, TargetRecord]) -> bytes:
    record = {"format_version": FORMAT_VERSION, "targets": msgspec.to_builtins(dict(records))}
    return f"{json.dumps(record, indent=1, ensure_ascii=False)}\n".encode()


def read(path: Path) -> dict[str, TargetRecord]:
    try:
        record = json.loads(path.read_bytes())
        if record["format_version"] not in range(1, FORMAT_VERSION + 1):
            raise ValueError(f"its format version is {record['format_version']}")
        if record["format_version"] == 1:
            record["targets"] = migration.judgements(record["targets"])
        return archive.typed(record["targets"], dict[str, TargetRecord])
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        cause = f"{type(error).__name__}: {error}"
        raise InputError(f"{path} is not a sound record of judgements ({cause})") from error


def statements(records: Mapping[str, TargetRecord]) -> set[tuple[Any, ...]]:
    """Everything that the user said, item by item."""
    return {(name, *item) for name, recorded in records.items() for item in _statements(recorded)}


def _statements(recorded: TargetRecord) -> Iterator[tuple[Any, ...]]:
    yield from (("name", *pair) for pair in recorded.names.items())
    yield from (("label", *pair) for pair in recorded.labels.items())
    yield from (("seeded", *pair) for pair in recorded.seeded.items())
    for key, listed in recorded.entry.items():
        yield from (
            ("text", key, text) for text in (*listed.examples, *listed.glosses, *listed.wordless)
        )
    yield from (("definition", sense, each.text) for sense, each in recorded.definitions.items())
    yield from (("dropped", sense) for sense in recorded.dropped)
    yield from (("held", sense) for sense in recorded.held)
    yield from (("merged", *group) for group in recorded.merged)


def _digest_of_uses(target: Target) -> str:
    return hashlib.sha256(anchors.of(target.uses).str.join("\n").item().encode()).hexdigest()[:16]


def _digest_of_senses(target: Target) -> str:
    return hashlib.sha256(target.sense_ids.astype("<i4").data).hexdigest()[:16]
