"""What a fit takes over from the run that is in its folder."""

import warnings
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from dwsi_ppl.corpus.gather import Corpus
from dwsi_ppl.corpus.options import ReadOptions
from dwsi_ppl.errors import DwsiWarning, InputError
from dwsi_ppl.features.company import Company
from dwsi_ppl.findings.novelty import Calibration
from dwsi_ppl.findings.rules import Rules
from dwsi_ppl.runtime.pipeline import Pipeline
from dwsi_ppl.store import folder


class EarlierRun(NamedTuple):
    """By default there is none."""

    place: Path = Path()
    manifest: Mapping[str, Any] = {}

    @classmethod
    def checked(
        cls, place: Path | None, pipeline: Pipeline, options: ReadOptions, overwrite: bool
    ) -> "EarlierRun":
        """Raises if this fit may not take its place."""
        if place is None or not (old := folder.to_be_replaced(place, overwrite)):
            return cls()
        alike = pipeline.with_views() if "company" in old["corpus"] else pipeline
        folder.check_settings(place, old, alike.settings)
        if options.forms and (
            lost := [name for name in old["targets"] if name not in options.forms]
        ):
            raise InputError(
                f"{place} holds a run with other targets ({', '.join(lost[:10])}). "
                "Add them to --targets, or add --overwrite to drop them"
            )
        return cls(place, old)

    def judged_pipeline(self, pipeline: Pipeline, corpus: Corpus) -> Pipeline | None:
        """The pipeline with the run's own language model, if judgements depend on keeping that."""
        judged = [name for name in self.manifest.get("judgements", {}) if name in corpus.sizes]
        if judged and (file := self.manifest["corpus"].get("company")):
            with suppress(InputError):  # a damaged one is learnt again
                table = folder.stored_table(self.place, file)
                pipeline = pipeline.with_views(Company(table, pipeline.tokeniser))
        stems = {(name, pipeline.stem(name, corpus.uses(name))) for name in judged}
        return pipeline if stems & self.manifest.get("targets", {}).items() else None

    def calibration(self, stems: Mapping[str, str], corpus: Corpus) -> Calibration:
        """It holds while the input does. A data frame has no digest, so its uses stand for it."""
        old = self.manifest
        unchanged = (
            old and old["inputs"] == corpus.digests and (corpus.digests or old["targets"] == stems)
        )
        return Rules.from_json(old["rules"]).calibration if unchanged else Calibration()

    def judgements(self, stems: Mapping[str, str]) -> dict[str, Any]:
        """Merges and names hold for as long as their target's fit does."""
        given = self.manifest.get("judgements", {})
        if stale := [name for name in given if self.manifest["targets"][name] != stems.get(name)]:
            names = ", ".join(stale)
            message = f"the uses of {names} changed, so your merges and names there are dropped"
            warnings.warn(message, DwsiWarning, stacklevel=3)
        return {name: judgement for name, judgement in given.items() if name not in stale}
