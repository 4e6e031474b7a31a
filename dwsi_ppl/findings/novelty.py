"""The probability that a late cluster is a new sense: a logistic regression on its cues.

    log odds = sum over cues of weight * cue + the corpus's offset,    offset ~ Normal(0, 1)

The weights are in `NoveltyRules`. The offset's posterior comes from decoys (runtime/decoys.py).
A sense from a word's own vectors is no topic or era, so it has fewer cues and no offset.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, log_expit, softmax

from dwsi_ppl.findings.cues import Cues
from dwsi_ppl.rules import NoveltyRules

PLANTED_WEIGHT = 0.5  # Every second decoy gains a sense, and far fewer real words do.


def weights_for(cues: Cues, rules: NoveltyRules) -> dict[str, float]:
    """Those for a cluster that may be a topic or an era."""
    by_substitutes = rules.by_masked_slots if cues.pretrained else rules.by_corpus_model
    return rules.by_words if cues.substitutes is None else by_substitutes


def log_odds(cues: Cues, weights: dict[str, float]) -> float:
    values = cues._asdict() | {"intercept": 1}
    return float(sum(weight * values[name] for name, weight in weights.items()))


@dataclass(frozen=True)
class Calibration:
    """What one corpus adds to the log odds. Without decoys, that is its standard normal prior."""

    offset: float = 0.0
    deviation: float = 1.0
    late_clusters: int = 0  # So many were found in the decoys,
    planted: int = 0  # and so many of those were planted senses.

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
