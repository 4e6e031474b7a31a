"""Lost senses. With time reversed a loss is an onset, and so it is dated and judged as one."""

from dataclasses import fields, replace
from functools import cached_property
from typing import Any

import numpy as np

from dwsi_ppl.findings import onsets
from dwsi_ppl.findings.dating import late_starts
from dwsi_ppl.findings.onsets import Background, Onset
from dwsi_ppl.findings.target import Target
from dwsi_ppl.rules import Rules

LOST_SENSE, LOST_WORD = "lost sense", "lost word"
TOO_THIN, PART_OF_ANOTHER = (
    "the late data is too thin to tell",
    "is a topic within another lost sense",
)
_KINDS = {onsets.NEW_SENSE: LOST_SENSE, onsets.NEW_WORD: LOST_WORD}
_NOTES = {onsets.TOO_THIN: TOO_THIN, onsets.PART_OF_ANOTHER: PART_OF_ANOTHER}


class _Mirrored(Target):
    @cached_property
    def times(self) -> np.ndarray:
        return -Target.times.func(self)  # type: ignore[attr-defined]


def losses(target: Target, rules: Rules, background: Background | None) -> list[Onset]:
    """One for each sense. Its time is that of the last clear use before the likeliest end."""
    mirror = mirrored(target)
    if background:
        background = background._replace(language=background.language.mirrored())
    return list(map(_as_loss, onsets.onsets(mirror, late_starts(mirror), rules, background)))


def mirrored(target: Target) -> Target:
    """The target with every time negated, so that its senses start where they ended."""
    senses = target.fitted and replace(
        target.senses,
        shares=target.senses.shares[::-1],
        share_draws=target.senses.share_draws[:, :, ::-1],
        start_draws=None if target.senses.end_draws is None else -target.senses.end_draws,
    )
    changes: dict[str, Any] = {
        "periods": target.periods.mirrored(),
        "fitted": senses,
        "before_dropping": target.before_dropping and mirrored(target.before_dropping),
    }
    return _Mirrored(
        **{field.name: getattr(target, field.name) for field in fields(target)} | changes
    )


def _as_loss(onset: Onset) -> Onset:
    time, high, low = (None if t is None else -t for t in (onset.time, onset.low, onset.high))
    note, kind = _NOTES.get(onset.note, onset.note), _KINDS.get(onset.kind, onset.kind)
    return Onset(onset.probability, time, low, high, note, kind)
