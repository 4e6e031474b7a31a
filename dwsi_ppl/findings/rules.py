"""The constants by which draws become claims. A run saves those that it was judged by."""

from typing import Any, NamedTuple

from dwsi_ppl.findings.diagnostics import VerdictRules
from dwsi_ppl.findings.novelty import Calibration, NoveltyRules
from dwsi_ppl.findings.onsets import OnsetRules
from dwsi_ppl.inference.meanings import MEANING_RULES, MeaningRules
from dwsi_ppl.inference.sense_count import COUNT_RULES, CountRules


class Rules(NamedTuple):
    sense_count: CountRules = COUNT_RULES
    onset: OnsetRules = OnsetRules()
    meaning: MeaningRules = MEANING_RULES
    novelty: NoveltyRules = NoveltyRules()
    calibration: Calibration = Calibration()
    verdict: VerdictRules = VerdictRules()

    def to_json(self) -> dict[str, dict[str, Any]]:
        return {name: rules._asdict() for name, rules in self._asdict().items()}

    @classmethod
    def from_json(cls, saved: dict[str, dict[str, Any]]) -> "Rules":
        return cls(*(type(rules)(**saved.get(name, {})) for name, rules in cls()._asdict().items()))
