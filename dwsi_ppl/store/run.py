"""A whole run: its targets, the user's judgements, and what was found in both."""

import hashlib
import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, Protocol

import numpy as np
import polars as pl

from dwsi_ppl.errors import InputError
from dwsi_ppl.features.time_units import Unit
from dwsi_ppl.findings import groups, table_dates, tables
from dwsi_ppl.findings.language import Language, context_counts
from dwsi_ppl.findings.merging import regrouped
from dwsi_ppl.findings.onsets import Judge
from dwsi_ppl.findings.rules import Rules
from dwsi_ppl.findings.target import Target
from dwsi_ppl.store.input_order import interleaved
from dwsi_ppl.threads import overlapped


class Reader(Protocol):
    def __call__(self, stem: str, text: bool = True) -> Target:
        """A target as it was fitted. Without `text`, its uses may lack their contexts."""


@dataclass(frozen=True)
class Run:
    about: dict[str, Any]  # settings, tokeniser, path, package versions, input digests
    stems: dict[str, str]  # by target: a file name that changes with its input and the settings
    read: Reader
    # Of the whole input: `order` (each use's target, by number), `bad_rows`, and from whole
    # documents `word_counts` and `corpus_size`. `discover` adds the top of its `ranking`.
    corpus: dict[str, pl.DataFrame]
    # By target: `merged`, lists of sense ids, and `names`, by sense id.
    judgements: dict[str, dict[str, Any]] = field(default_factory=dict)
    # Rows of `tables` that were found before, without the user's names. A column `merged` has the
    # merges under which they hold. Only rows that are missing here are worked out.
    found: dict[str, pl.DataFrame] = field(default_factory=dict)

    @cached_property
    def rules(self) -> Rules:
        return Rules.from_json(self.about["rules"])

    @property
    def unit(self) -> Unit:
        return Unit.of_period(self.about["settings"]["period"])

    def target(self, name: str, text: bool = True) -> Target:
        """A target with the user's judgements applied."""
        if name not in self.stems:
            raise InputError(f"the run has no target '{name}'. It has: {_some(list(self.stems))}")
        return judged(self.read(self.stems[name], text), self.judgements.get(name, {}))

    def fitted(self, name: str) -> Target:
        target = self.target(name)
        if target.posterior is None:
            raise InputError(
                f"'{name}' has no senses, since it was {target.status}: {target.message}"
            )
        return target

    def targets(self, text: bool = True) -> Iterator[Target]:
        """One at a time, so that memory follows the largest."""
        return (self.target(name, text) for name in self.stems)

    def fitted_targets(self, text: bool = True) -> Iterator[Target]:
        return (target for target in self.targets(text) if target.posterior)

    def _of_each(self, rows: Callable[[Target], pl.DataFrame]) -> Iterator[pl.DataFrame]:
        sizes = self._sizes.__getitem__
        return overlapped(lambda name: rows(self.target(name, text=False)), self.stems, sizes)

    @cached_property
    def _sizes(self) -> dict[str, int]:
        counts = np.bincount(self.corpus["order"]["target"], minlength=len(self.stems))
        return dict(zip(self.stems, counts.tolist(), strict=True))

    def merges(self, name: str) -> list[list[int]]:
        return self.judgements.get(name, {}).get("merged", [])

    @cached_property
    def language(self) -> Language:
        if (counts := self.corpus.get("word_counts")) is None:
            return Language.of(pl.concat(self._of_each(context_counts)), from_contexts=True)
        return Language.of(counts)

    @property
    def _judge(self) -> Judge | None:
        if not self.about["checks_drift"]:
            return None
        return Judge(self.language, self.rules.novelty, self.rules.calibration)

    @cached_property
    def findings(self) -> dict[str, pl.DataFrame]:
        """`found`, with the rows for the present merges added."""
        known = (
            set(self.found["targets"].select("target", "merged").rows()) if self.found else set()
        )
        missing = [
            name for name in self.stems if (name, json.dumps(self.merges(name))) not in known
        ]
        parts = [self.found] if self.found else []
        if missing:
            parts += overlapped(partial(self._find, self._judge), missing, self._sizes.__getitem__)
        return {table: pl.concat(part[table] for part in parts) for table in parts[0]}

    def _find(self, judge: Judge | None, name: str) -> dict[str, pl.DataFrame]:
        merges, stem = self.merges(name), self.stems[name]
        target = judged(self.read(stem, text=False), {"merged": merges})
        rows = {
            "prevalence": tables.prevalence(target),
            "senses": tables.senses(target, self.rules, judge),
            "targets": tables.summary(target, posterior_file(stem, merges), self.rules),
        }
        if self.about["settings"].get("group"):
            rows |= {table: of_target(target) for table, of_target in groups.TABLES.items()}
        return {
            table: table_dates.shown(own, self.unit).with_columns(merged=pl.lit(json.dumps(merges)))
            for table, own in rows.items()
        }

    @cached_property
    def tables(self) -> dict[str, pl.DataFrame]:
        """`prevalence`, `senses`, `targets` and any of groups, under the user's judgements."""
        merged = [json.dumps(self.merges(name)) for name in self.stems]
        present = pl.DataFrame({"target": list(self.stems), "merged": merged})
        shown = {
            table: present.join(rows, present.columns, maintain_order="left_right").drop("merged")
            for table, rows in self.findings.items()
        }
        names = [
            (target, int(sense), name or None)
            for target, judgement in self.judgements.items()
            for sense, name in judgement.get("names", {}).items()
        ]
        given = pl.DataFrame(names, shown["senses"]["target", "sense", "name"].schema, orient="row")
        named = shown["senses"].update(given, ["target", "sense"], include_nulls=True)
        return shown | {"senses": named}

    def with_judgements(self, judgements: dict[str, dict[str, Any]]) -> "Run":
        return replace(self, judgements=judgements, found=self.findings)

    def assignments(self) -> Iterator[pl.DataFrame]:
        """A row per use in input order, a stretch at a time."""
        by_target = self._of_each(tables.target_assignments)
        return interleaved(by_target, self.corpus["order"]["target"].to_numpy())


def judged(target: Target, judgement: dict[str, Any]) -> Target:
    """A target with a user's merges and names applied."""
    if not any(judgement.values()):
        return target
    merged = judgement.get("merged", [])
    alone = [[sense] for sense in target.senses.ids if not any(sense in g for g in merged)]
    senses = regrouped(target.senses, [[s - 1 for s in g] for g in sorted(merged + alone)])
    given = judgement.get("names", {})
    names = [
        given.get(str(s), old) or None for s, old in zip(senses.ids, senses.names, strict=True)
    ]
    return replace(target, posterior=replace(senses, names=names))


def posterior_file(stem: str, merged: list[list[int]] | None = None) -> str:
    mark = f"-{hashlib.sha256(json.dumps(merged).encode()).hexdigest()[:6]}" if merged else ""
    return f"posterior/{stem}{mark}.nc"


def _some(names: list[str]) -> str:
    return ", ".join(names[:20]) + (", ..." if names[20:] else "")
