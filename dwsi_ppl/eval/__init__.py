"""The measures of Alsulaimani & Moreau (2023) and some others, as pure functions of arrays.

Each takes one answer, or many along a leading axis of posterior draws.
"""

from dwsi_ppl.eval.curves import dtw, euclidean, yearly_shares
from dwsi_ppl.eval.emergence import emerge_time, lr_emerge_time
from dwsi_ppl.eval.labellings import (
    adjusted_rand,
    bcubed_f1,
    interval,
    macro_f1,
    micro_f1,
    score_all,
    v_measure,
)

__all__ = [
    "adjusted_rand",
    "bcubed_f1",
    "dtw",
    "emerge_time",
    "euclidean",
    "interval",
    "lr_emerge_time",
    "macro_f1",
    "micro_f1",
    "score_all",
    "v_measure",
    "yearly_shares",
]
