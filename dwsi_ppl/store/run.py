"""`Run`: a whole run's targets, the user's judgements, and the tables that follow from both."""

import hashlib
import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TypeVar

import msgspec
import numpy as np
import polars as pl

from dwsi_ppl.errors import InputError
from dwsi_ppl.features.time_units import Unit
from dwsi_ppl.files import digest
from dwsi_ppl.findings import groups, table_dates, tables
from dwsi_ppl.findings.language import Language, context_counts
from dwsi_ppl.findings.onsets import Background
from dwsi_ppl.findings.target import Target
from dwsi_ppl.rules import Rules
from dwsi_ppl.store.about import About
from dwsi_ppl.store.entries import entries
from dwsi_ppl.store.history import History
from dwsi_ppl.store.input_order import in_input_order
from dwsi_ppl.store.judgement import Judgement
from dwsi_ppl.threads import overlapped

_Result = TypeVar("_Result")
Tables = dict[str, pl.DataFrame]


@dataclass(frozen=True)
class Run:
    about: About
    # By target, the *stem* under which its fit is stored. It changes with the uses and settings.
    stems: dict[str, str]
    read: Callable[[str], Target]  # Reads the fit that has this stem.
    # Tables of the whole input: `order` (each use's target, by number) and `bad_rows`. Documents
    # add `word_counts`, `corpus_size` and any `corpus_model`, and `discover` adds its `ranking`.
    corpus: Tables
    judgements: dict[str, Judgement] = field(default_factory=dict)
    # The `findings` that are known already. They are never worked out again, so a stored run keeps
    # its results in later releases.
    known_findings: Tables = field(default_factory=dict)
    unsaved: dict[str, Target] = field(default_factory=dict)  # Corrected fits, by stem.
    history: History = field(default_factory=History)
    # What it was made from, in memory: its earlier `state`s, and the digests of any records.
    ancestors: frozenset[str] = frozenset()

    @property
    def rules(self) -> Rules:
        return self.about.settings.rules

    @property
    def unit(self) -> Unit:
        return self.about.settings.unit

    @property
    def stems_in_use(self) -> set[str]:
        """Those of every fit, as it was and as it is corrected."""
        return {*self.stems.values(), *(j.fit for j in self.judgements.values() if j.fit)}

    @property
    def state(self) -> str:
        """A digest of its fits and judgements."""
        plain = msgspec.to_builtins([self.stems, self.judgements], str_keys=True)
        return hashlib.sha256(json.dumps(plain, sort_keys=True).encode()).hexdigest()

    def judgement(self, name: str) -> Judgement:
        """Raises if the run has no such target."""
        if name not in self.stems:
            some = ", ".join(list(self.stems)[:20]) + (", ..." if len(self.stems) > 20 else "")
            raise InputError(f"the run has no target '{name}'. It has: {some}")
        return self.judgements.get(name, Judgement())

    def stored(self, name: str) -> Target:
        """A target as it was last fitted, before the user's merges, names and drops."""
        stem = self.judgement(name).fit or self.stems[name]
        return self.unsaved.get(stem) or self.read(stem)

    def target(self, name: str) -> Target:
        """A target as it is shown."""
        return self.judgement(name).applied_to(self.stored(name))

    def targets(self) -> Iterator[Target]:
        """One at a time, so that memory follows the largest."""
        return map(self.target, self.stems)

    def fitted_targets(self) -> Iterator[Target]:
        return (target for target in self.targets() if target.fitted)

    def posterior_file(self, name: str) -> str:
        return posterior_file(self.stems[name], self.judgement(name))

    def changed(self, **fields: object) -> "Run":
        """A copy with other fields, which keeps the findings that this one has worked out."""
        findings = vars(self).get("findings", self.known_findings)
        fields = {"known_findings": findings, "ancestors": self.ancestors | {self.state}} | fields
        return replace(self, **fields)  # type: ignore[arg-type]

    def with_judgement(self, name: str, judgement: Judgement) -> "Run":
        if judgement == self.judgement(name):
            return self
        judgements = {n: j for n, j in (self.judgements | {name: judgement}).items() if j}
        history = self.history.with_snapshot(self.target(name))
        return self.changed(judgements=judgements, history=history)

    def with_record_applied(self, path: Path) -> "Run":
        """Note that it has this file's judgements, so that it may replace the file."""
        return self.changed(ancestors=self.ancestors | {self.state, digest(path)})

    def with_past_of(self, earlier: "Run") -> "Run":
        """With the identity and history of the run whose place it takes, and any title."""
        title = self.about.title or earlier.about.title
        about = replace(self.about, identity=earlier.about.identity, title=title)
        return self.changed(about=about, history=earlier.history.joined(self.history))

    def following(self, earlier: "Run") -> "Run":
        """As `with_past_of`, where the fits differ. The title is its own."""
        history = earlier.history
        for name, stem in earlier.stems.items():
            if (stem, earlier.judgement(name)) == (
                self.stems.get(name),
                self.judgements.get(name, Judgement()),
            ):
                continue
            with suppress(InputError):  # Of a damaged fit, nothing can be remembered.
                history = history.with_snapshot(before := earlier.target(name))
                if name in self.stems:
                    history = history.with_ids_of(before.whole, self.stored(name).all_uses)
        about = replace(self.about, identity=earlier.about.identity)
        return self.changed(about=about, history=history.joined(self.history))

    def with_title(self, title: str | None) -> "Run":
        return self if title is None else self.changed(about=replace(self.about, title=title))

    @cached_property
    def language(self) -> Language:
        """That of the documents. Without any, the contexts of all targets stand in for it."""
        if "word_counts" in self.corpus:
            return Language.of(self.corpus["word_counts"])._replace(
                genre_sizes=self.corpus.get("genre_sizes"), near_words=self.corpus.get("near_words")
            )
        contexts = self._map(lambda name: context_counts(self.stored(name)), self.stems)
        return Language.of(pl.concat(contexts), from_contexts=True)

    @cached_property
    def findings(self) -> Tables:
        """The tables without the user's names. A column `edition` says under which judgement.

        Known rows under no judgement are kept too, so that `undo` gives them back.
        """
        known = self.known_findings
        editions = [judgement.edition for judgement in (Judgement(), *self.judgements.values())]
        parts = [{n: schema.to_frame() for n, schema in tables.FINDINGS.items()}]
        if self.about.settings.group:
            parts[0]["groups"] = groups.GROUPS.to_frame()
        parts += [{n: t.filter(pl.col("edition").is_in(editions)) for n, t in known.items()}]
        done = set(known["targets"].select("target", "edition").rows()) if known else set()
        missing = [name for name in self.stems if (name, self.judgement(name).edition) not in done]
        background = None
        if missing and self.about.judges_late_starts:
            background = Background(self.language, self.about.calibration)
        parts += self._map(lambda name: self._findings_of(name, background), missing)
        return {n: pl.concat([p[n] for p in parts if n in p], how="diagonal") for n in parts[-1]}

    def _findings_of(self, name: str, background: Background | None) -> Tables:
        target = self.judgement(name).amended(names={}).applied_to(self.stored(name))
        rows = {
            "prevalence": tables.prevalence(target),
            "senses": tables.senses(target, self.rules, background),
            "targets": tables.summary(target, self.posterior_file(name), self.rules),
        }
        if self.about.settings.group:
            rows |= {table: of_target(target) for table, of_target in groups.TABLES.items()}
        edition = pl.lit(self.judgement(name).edition).alias("edition")
        return {n: table_dates.shown(t, self.unit).with_columns(edition) for n, t in rows.items()}

    @cached_property
    def tables(self) -> Tables:
        """`prevalence`, `senses`, `targets` and any others, under the user's judgements."""
        editions = [self.judgement(name).edition for name in self.stems]
        present = pl.DataFrame({"target": list(self.stems), "edition": editions})
        shown = {
            table: present.join(rows, present.columns, maintain_order="left_right").drop("edition")
            for table, rows in self.findings.items()
        }
        names = [
            (target, sense, name or None)
            for target, judgement in self.judgements.items()
            for sense, name in judgement.shown_names.items()
        ]
        given = pl.DataFrame(names, shown["senses"]["target", "sense", "name"].schema, orient="row")
        given = given.with_columns(name_probability=pl.lit(None, pl.Float64))  # The user is sure.
        named = shown["senses"].update(given, ["target", "sense"], include_nulls=True)
        definitions = [
            (target, sense, definition.text, definition.written_by)
            for target, judgement in self.judgements.items()
            for sense, definition in judgement.shown_definitions.items()
        ]
        columns = named["target", "sense", "definition", "definition_model"].schema
        defined = named.update(
            pl.DataFrame(definitions, columns, orient="row"), ["target", "sense"]
        )
        checked = entries(self.judgements, defined)
        return shown | {"senses": defined} | ({"entries": checked} if len(checked) else {})

    def assignments(self) -> Iterator[pl.DataFrame]:
        """A row for each use in the order of the input, a stretch at a time."""
        by_target = self._map(lambda name: tables.target_assignments(self.target(name)), self.stems)
        return in_input_order(by_target, self.corpus["order"]["target"].to_numpy())

    def _map(self, function: Callable[[str], _Result], names: Iterable[str]) -> Iterator[_Result]:
        uses = np.bincount(self.corpus["order"]["target"], minlength=len(self.stems)).tolist()
        return overlapped(function, names, dict(zip(self.stems, uses, strict=True)).__getitem__)


def posterior_file(stem: str, judgement: Judgement) -> str:
    if judgement.edition == Judgement().edition:
        return f"posterior/{stem}.nc"
    return f"posterior/{stem}-{hashlib.sha256(judgement.edition.encode()).hexdigest()[:6]}.nc"
