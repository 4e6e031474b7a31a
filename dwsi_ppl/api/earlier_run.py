"""`EarlierRun`: what a fit takes over from the run that is in its folder."""

import warnings
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import polars as pl

from dwsi_ppl.corpus.gather import Corpus
from dwsi_ppl.corpus.options import ReadOptions
from dwsi_ppl.corrections.refit import stem_for
from dwsi_ppl.corrections.succession import succeed
from dwsi_ppl.errors import DwsiWarning, InputError
from dwsi_ppl.findings.novelty import Calibration
from dwsi_ppl.findings.target import Target
from dwsi_ppl.runtime.fitter import Fitter
from dwsi_ppl.store import folder, manifest, record
from dwsi_ppl.store.judgement import Judgement
from dwsi_ppl.store.manifest import Manifest
from dwsi_ppl.store.record import Entry
from dwsi_ppl.store.run import Run
from dwsi_ppl.store.targets import Store


@dataclass(frozen=True)
class EarlierRun:
    """A new fit *extends* it, unless it is to overwrite it. Either way the judgements go on."""

    place: Path | None
    listed: Manifest | None  # None if there is no run, or if it is damaged and to be overwritten.
    overwrite: bool

    @classmethod
    def at(cls, place: Path | None, overwrite: bool) -> "EarlierRun":
        return cls(place, manifest.read_if_any(place, overwrite) if place else None, overwrite)

    def check_settings(self, fitter: Fitter, options: ReadOptions) -> None:
        """Raises if the new fit may not take its place."""
        if not (self.place and (old := self.extended)):
            return
        if old.about.settings.corpus_model and not (fitter.settings.lm or fitter.settings.encoder):
            fitter = fitter.with_settings(views=True)  # The new fit has yet to learn its own.
        old.check_settings(self.place, fitter.settings)
        if options.forms:
            self._refuse_to_lose(old.targets.keys() - options.forms, "--targets")

    @property
    def extended(self) -> Manifest | None:
        return None if self.overwrite else self.listed

    @property
    def seen(self) -> set[str]:
        """The targets whose ids go on."""
        return set(self.extended.targets if self.extended else ())

    @property
    def title(self) -> str | None:
        return self.extended.about.title if self.extended else None

    def check_input(self, corpus: Corpus) -> None:
        """Raises if the input lacks a fitted target, or most of its uses."""
        if not self.extended or (self._has_input(corpus) and corpus.sizes.keys() >= self.seen):
            return
        missing, shrunk = [], []
        for name in self.extended.targets:
            if not (before := self._fit_of(name)):
                continue
            if not corpus.sizes.get(name):
                missing.append(name)
            elif record.part_found(before.all_uses, corpus.uses(name)) < 0.5:
                shrunk.append(name)
        self._refuse_to_lose(missing, "the input")
        if shrunk:
            raise InputError(
                f"{self.place} holds a run of other uses of {', '.join(shrunk[:10])}. To extend "
                "it, give its input too. Or add --overwrite to replace it, or choose another folder"
            )

    def reused_stem(self, store: Store, stem: str, uses: pl.DataFrame) -> str | None:
        """Where a fit of these uses is stored, if anywhere. One that took over ids has a suffix."""
        stems = self.extended.targets.values() if self.extended else ()
        candidates = [*(longer for longer in stems if longer.startswith(stem)), stem]
        return next((candidate for candidate in candidates if store.reuse(candidate, uses)), None)

    def calibration(self, stems: Mapping[str, str], corpus: Corpus) -> Calibration:
        """It holds while the input does. A data frame has no digest, so its uses stand for it."""
        old = self.extended
        if old and (self._has_input(corpus) or (not corpus.digests and old.targets == stems)):
            return old.about.calibration
        return Calibration()

    def ranking(self, corpus: Corpus) -> pl.DataFrame | None:
        """That of `discover`, which also holds while the input does."""
        with suppress(InputError):
            if (
                self.place
                and self.listed
                and self._has_input(corpus)
                and "ranking" in self.listed.corpus
            ):
                return folder.stored_table(self.place, self.listed.corpus["ranking"])
        return None

    def carried_into(
        self,
        run: Run,
        fitter: Fitter,
        store: Store,
        restored: Mapping[str, Entry],
        seeded: Collection[str],
    ) -> Run:
        """The new `run`, once its senses have the earlier ids and judgements.

        `restored` entries take the place of the earlier run's. With `overwrite`, so do new seeds.
        """
        entries, stems, judgements = self._entries | dict(restored), dict(run.stems), {}
        losses = {name: ["all, since it is no target now"] for name in entries.keys() - stems}
        for name, stem in run.stems.items():
            entry = entries.get(name)
            if entry and self.overwrite and name in seeded:
                entry = _without_seeds(entry)
            if (unchanged := self._unchanged_judgement(name, stem, entry, store)) is not None:
                judgements[name] = unchanged
                continue
            wants_ids = name not in restored and (entry or self.extended)
            before = self._fit_of(name) if wants_ids else None
            if not (entry or before):
                continue
            old = self.extended
            extends = name in restored or bool(old and (entry or old.about.has_todays_versions))
            successor = succeed(fitter, store.read(stem), before, entry, extends)
            stems[name] = _store_if_new(store, stem, successor.original)
            refit = successor.corrected and _store_if_new(store, stems[name], successor.corrected)
            judgements[name], losses[name] = (
                successor.judgement.amended(fit=refit),
                successor.losses,
            )
        self._report({name: lost for name, lost in losses.items() if lost})
        return replace(run, stems=stems, judgements={n: j for n, j in judgements.items() if j})

    def _unchanged_judgement(
        self, name: str, stem: str, entry: Entry | None, store: Store
    ) -> Judgement | None:
        """The earlier run's judgement, if the target has the same fit and this is its `entry`."""
        if not self.listed or self.listed.targets.get(name) != stem:
            return None
        if not entry:
            return Judgement()
        judgement = self.listed.judgements.get(name)
        if judgement and entry == self._entries.get(name) and self._fit_of(name):
            return (
                judgement if store.reuse(judgement.fit or stem, store.read(stem).all_uses) else None
            )
        return None

    def _report(self, losses: Mapping[str, list[str]]) -> None:
        backup = None
        if self.place and self._entries and (losses or self.overwrite):
            backup = folder.back_up(self.place, self._entries)
        for name, lost in losses.items():
            message = f"{name}: these judgements could not be carried over: {', '.join(lost)}."
            where = f" They are kept in {backup}" if backup and name in self._entries else ""
            warnings.warn(message + where, DwsiWarning, stacklevel=5)

    def _refuse_to_lose(self, targets: Collection[str], where: str) -> None:
        if targets:
            raise InputError(
                f"{self.place} holds a run with other targets ({', '.join(sorted(targets)[:10])}). "
                f"Add them to {where}, or add --overwrite to drop them, or choose another folder"
            )

    @cached_property
    def _entries(self) -> dict[str, Entry]:
        return folder.judgements_in(self.place) if self.place else {}

    def _fit_of(self, name: str) -> Target | None:
        """The target's last fit, if it has one that can be read and that suits its judgement."""
        if self.place and self.listed:
            with suppress(InputError):
                run = folder.run_without_tables(self.place, self.listed)
                return run.stored(name) if run.target(name).fitted else None
        return None

    def _has_input(self, corpus: Corpus) -> bool:
        """Its files may have other names."""
        digests = sorted(self.listed.about.inputs.values()) if self.listed else []
        return bool(digests) and digests == sorted(corpus.digests.values())


def _store_if_new(store: Store, stem: str, target: Target) -> str:
    """Store it under a stem of its own, unless `stem` has the very same senses."""
    if target.fitted and (longer := stem_for(stem, target)) != stem_for(stem, store.read(stem)):
        store.write(stem := longer, target)
    return stem


def _without_seeds(entry: Entry) -> Entry | None:
    left = entry.among(entry.senses.keys() - entry.seeded.values())
    return Entry.of(left, senses=entry.senses, labels={}) if left else None
