"""Each sense's likeliest words, in a readable number of its periods."""

import numpy as np

from dwsi_ppl.arrays import sums
from dwsi_ppl.findings import words
from dwsi_ppl.findings.target import Target

_MOST_PERIODS, _TOP_WORDS = 12, 6


def period_words(target: Target) -> list[dict[int, list[str]]]:
    """For each sense, words by period index. Of many periods, the busiest of each stretch."""
    listed = words.by_period(target, _TOP_WORDS).group_by("sense", "year").agg("word")
    found = {(sense, year): top for sense, year, top in listed.rows()}
    sizes = sums(target.period, target.senses.probabilities, target.periods.size)
    times = target.periods.starts.tolist()
    chosen = []
    for sense, size in zip(target.senses.ids, sizes.T, strict=True):
        periods = np.flatnonzero([(sense, time) in found for time in times])
        stretches = [part for part in np.array_split(periods, _MOST_PERIODS) if len(part)]
        busiest = [int(part[size[part].argmax()]) for part in stretches]
        chosen.append({period: found[sense, times[period]] for period in busiest})
    return chosen
