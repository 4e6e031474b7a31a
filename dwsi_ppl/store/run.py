"""A whole run: its targets, the user's judgements, and what was found in both."""

import hashlib
import json
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np
import polars as pl

from dwsi_ppl.errors import InputError
from dwsi_ppl.features.time_units import Unit
from dwsi_ppl.findings import groups, table_dates, tables
from dwsi_ppl.findings.dropping import without_dropped
from dwsi_ppl.findings.language import Language, context_counts
from dwsi_ppl.findings.merging import regrouped
from dwsi_ppl.findings.onsets import Judge
from dwsi_ppl.findings.reprints import with_reprints
from dwsi_ppl.findings.rules import Rules
from dwsi_ppl.findings.target import Target
from dwsi_ppl.store.input_order import Pieces, spool
from dwsi_ppl.threads import ahead, overlapped

_UNJUDGED = "[]"
_Part = TypeVar("_Part")


class Reader(Protocol):
    def __call__(self, stem: str, text: bool = True) -> Target:
        """A target as it was fitted. Without `text`, its uses may lack their contexts."""


class Extract(NamedTuple):
    """A target's part in the tables, without judgements. None where it is not known yet."""

    findings: dict[str, pl.DataFrame] | None = None
    contexts: pl.DataFrame | None = None
    assignments: Pieces | None = None


@dataclass(frozen=True)
class Run:
    about: dict[str, Any]  # settings, tokeniser, path, package versions, input digests
    stems: dict[str, str]  # by target: a file name that changes with its input and the settings
    read: Reader
    # Of the whole input: `order` (each use's target, by number), `bad_rows`, and from whole
    # documents `word_counts` and `corpus_size`. `discover` adds the top of its `ranking`.
    corpus: dict[str, pl.DataFrame]
    judgements: dict[str, dict[str, Any]] = field(default_factory=dict)  # see judgements.py
    # Rows of `tables` that were found before, without the user's names. A column `edition` says
    # under which judgements they hold. Only rows that are missing here are worked out.
    found: dict[str, pl.DataFrame] = field(default_factory=dict)
    unsaved: dict[str, Target] = field(default_factory=dict)  # corrected fits, by stem
    extracts: dict[str, Extract] = field(default_factory=dict)  # by stem, only during a fit

    @cached_property
    def rules(self) -> Rules:
        return Rules.from_json(self.about["rules"])

    @property
    def unit(self) -> Unit:
        return Unit.of_period(self.about["settings"]["period"])

    @property
    def needed(self) -> set[str]:
        """The stems of every fit, as it was and as it is corrected."""
        return {*self.stems.values(), *map(self._stem, self.stems)}

    def _stem(self, name: str) -> str:
        return self.judgements.get(name, {}).get("fit", self.stems[name])

    def check_target(self, name: str) -> None:
        if name not in self.stems:
            raise InputError(f"the run has no target '{name}'. It has: {_some(list(self.stems))}")

    def stored(self, name: str, text: bool = True) -> Target:
        """A target as it was last fitted."""
        self.check_target(name)
        return self.unsaved.get(self._stem(name)) or self.read(self._stem(name), text)

    def whole(self, name: str, text: bool = True) -> Target:
        """With the user's judgements. Dropped senses are marked, since the model has them still."""
        return judged(self.stored(name, text), self.judgements.get(name, {}))

    def target(self, name: str, text: bool = True) -> Target:
        """As it is shown."""
        return without_dropped(self.whole(name, text))

    def listed(self, name: str) -> Target:
        """The same with its reprints, so that each use of the input has a row."""
        return without_dropped(with_reprints(self.whole(name)))

    def fitted(self, name: str, whole: bool = False) -> Target:
        target = self.whole(name) if whole else self.target(name)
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

    def unsettled_targets(self) -> Iterator[Target]:
        """Those whose findings may still depend on the calibration."""
        return (self.target(name, False) for name in self.stems if not self._extract(name).findings)

    def _extract(self, name: str) -> Extract:
        is_plain = self.edition(name) == _UNJUDGED
        return self.extracts.get(self.stems[name], Extract()) if is_plain else Extract()

    def _each(self, function: Callable[[str], _Part], names: Iterable[str]) -> Iterator[_Part]:
        return overlapped(function, names, self._sizes.__getitem__)

    @cached_property
    def _sizes(self) -> dict[str, int]:
        counts = np.bincount(self.corpus["order"]["target"], minlength=len(self.stems))
        return dict(zip(self.stems, counts.tolist(), strict=True))

    def merges(self, name: str) -> list[list[int]]:
        return self.judgements.get(name, {}).get("merged", [])

    def edition(self, name: str) -> str:
        """All of a target's judgement that bears on its findings."""
        own = self.judgements.get(name, {})
        parts = [own[part] for part in ("dropped", "fit") if part in own]
        return json.dumps([self.merges(name), *parts] if parts else self.merges(name))

    def posterior_file(self, name: str) -> str:
        return posterior_file(self.stems[name], self.edition(name))

    @cached_property
    def language(self) -> Language:
        def contexts(name: str) -> pl.DataFrame:
            known = self._extract(name).contexts
            return context_counts(self.whole(name, text=False)) if known is None else known

        if (counts := self.corpus.get("word_counts")) is None:
            return Language.of(pl.concat(self._each(contexts, self.stems)), from_contexts=True)
        return Language.of(counts)

    def judge(self, language: Language | None = None) -> Judge | None:
        if not self.about["checks_drift"]:
            return None
        return Judge(language or self.language, self.rules.novelty, self.rules.calibration)

    @cached_property
    def findings(self) -> dict[str, pl.DataFrame]:
        """The rows under the present judgements, and any `found` under none."""
        known = {*self.found["targets"].select("target", "edition").rows()} if self.found else ()
        missing = [name for name in self.stems if (name, self.edition(name)) not in known]
        wanted = pl.col("edition").is_in([_UNJUDGED, *map(self.edition, self.judgements)])
        parts = [{table: rows.filter(wanted) for table, rows in self.found.items()}] * bool(known)
        judge = None if all(self._extract(name).findings for name in missing) else self.judge()
        parts += self._each(partial(self._find, judge), missing)
        return {
            table: pl.concat((part[table] for part in parts), how="diagonal") for table in parts[0]
        }

    def _find(self, judge: Judge | None, name: str) -> dict[str, pl.DataFrame]:
        return self._extract(name).findings or self.rows(self.stored(name, text=False), judge)

    def rows(self, stored: Target, judge: Judge | None) -> dict[str, pl.DataFrame]:
        """A target's part in the `findings`."""
        name = stored.name
        target = without_dropped(judged(stored, self.judgements.get(name, {}) | {"names": {}}))
        rows = {
            "prevalence": tables.prevalence(target),
            "senses": tables.senses(target, self.rules, judge),
            "targets": tables.summary(target, self.posterior_file(name), self.rules),
        }
        if self.about["settings"].get("group"):
            rows |= {table: of_target(target) for table, of_target in groups.TABLES.items()}
        edition = pl.lit(self.edition(name)).alias("edition")
        return {
            n: table_dates.shown(own, self.unit).with_columns(edition) for n, own in rows.items()
        }

    @cached_property
    def tables(self) -> dict[str, pl.DataFrame]:
        """`prevalence`, `senses`, `targets` and any of groups, under the user's judgements."""
        editions = list(map(self.edition, self.stems))
        present = pl.DataFrame({"target": list(self.stems), "edition": editions})
        shown = {
            table: present.join(rows, present.columns, maintain_order="left_right").drop("edition")
            for table, rows in self.findings.items()
        }
        names = [
            (target, int(sense), name or None)
            for target, judgement in self.judgements.items()
            for sense, name in judgement.get("names", {}).items()
        ]
        given = pl.DataFrame(names, shown["senses"]["target", "sense", "name"].schema, orient="row")
        given = given.with_columns(name_probability=pl.lit(None, pl.Float64))  # the user is sure
        named = shown["senses"].update(given, ["target", "sense"], include_nulls=True)
        return shown | {"senses": named}

    def with_judgements(self, judgements: dict[str, dict[str, Any]]) -> "Run":
        return replace(self, judgements=judgements, found=vars(self).get("findings", self.found))

    def entitled(self, title: str | None) -> "Run":
        if title is None:
            return self
        return replace(self.with_judgements(self.judgements), about=self.about | {"title": title})

    def assignments(self) -> Iterator[pl.DataFrame]:
        """A row per use in input order, a stretch at a time."""
        numbers = {name: number for number, name in enumerate(self.stems)}

        def pieces(name: str) -> Pieces:
            if (known := self._extract(name).assignments) is not None:
                return known
            rows = tables.target_assignments(self.whole(name, text=False))
            return waiting.pieces(numbers[name], rows)

        with spool(self.corpus["order"]) as waiting, ThreadPoolExecutor(1) as reading:
            yield from ahead(waiting.interleaved(self._each(pieces, self.stems)), reading)


