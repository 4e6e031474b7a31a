"""What a fit takes over from the run that is in its folder."""

import warnings
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl

from dwsi_ppl.corpus.gather import Corpus
from dwsi_ppl.corpus.options import ReadOptions
from dwsi_ppl.corrections.refit import stem_for
from dwsi_ppl.corrections.succession import succeed
from dwsi_ppl.errors import DwsiWarning, InputError
from dwsi_ppl.findings.novelty import Calibration
from dwsi_ppl.findings.rules import Rules
from dwsi_ppl.findings.target import Target
from dwsi_ppl.runtime.jobs import Fitter
from dwsi_ppl.runtime.pipeline import Pipeline
from dwsi_ppl.store import folder, judgements, manifest, record
from dwsi_ppl.store.judgements import Judgement
from dwsi_ppl.store.record import Entry
from dwsi_ppl.store.targets import MemoryStore, Store


@dataclass(frozen=True)
class EarlierRun:
    """By default there is none."""

    place: Path | None = None
    about: Mapping[str, Any] = field(default_factory=dict)  # its manifest, if that can be read
    overwrite: bool = False

    @classmethod
    def checked(
        cls, place: Path | None, pipeline: Pipeline, options: ReadOptions, overwrite: bool
    ) -> "EarlierRun":
        """Raises if this fit may not take its place."""
        if place is None:
            return cls()
        earlier = cls(place, old := manifest.of_earlier_run(place, overwrite), overwrite)
        if earlier.is_extended:
            alike = pipeline.with_views() if "company" in old["corpus"] else pipeline
            manifest.check_settings(place, old, alike.settings)
            if options.forms:
                earlier._check_targets(list(old["targets"].keys() - options.forms), "--targets")
        return earlier

    @property
    def is_extended(self) -> bool:
        return bool(self.about) and not self.overwrite

    @property
    def seen(self) -> set[str]:
        """The targets whose ids go on."""
        return set(self._stems if self.is_extended else ())

    @property
    def title(self) -> str | None:
        return self.about.get("title") if self.is_extended else None

    def check_input(self, corpus: Corpus) -> None:
        """Raises if the input lacks a fitted target, or most of its uses."""
        is_same = self._has_input(corpus) and corpus.sizes.keys() >= self._stems.keys()
        if is_same or not self.is_extended:
            return
        missing, shrunk = [], []
        for name in self._stems:
            if not (before := self._shown(name)):
                continue
            if not corpus.sizes.get(name):
                missing.append(name)
            elif record.part_found(before.all_uses, corpus.uses(name)) < 0.5:
                shrunk.append(name)
        self._check_targets(missing, "the input")
        if shrunk:
            raise InputError(
                f"{self.place} holds a run of other uses of {', '.join(shrunk[:10])}. To extend "
                "it, give its input too. Or add --overwrite to replace it, or choose another folder"
            )

    def _check_targets(self, lost: list[str], where: str) -> None:
        if lost:
            raise InputError(
                f"{self.place} holds a run with other targets ({', '.join(sorted(lost)[:10])}). "
                f"Add them to {where}, or add --overwrite to drop them, or choose another folder"
            )

    def reused(self, store: Store | MemoryStore, stem: str, uses: pl.DataFrame) -> str | None:
        """The stem of the stored fit of these uses. One that took over ids has a longer one."""
        longer = [own for own in self._stems.values() if self.is_extended and own.startswith(stem)]
        return next((own for own in [*longer, stem] if store.has(own, uses)), None)

    def calibration(self, stems: Mapping[str, str], corpus: Corpus) -> Calibration:
        """It holds while the input does. A data frame has no digest, so its uses stand for it."""
        unchanged = self._has_input(corpus) or (not corpus.digests and self._stems == stems)
        holds = self.is_extended and unchanged
        return Rules.from_json(self.about["rules"]).calibration if holds else Calibration()

    def ranking(self, corpus: Corpus) -> dict[str, pl.DataFrame]:
        """That of `discover`, which also holds while the input does."""
        with suppress(InputError):
            if self.place and self._has_input(corpus) and "ranking" in self.about["corpus"]:
                return {"ranking": folder.stored_table(self.place, self.about["corpus"]["ranking"])}
        return {}

    def carried(
        self,
        fitter: Fitter,
        stems: Mapping[str, str],
        store: Store | MemoryStore,
        restored: Mapping[str, Entry],
        seeded: Collection[str],
    ) -> tuple[dict[str, str], dict[str, Judgement]]:
        """The new fits' stems once they have the earlier ids, and the judgements that go with them.

        `restored` entries take the place of the run's. With `overwrite`, so do new seeds.
        """
        entries, stems, kept = self._entries | dict(restored), dict(stems), {}
        losses = {name: ["all, since it is no target now"] for name in entries.keys() - stems}
        for name, stem in stems.items():
            entry = entries.get(name, {})
            entry = _without_seeds(entry) if entry and self.overwrite and name in seeded else entry
            if stem == self._stems.get(name) and self._still_holds(name, entry, store):
                kept[name] = self.about["judgements"][name] if entry else {}
                continue
            before = (
                None if name in restored or not (entry or self.is_extended) else self._shown(name)
            )
            if entry or before:
                extends = self.is_extended and (bool(entry) or manifest.comparable(self.about))
                found = succeed(
                    fitter, store.read(stem), before, entry, extends or name in restored
                )
                stems[name] = _stored(store, stem, found.original)
                fit = found.corrected and _stored(store, stems[name], found.corrected)
                kept[name], losses[name] = found.judgement | {"fit": fit}, found.losses
        self._report({name: own for name, own in losses.items() if own})
        return stems, judgements.tidied({n: judgements.tidied(own) for n, own in kept.items()})

    def _still_holds(self, name: str, entry: Entry, store: Store | MemoryStore) -> bool:
        """Whether this is the entry that the run shows for a target whose fit is unchanged."""
        if not entry:
            return True
        own, stem = self.about["judgements"].get(name), self._stems[name]
        is_sound = own and entry == self._entries.get(name) and self._shown(name)
        return bool(is_sound) and store.has(own.get("fit", stem), store.read(stem).all_uses)

    def _report(self, losses: Mapping[str, list[str]]) -> None:
        kept = None
        if self.place and self._entries and (losses or self.overwrite):
            kept = folder.back_up(self.place, self._entries)
        for name, own in losses.items():
            where = f" They are kept in {kept}" * bool(kept and name in self._entries)
            message = (
                f"{name}: these judgements could not be carried over: {', '.join(own)}.{where}"
            )
            warnings.warn(message, DwsiWarning, stacklevel=4)

    @property
    def _stems(self) -> Mapping[str, str]:
        return self.about.get("targets", {})

    @cached_property
    def _entries(self) -> dict[str, Entry]:
        return folder.judgements_in(self.place) if self.place else {}

    def _shown(self, name: str) -> Target | None:
        """The fit that the run shows for a target, if there is one that is whole and sound."""
        if self.place is None or name not in self._stems:
            return None
        with suppress(InputError):
            run = folder.bare_run(self.place, self.about)
            return run.stored(name) if run.whole(name, text=False).posterior else None
        return None

    def _has_input(self, corpus: Corpus) -> bool:
        """Its files may have other names."""
        digests = sorted(self.about.get("inputs", {}).values())
        return bool(digests) and digests == sorted(corpus.digests.values())


def _stored(store: Store | MemoryStore, stem: str, target: Target) -> str:
    """Its own stem, unless it has the very senses that are stored under that one."""
    if target.posterior and (own := stem_for(stem, target)) != stem_for(stem, store.read(stem)):
        store.write(stem := own, target)
    return stem


def _without_seeds(entry: Entry) -> Entry:
    others = [s for s in map(int, entry["senses"]) if s not in entry.get("seeded", {}).values()]
    left = judgements.tidied(judgements.among(entry, others))
    return left and left | {"senses": entry["senses"], "labels": {}}
