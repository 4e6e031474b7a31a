"""A whole run: its targets, the user's judgements, and the tables derived from both."""

import hashlib
import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import polars as pl

from dwsi_ppl.errors import InputError
from dwsi_ppl.findings import drift, tables
from dwsi_ppl.findings.merging import regrouped
from dwsi_ppl.findings.target import Target
from dwsi_ppl.store.input_order import interleaved


@dataclass(frozen=True)
class Run:
    about: dict[str, Any]  # settings, tokeniser, path, package versions, input digests
    stems: dict[str, str]  # by target: a file name that changes with its input and the settings
    read: Callable[[str], Target]  # a target as it was fitted, by its stem
    # Of the whole input: `order` (each use's target, by number), `bad_rows`, and from whole
    # documents `word_counts` and `corpus_size`.
    corpus: dict[str, pl.DataFrame]
    # By target: `merged`, lists of sense ids, and `names`, by sense id.
    judgements: dict[str, dict[str, Any]] = field(default_factory=dict)

    def target(self, name: str) -> Target:
        """A target with the user's judgements applied."""
        if name not in self.stems:
            raise InputError(f"the run has no target '{name}'. It has: {_some(list(self.stems))}")
        target = self.read(self.stems[name])
        if (judgement := self.judgements.get(name)) is None:
            return target
        merged = judgement.get("merged", [])
        alone = [[sense] for sense in target.senses.ids if not any(sense in g for g in merged)]
        senses = regrouped(target.senses, [[s - 1 for s in g] for g in sorted(merged + alone)])
        given = judgement.get("names", {})
        names = [
            given.get(str(s), old) or None for s, old in zip(senses.ids, senses.names, strict=True)
        ]
        return replace(target, posterior=replace(senses, names=names))

    def fitted(self, name: str) -> Target:
        target = self.target(name)
        if target.posterior is None:
            raise InputError(
                f"'{name}' has no senses, since it was {target.status}: {target.message}"
            )
        return target

    def targets(self) -> Iterator[Target]:
        """One at a time, so that memory follows the largest."""
        return map(self.target, self.stems)

    def fitted_targets(self) -> Iterator[Target]:
        return (target for target in self.targets() if target.posterior)

    def posterior_file(self, name: str) -> str:
        return posterior_file(self.stems[name], self.judgements.get(name, {}).get("merged"))

    @cached_property
    def language(self) -> drift.Language:
        counts = self.corpus.get("word_counts")
        return drift.stand_in(self.targets()) if counts is None else drift.Language.of(counts)

    @cached_property
    def tables(self) -> dict[str, pl.DataFrame]:
        """`prevalence`, `senses` and `targets`."""
        language = (lambda: self.language) if self.about["checks_drift"] else None
        parts = [
            {
                "prevalence": tables.prevalence(target),
                "senses": tables.senses(target, language),
                "targets": tables.summary(target, self.posterior_file(target.name)),
            }
            for target in self.targets()
        ]
        return {name: pl.concat(part[name] for part in parts) for name in parts[0]}

    def assignments(self) -> Iterator[pl.DataFrame]:
        """A row per use in input order, a stretch at a time."""
        by_target = map(tables.target_assignments, self.targets())
        return interleaved(by_target, self.corpus["order"]["target"].to_numpy())


def posterior_file(stem: str, merged: list[list[int]] | None = None) -> str:
    mark = f"-{hashlib.sha256(json.dumps(merged).encode()).hexdigest()[:6]}" if merged else ""
    return f"posterior/{stem}{mark}.nc"


def _some(names: list[str]) -> str:
    return ", ".join(names[:20]) + (", ..." if names[20:] else "")
