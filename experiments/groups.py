"""Do groups' intervals cover a planted effect, and do groups that are alike stay so?

python experiments/groups.py planted [--targets 100]  # simulated
python experiments/groups.py addresses                # real text, in groups that cannot differ
"""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

import numpy as np
import pandas as pd
from scipy.special import expit

import dwsi_ppl
from dwsi_ppl.report.groups import LIKELY, SURE
from experiments import addresses
from experiments.calibration import FIRST_YEAR, corpus, coverage, of_late_sense
from experiments.command import at_least, parser_for, run_command

YEARS = 20


def claims(groups: pd.DataFrame) -> str:
    odds = groups["higher_probability"].dropna()
    firsts = groups["first_probability"].dropna()
    differ = (np.maximum(odds, 1 - odds) >= SURE).mean()
    return f"{differ:.0%} of {len(odds)} differ, {(firsts >= LIKELY).sum()} of {len(firsts)} first"


def planted(targets: int) -> None:
    """Each target's sense rises or falls, and each group has its own constant log odds."""
    for groups, uses in (2, 5), (2, 100), (6, 10):
        rng = np.random.default_rng(groups + uses)
        trends = rng.normal(size=(targets, 1, 1)) * np.linspace(-1, 1, YEARS)
        curves = expit(trends + 0.6 * rng.normal(size=(targets, groups, 1)))
        table = corpus(curves.reshape(targets, -1), uses, rng)  # one group's years after another's
        party, year = divmod(table["year"] - FIRST_YEAR, YEARS)
        table = table.assign(party=party, year=FIRST_YEAR + year)
        fit = dwsi_ppl.fit(table, group="party", senses=2, period=1)
        print(f"{groups} groups of {uses * YEARS} uses")
        for name in "groups", "group_prevalence":
            rows = of_late_sense(fit, getattr(fit, name))
            low, high = rows[["low", "high"]].to_numpy().T
            true = curves[rows["target"], rows["group"].astype(int)]
            years = rows.get("year", FIRST_YEAR) - FIRST_YEAR
            truth = true.mean(1) if name == "groups" else true[range(len(true)), years]
            print(f"  {name}.tsv covers {coverage(low, high, truth)}")
        shuffled = table.assign(party=rng.permutation(table["party"]))
        fit = dwsi_ppl.fit(shuffled, group="party", senses=2, period=1)
        print(f"  shuffled: {claims(fit.groups)}")


def alike_in_the_addresses() -> None:
    documents, rng = addresses.documents(), np.random.default_rng(0)
    chances = {"at random": 0.5, "mostly by year": expit((documents["year"] - 1930) / 15)}
    words = [*addresses.CHANGED, *addresses.UNSEEN_CONTROLS]
    for name, chance in chances.items():
        grouped = documents.assign(party=rng.random(len(documents)) < chance)
        groups = dwsi_ppl.fit(grouped, targets=words, group="party", lm=False).groups
        gaps = groups.groupby(["target", "sense"])["observed_share"].agg(np.ptp)
        print(f"Speeches grouped {name}: {claims(groups)}. Mean raw gap: {gaps.mean():.2f}")


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("what", choices=["planted", "addresses"])
    parser.add_argument("--targets", type=at_least(1), default=100)
    options = parser.parse_args()
    planted(options.targets) if options.what == "planted" else alike_in_the_addresses()


if __name__ == "__main__":
    run_command(main)
