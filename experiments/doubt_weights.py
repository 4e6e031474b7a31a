"""Learn the weights of dwsi_ppl/findings/doubt.py, and check that they are calibrated.

python experiments/doubt_weights.py DATA [--write] [--seed 0] [--targets 400]

Senses that are told by words are learnt from simulated targets, each fitted by three models. Those
told by meaning are learnt from samples of the real, labelled tables in the folder DATA. Without
--write the shipped weights are checked, so give another seed than the one that they came from.
"""

import sys
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

sys.path.insert(0, str(Path(__file__).parents[1]))

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression

import dwsi_ppl
from dwsi_ppl.eval.matching import confusion
from dwsi_ppl.findings.doubt import WEIGHTS, Cues, FitCues, Weights
from dwsi_ppl.findings.target import Target
from experiments import simulated_counts
from experiments.command import at_least, parser_for, run_command
from experiments.weights import write_weights

COPIES = {"wiki_dated": 5, "dwug_en": 2, "dwug_de_sense": 2, "nordiachange": 1}
FEWEST_USES, LEAST_SHARE = 3, 0.02  # A smaller true sense does not count as missed.


class Case(NamedTuple):
    cues: FitCues
    is_spurious: list[bool]  # Whether a larger sense has the same commonest true sense.
    missed: int  # So many true senses are the commonest of no reported one.

    @classmethod
    def of(cls, target: Target) -> "Case":
        names, gold = np.unique(target.uses["sense"], return_inverse=True)
        table = confusion(target.assigned, gold, (len(target.senses.ids), len(names)))
        main = table.argmax(1).tolist()
        counted = np.flatnonzero(table.sum(0) >= max(FEWEST_USES, LEAST_SHARE * len(gold)))
        is_spurious = [main[sense] in main[:sense] for sense in range(1, len(main))]
        return cls(FitCues.of(target), is_spurious, len({*counted} - {*main}))


def fitted_cases(data: Path, targets: int, seed: int) -> Iterator[Case]:
    invented = simulated_counts.of_words(targets, seed)
    for model in "onset", "hdp", "neo":
        yield from _cases(dwsi_ppl.fit(invented, model=model, lm=False, window=5), "words")
    for name, copies in COPIES.items():
        uses = simulated_counts.of_meanings(data / f"{name}.tsv", copies, seed)
        yield from _cases(dwsi_ppl.fit(uses), "meaning")


def _cases(fit: dwsi_ppl.Fit, told_by: str) -> list[Case]:
    return [Case.of(t) for t in fit._run.targets() if t.fitted and t.told_by == told_by]


def learn(cases: list[Case]) -> Weights:
    spurious = [pair for c in cases for pair in zip(c.cues.of_senses, c.is_spurious, strict=True)]
    missed = [
        (cues, case.missed > count)
        for case in cases
        for count, cues in enumerate(case.cues.of_missed[: case.missed + 1])
    ]
    return {"spurious": _regression(spurious), "missed": _regression(missed)}


def _regression(pairs: list[tuple[Cues, bool]]) -> dict[str, float]:
    cues = pd.DataFrame([cues for cues, _ in pairs], dtype=float)
    fit = LogisticRegression(C=10, max_iter=1000).fit(cues, [outcome for _, outcome in pairs])
    weights = np.append(fit.intercept_, fit.coef_).tolist()
    return dict(zip(["intercept", *pairs[0][0]], weights, strict=True))


def reliability(cases: list[Case], weights: Weights) -> pd.DataFrame:
    """How often the reported number is right, by the probability that it was given."""
    given = [c.cues.probabilities(weights)[1][len(c.is_spurious)] for c in cases]
    table = pd.DataFrame({"given": given, "right": [sum(c.is_spurious) == c.missed for c in cases]})
    bins = table.groupby(pd.cut(table["given"], [0, 0.25, 0.5, 0.75, 0.9, 1]), observed=True)
    return bins.mean().round(2).assign(targets=bins.size())


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--write", action="store_true")
    parser.add_argument("--seed", type=at_least(0), default=0)
    parser.add_argument("--targets", type=at_least(20), default=400)
    options = parser.parse_args()
    warnings.simplefilter("ignore", dwsi_ppl.DwsiWarning)
    cases, weights = [*fitted_cases(options.data, options.targets, options.seed)], dict(WEIGHTS)
    for kind in "by_words", "by_meaning":
        of_kind = [case for case in cases if case.cues.kind == kind]
        if options.write:
            weights[kind] = learn(of_kind)
        print(kind, reliability(of_kind, weights[kind]), sep="\n")
    if options.write:
        write_weights("findings/doubt_weights.json", weights)


if __name__ == "__main__":
    run_command(main)
