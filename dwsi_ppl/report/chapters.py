"""Everything that the report says of one target."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from dwsi_ppl.findings.diagnostics import verdict
from dwsi_ppl.findings.regrouping import with_reprints
from dwsi_ppl.findings.subsenses import Subsense, subsenses
from dwsi_ppl.report import gold, groups, quotes, reader
from dwsi_ppl.report.entry import Entry, entry
from dwsi_ppl.report.period_words import period_words
from dwsi_ppl.report.profiles import Profile
from dwsi_ppl.report.quotations import Quotation
from dwsi_ppl.report.quotes import Quote
from dwsi_ppl.report.rates import rates
from dwsi_ppl.store.run import Run


@dataclass(frozen=True)
class Chapter:
    """Each list but `checked` and `doubtful` has an item for each sense."""

    profile: Profile
    times: tuple[int, int] | None = None  # of the first use and the last
    entry: Entry | None = None
    checked: list[dict[str, Any]] = field(default_factory=list)  # The rows of entries.tsv.
    advice: str = ""
    labelled: int = 0  # uses, by the user
    dropped: int = 0
    reprints: int = 0
    typical: list[list[Quote]] = field(default_factory=list)
    earliest: list[list[Quote]] = field(default_factory=list)
    candidates: list[list[list[Any]]] = field(default_factory=list)
    listed: list[list[list[Any]]] = field(default_factory=list)
    marking: dict[str, Any] | None = None
    doubtful: list[Quote] = field(default_factory=list)
    period_words: list[dict[int, list[str]]] = field(default_factory=list)
    subsenses: list[list[Subsense]] = field(default_factory=list)
    rates: np.ndarray | None = None
    against_gold: gold.GoldComparison | None = None
    by_group: list[groups.GroupComparison] = field(default_factory=list)
    groups_first: list[list[tuple[str, Quotation]]] = field(default_factory=list)


def chapter(run: Run, profile: Profile, most_listed: int) -> Chapter:
    if not profile.senses:
        return Chapter(profile)
    target, corpus_size = run.target(profile.name), run.corpus.get("corpus_size")
    onsets = list(enumerate(sense.onset.time for sense in profile.senses))
    senses, by_group = range(len(profile.senses)), groups.comparisons(run, profile.name)
    listed = [reader.listed(target, sense, most_listed) for sense in senses]
    candidates = [reader.candidates(target, sense) for sense in senses]
    entries = run.tables.get("entries")
    return Chapter(
        profile,
        times=(int(target.times.min()), int(target.times.max())) if target.dated else None,
        entry=entry(run, profile),
        checked=[] if entries is None else entries.filter(target=profile.name).rows(named=True),
        advice=verdict(target, run.rules.verdict).advice,
        labelled=int(target.is_labelled.sum()),
        dropped=len(target.whole.uses) - len(target.uses),
        reprints=int(target.reprints.is_copy.sum()) if target.reprints else 0,
        typical=[quotes.typical(target, sense) for sense in senses],
        earliest=[quotes.earliest(target, *onset) for onset in onsets],
        candidates=reader.with_stamps(target, candidates),
        listed=reader.with_stamps(target, listed),
        marking=reader.marking(run, target),
        doubtful=quotes.doubtful(target),
        period_words=period_words(target) if profile.timeline else [],
        subsenses=[subsenses(target, sense) for sense in senses],
        rates=None if corpus_size is None else rates(target, corpus_size),
        against_gold=gold.compare(with_reprints(target)),
        by_group=by_group,
        groups_first=[
            groups.first_uses(target, sense, run.about.language or "en") if each.is_late else []
            for sense, each in enumerate(by_group)
        ],
    )
