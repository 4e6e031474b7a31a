"""The constants by which draws become claims. A run saves those that it was judged by."""

from typing import Any, NamedTuple

from dwsi_ppl.findings.diagnostics import VerdictRules
from dwsi_ppl.findings.drift import DriftRules
from dwsi_ppl.findings.onsets import OnsetRules
from dwsi_ppl.inference.sense_count import COUNT_RULES, CountRules


class Rules(NamedTuple):
    sense_count: CountRules = COUNT_RULES
    onset: OnsetRules = OnsetRules()
    drift: DriftRules = DriftRules()
    verdict: VerdictRules = VerdictRules()

    def to_json(self) -> dict[str, dict[str, Any]]:
        return {name: rules._asdict() for name, rules in self._asdict().items()}

    @classmethod
    def from_json(cls, saved: dict[str, dict[str, Any]]) -> "Rules":
        return cls(*(type(rules)(**saved[name]) for name, rules in cls()._asdict().items()))
