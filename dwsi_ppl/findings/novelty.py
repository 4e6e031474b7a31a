"""The probability that a late cluster is a new sense: a logistic regression on its cues."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import expit, log_expit, softmax

from dwsi_ppl.findings.cues import Cues

PLANTED_WEIGHT = 0.5  # every second decoy gains a sense, and far fewer real words do


class NoveltyRules(NamedTuple):
    """Weights by cue, learnt from planted senses; see docs/onsets.md."""

    by_meaning: Mapping[str, float] = {
        "intercept": -7.5,
        "substitutes": -15.3,
        "words": -3.8,
        "first_share": 1.7,
        "missed": 2.25,
        "documents": 1.7,
        "jump": 1.6,
        "drift": -3.9,
    }
    by_company: Mapping[str, float] = {
        "intercept": -0.9,
        "substitutes": -4.05,
        "first_share": 0.33,
        "missed": 0.49,
        "growth": 2.0,
        "drift": -1.6,
    }
    by_words: Mapping[str, float] = {
        "intercept": 1.7,
        "words": -7.8,
        "last_share": 1.1,
        "growth": 2.0,
        "drift": -1.55,
    }

    def log_odds(self, cues: Cues) -> float:
        by_substitutes = self.by_meaning if cues.pretrained else self.by_company
        weights = self.by_words if cues.substitutes is None else by_substitutes
        values = cues._asdict() | {"intercept": 1}
        return float(sum(weight * values[name] for name, weight in weights.items()))


class Calibration(NamedTuple):
    """What one corpus adds to the log odds. Without decoys, that is its standard normal prior."""

    offset: float = 0.0
    deviation: float = 1.0
    late_clusters: int = 0  # of the decoys
    planted: int = 0  # those that were new senses

    @classmethod
    def fitted(cls, clusters: Sequence[tuple[float, bool]]) -> "Calibration":
        """From each late cluster's log odds, and whether it was planted."""
        offsets = np.linspace(-10, 10, 401)
        fit = sum(
            PLANTED_WEIGHT * log_expit(offsets + odds) if new else log_expit(-offsets - odds)
            for odds, new in clusters
        )
        posterior = softmax(fit - offsets**2 / 2)
        mean = posterior @ offsets
        moments = np.round([mean, np.sqrt(posterior @ (offsets - mean) ** 2)], 3).tolist()
        return cls(moments[0], moments[1], len(clusters), sum(new for _, new in clusters))

    def probability(self, log_odds: float) -> float:
        """Averaged over the offset's posterior, by MacKay's approximation."""
        return float(expit((log_odds + self.offset) / np.sqrt(1 + np.pi * self.deviation**2 / 8)))
