"""`EarlierRun`: what a fit takes over from the run that is in its folder."""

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
from dwsi_ppl.errors import InputError
from dwsi_ppl.files import digest
from dwsi_ppl.findings.novelty import Calibration
from dwsi_ppl.findings.target import Target
from dwsi_ppl.runtime.fitter import Fitter
from dwsi_ppl.store import anchors, folder, manifest
from dwsi_ppl.store.history import History
from dwsi_ppl.store.judgement import Judgement
from dwsi_ppl.store.manifest import Manifest
from dwsi_ppl.store.record import TargetRecord
from dwsi_ppl.store.run import Run
from dwsi_ppl.store.saved_work import SavedWork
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
        if options.target_forms and (missing := old.targets.keys() - options.target_forms):
            raise self._other_targets(missing)

    @property
    def extended(self) -> Manifest | None:
        return None if self.overwrite else self.listed

    @property
    def seen(self) -> set[str]:
        """The targets whose ids go on. With `overwrite`, those whose uses she labelled by id."""
        if self.extended:
            return set(self.extended.targets)
        return {name for name, recorded in self._records.items() if recorded.has_labels_by_id}

    @property
    def title(self) -> str | None:
        return self.extended.about.title if self.extended else None

    def check_input(self, corpus: Corpus) -> None:
        """Raises if the input lacks a fitted target, or any of its uses."""
        if not self.extended or (self._has_input(corpus) and corpus.sizes.keys() >= self.seen):
            return
        missing, shrunk = [], []
        for name in self.extended.targets:
            if not (before := self._fit_of(name)):
                continue
            if not corpus.sizes.get(name):
                missing.append(name)
            elif len(lost := _lost(before.all_uses, corpus.uses(name))):
                first, counts = (
                    lost.row(0, named=True),
                    f"{len(lost):,} of the {len(before.all_uses):,}",
                )
                shrunk.append(
                    f"{counts} uses of '{name}', such as '{first['id']}' in {first['source']}"
                )
        if missing:
            raise self._other_targets(missing)
        if shrunk:
            raise InputError(
                f"{self.place} holds uses that this input lacks: {'; '.join(shrunk[:5])}. To "
                "extend it, give its input too. Or add --overwrite to replace it, or choose "
                "another folder"
            )

    def check_record(self, restored_from: Path | None) -> None:
        """Raises if its record was edited by hand, unless that is what the fit is to apply."""
        if self._work:
            self._work.check_record([digest(restored_from)] if restored_from else [])

    def reused_ids(self, name: str, uses: pl.DataFrame) -> pl.Series:
        """The target's ids that will have stood for two texts, once it has these `uses`."""
        past = self._run.history if self._run else History()
        if before := self._fit_of(name):
            past = past.with_ids_of(before, uses)
        return past.of(name).reused_ids["id"]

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
                file = self.listed.corpus["ranking"]
                return folder.stored_tables(self.place, {"ranking": file})["ranking"]
        return None

    def carried_into(
        self,
        run: Run,
        fitter: Fitter,
        store: Store,
        restored: Mapping[str, TargetRecord],
        seeded: Collection[str],
    ) -> tuple[Run, dict[str, list[str]]]:
        """The new `run` with the earlier ids and judgements, and those that each target lost.

        `restored` records take the place of the earlier run's. With `overwrite`, so do new seeds.
        """
        records, stems, judgements = self._records | dict(restored), dict(run.stems), {}
        losses = {name: ["all, since it is no target now"] for name in records.keys() - stems}
        for name, stem in run.stems.items():
            recorded = records.get(name)
            if recorded and self.overwrite and name in seeded:
                recorded = _without_seeds(recorded)
            if (unchanged := self._unchanged_judgement(name, stem, recorded, store)) is not None:
                judgements[name] = unchanged
                continue
            wants_ids = name not in restored and (recorded or self.extended)
            before = self._fit_of(name) if wants_ids else None
            if not (recorded or before):
                continue
            old, is_judged = self.extended, bool(recorded and recorded.guides_a_fit)
            extends = name in restored or bool(old and (is_judged or old.about.has_todays_versions))
            successor = succeed(fitter, store.read(stem), before, recorded, extends)
            stems[name] = _store_if_new(store, stem, successor.original)
            refit = successor.corrected and _store_if_new(store, stems[name], successor.corrected)
            judgements[name], losses[name] = (
                successor.judgement.amended(fit=refit),
                successor.losses,
            )
        run = replace(run, stems=stems, judgements={n: j for n, j in judgements.items() if j})
        return run.following(self._run) if self._run else run, losses

    def _unchanged_judgement(
        self, name: str, stem: str, recorded: TargetRecord | None, store: Store
    ) -> Judgement | None:
        """The earlier run's judgement, if the target has the same fit and the same record."""
        if not self.listed or self.listed.targets.get(name) != stem:
            return None
        if not recorded:
            return Judgement()
        judgement = self.listed.judgements.get(name)
        if judgement and recorded == self._records.get(name) and self._fit_of(name):
            return (
                judgement if store.reuse(judgement.fit or stem, store.read(stem).all_uses) else None
            )
        return None

    def _other_targets(self, targets: Collection[str]) -> InputError:
        return InputError(
            f"{self.place} holds a run with other targets ({', '.join(sorted(targets)[:10])}), "
            "which this fit would lose. Add --overwrite to drop them, or choose another folder"
        )

    @cached_property
    def _work(self) -> SavedWork | None:
        return SavedWork.at(self.place) if self.place else None

    @cached_property
    def _run(self) -> Run | None:
        if self.place is None or self.listed is None:
            return None
        return folder.run_without_tables(self.place, self.listed)

    @property
    def _records(self) -> dict[str, TargetRecord]:
        return self._work.records if self._work else {}

    def _fit_of(self, name: str) -> Target | None:
        """The target's last fit, if it has one that can be read and that suits its judgement."""
        if run := self._run:
            with suppress(InputError):
                return run.stored(name) if run.target(name).fitted else None
        return None

    def _has_input(self, corpus: Corpus) -> bool:
        """Its files may have other names."""
        digests = sorted(self.listed.about.inputs.values()) if self.listed else []
        return bool(digests) and digests == sorted(corpus.digests.values())


def _lost(old: pl.DataFrame, new: pl.DataFrame) -> pl.DataFrame:
    """The `old` uses whose text is not among the `new`."""
    if old["left", "right"].equals(new["left", "right"]):
        return old.clear()
    return old.filter(anchors.locate(anchors.of(old), anchors.of(new)) == anchors.NOWHERE)


def _store_if_new(store: Store, stem: str, target: Target) -> str:
    """Store it under a stem of its own, unless `stem` has the very same senses."""
    if target.fitted and (longer := stem_for(stem, target)) != stem_for(stem, store.read(stem)):
        store.write(stem := longer, target)
    return stem


def _without_seeds(recorded: TargetRecord) -> TargetRecord | None:
    left = recorded.among(recorded.senses.keys() - recorded.seeded.values())
    left = left.amended(entry={}, unrecorded={}, checked=None)
    return (
        TargetRecord.of(left, senses=recorded.senses, labels={})
        if left or recorded.has_labels_by_id
        else None
    )