def judged(target: Target, judgement: dict[str, Any]) -> Target:
    """A target with a user's merges and names applied."""
    merged, given = judgement.get("merged", []), judgement.get("names", {})
    if not (merged or given or judgement.get("dropped")):
        return target
    ids, dropped = target.senses.ids if target.posterior else [], judgement.get("dropped", [])
    unknown = sorted(set(dropped).union(*merged, map(int, given)) - {*ids})
    groups = sorted(merged + [[sense] for sense in ids if not any(sense in g for g in merged)])
    if unknown or {*map(min, groups)} <= {*dropped}:
        fault = f"speak of a sense {unknown[0]} that it lacks" if unknown else "drop all its senses"
        raise InputError(
            f"the judgements of '{target.name}' in run.json {fault}. Undo your edit of that "
            "file, or fit again to mend it"
        )
    senses = regrouped(target.senses, [list(map(ids.index, group)) for group in groups])
    names = [
        given.get(str(s), old) or None for s, old in zip(senses.ids, senses.names, strict=True)
    ]
    return replace(target, posterior=replace(senses, names=names, dropped=dropped))


def posterior_file(stem: str, edition: str = _UNJUDGED) -> str:
    mark = f"-{hashlib.sha256(edition.encode()).hexdigest()[:6]}" * (edition != _UNJUDGED)
    return f"posterior/{stem}{mark}.nc"


def _some(names: list[str]) -> str:
    return ", ".join(names[:20]) + (", ..." if names[20:] else "")
