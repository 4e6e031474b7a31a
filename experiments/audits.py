"""Does an audit's interval cover a fit's true accuracy?

python experiments/audits.py RUN... [--trials 100] [--uses 100]

The runs' uses have gold senses, which stand in for the user's labels.
"""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

import numpy as np
import polars as pl

import dwsi_ppl
from experiments.command import at_least, parser_for, run_command


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("runs", nargs="+", type=Path)
    parser.add_argument("--trials", type=at_least(1), default=100)
    parser.add_argument("--uses", type=at_least(1), default=100)
    options = parser.parse_args()
    print("| Run | Accuracy | Mean estimate | Covered | Mean width |\n|---|---|---|---|---|")
    for run in options.runs:
        fit, found = dwsi_ppl.load(run), []
        gold = pl.concat(
            t.all_uses["target", "id", "sense"] for t in fit._run.targets()
        ).to_pandas()
        true = dwsi_ppl.evaluate(fit)["accuracy"]
        for seed in range(options.trials):
            sample = fit.audit(uses=options.uses, seed=seed).drop(columns="sense")
            scores = dwsi_ppl.evaluate(fit, gold=sample.merge(gold))
            found.append([scores["accuracy"], *scores["intervals"]["accuracy"]])
        estimate, low, high = np.transpose(found)
        covered, width = np.mean((low <= true) & (true <= high)), np.mean(high - low)
        print(f"| {run.name} | {true:.2f} | {estimate.mean():.2f} | {covered:.0%} | {width:.2f} |")


if __name__ == "__main__":
    run_command(main)
