"""`SavedWork`: what the user has put into a run's folder, which no write may lose."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from dwsi_ppl.errors import InputError
from dwsi_ppl.files import digest
from dwsi_ppl.store import manifest, record
from dwsi_ppl.store.folder import run_without_tables
from dwsi_ppl.store.manifest import Manifest
from dwsi_ppl.store.record import TargetRecord


@dataclass(frozen=True)
class SavedWork:
    folder: Path
    listed: Manifest | None  # None if run.json is missing or damaged.
    records: dict[str, TargetRecord]  # The run's judgements. Where it is damaged, its record's.
    damaged: list[str]  # These files cannot be understood, and may still hold judgements.
    is_record_edited: bool
    unrecorded: list[str]  # These judged targets were deleted from the record.

    @classmethod
    def at(cls, folder: Path) -> "SavedWork":
        listed, in_file = manifest.read_if_any(folder, ignore_damage=True), None
        with suppress(InputError, FileNotFoundError):
            in_file = record.read(folder / record.FILE)
        records, is_whole = {}, listed is not None
        if listed:
            run = run_without_tables(folder, listed)
            for name in listed.judgements:
                with suppress(InputError):
                    records[name] = record.of_target(run, name)
            is_whole = len(records) == len(listed.judgements)
        understood = {manifest.FILE: is_whole, record.FILE: in_file is not None}
        damaged = [name for name, ok in understood.items() if not ok and (folder / name).exists()]
        if not is_whole:
            return cls(folder, listed, (in_file or {}) | records, damaged, False, [])
        differ = in_file is not None and record.statements(in_file) != record.statements(records)
        unrecorded = [name for name in records if in_file is not None and name not in in_file]
        return cls(folder, listed, records, damaged, differ, unrecorded)

    def check_record(self, applied: Collection[str]) -> None:
        """Raises if the record was edited by hand, unless its digest is among those `applied`."""
        path = self.folder / record.FILE
        for name in self.unrecorded:
            raise InputError(
                f"'{name}' was deleted from {path}. Put it back, or delete the file to go by "
                f"run.json. Then `dwsi undo {self.folder} {name}` forgets its judgements"
            )
        if self.is_record_edited and digest(path) not in applied:
            raise InputError(
                f"{path} and run.json disagree, so one was edited by hand. To apply what the first "
                f"says, run `dwsi seed {self.folder} {path}`. To go by run.json, delete the first"
            )

    def was_edited(self, name: str) -> bool | None:
        """Whether a table differs from what was written. None if the run has not noted that."""
        written = self.listed.shown.get(name) if self.listed else None
        return None if written is None else digest(self.folder / name) != written
