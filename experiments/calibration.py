"""Do the 90% intervals cover the truth? All data here is simulated.

python experiments/calibration.py bands [--models hdp,neo] [--targets 24] [--uses 50 400]
python experiments/calibration.py onsets [--targets 200]
python experiments/calibration.py months [--targets 60]
"""

import sys
import warnings
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

import numpy as np
import pandas as pd
import polars as pl
from scipy.special import expit
from scipy.stats import beta

import dwsi_ppl
from dwsi_ppl.api.scoring import scored
from experiments import paper_corpus
from experiments.command import at_least, parser_for, run_command

FIRST_YEAR = 1950


def corpus(curves: np.ndarray, uses: int, rng: np.random.Generator) -> pd.DataFrame:
    """Targets with `uses` a year, whose sense `late` has the shares `curves` [targets, years]."""
    late = rng.binomial(uses, curves)
    target, year = np.indices(curves.shape).reshape(2, -1)
    counts = pl.concat(
        pl.DataFrame(
            {
                "target": target.astype(str),
                "sense": sense,
                "year": FIRST_YEAR + year,
                "count": count.ravel(),
            }
        )
        for sense, count in (("late", late), ("old", uses - late))
    )
    return pl.concat(paper_corpus.simulate(counts)).to_pandas()


def of_late_sense(fit: dwsi_ppl.Fit, table: pd.DataFrame) -> pd.DataFrame:
    """The rows of the sense that global matching pairs with `late`, where there is one."""
    pairs = scored(fit).senses.query("sense == 'late'").dropna(subset="paired")
    keys = pd.DataFrame({"target": pairs["target"], "sense": pairs["paired"].astype(int)})
    return table.merge(keys).astype({"target": int})


def coverage(low: np.ndarray, high: np.ndarray, truth: np.ndarray) -> str:
    return f"{((low <= truth) & (truth <= high)).mean():.0%} ({(high - low).mean():.3f})"


def from_labels(uses: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Jeffreys intervals by target and year. They show how far chance alone moves the coverage."""
    counts = uses.groupby([uses["target"].astype(int), "year", "sense"]).size().unstack()
    return beta(*(counts.fillna(0) + 0.5).to_numpy().T).interval(0.9)


def bands(models: list[str], targets: int, sizes: list[int]) -> None:
    """For each number of uses a period: the part of the periods covered, and the mean width."""
    rng = np.random.default_rng(0)
    curves = expit(rng.normal(0, 0.5, (targets, 1)) + rng.normal(0, 0.35, (targets, 12)).cumsum(1))
    print(f"| Model | {' | '.join(f'{size:,}' for size in sizes)} |\n|---{'|---' * len(sizes)}|")
    corpora = [corpus(curves, size, rng) for size in sizes]
    exact = (coverage(*from_labels(uses), curves.ravel()) for uses in corpora)
    print(f"| The true labels | {' | '.join(exact)} |")
    for model in models:
        cells = []
        for uses in corpora:
            fit = dwsi_ppl.fit(uses, model=model, senses=2, period=1)
            rows = of_late_sense(fit, fit.prevalence)
            truth = curves[rows["target"], rows["year"] - FIRST_YEAR]
            cells.append(coverage(rows["low"].to_numpy(), rows["high"].to_numpy(), truth))
        print(f"| `{model}` | {' | '.join(cells)} |", flush=True)


def onsets(targets: int) -> None:
    """Half of the senses arrive at once, and half rise for 5 to 25 years."""
    rng, years = np.random.default_rng(0), np.arange(60)
    starts = rng.integers(10, 40, targets)
    rises = np.where(np.arange(targets) % 2, rng.integers(5, 26, targets), 1)
    presence = ((years - starts[:, None] + 1) / rises[:, None]).clip(0, 1)
    fit = dwsi_ppl.fit(corpus(presence * rng.uniform(0.35, 0.8, (targets, 1)), 16, rng), window=5)
    rows = of_late_sense(fit, fit.senses).dropna(subset="onset_year")
    truth = FIRST_YEAR + starts[rows["target"]]
    rows["covered"] = (rows["onset_low"] <= truth) & (truth <= rows["onset_high"])
    rows["width"] = rows["onset_high"] - rows["onset_low"]
    print(
        "| Onsets | Simulated | Claimed | Of those, covered | Median width |\n|---|---|---|---|---|"
    )
    for kind, chosen in {"abrupt": rises == 1, "gradual": rises > 1, "all": rises > 0}.items():
        part = rows[chosen[rows["target"]]]
        figures = f"{part['covered'].mean():.0%} | {part['width'].median():.0f} years"
        print(f"| {kind} | {chosen.sum()} | {len(part)} | {figures} |")


def months(targets: int) -> None:
    """Two years of 2 posts a day. A sense arrives on some day, and takes 20% to 60% of them."""
    rng, days = np.random.default_rng(0), pd.date_range("2020-01-01", "2021-12-31")
    starts = rng.integers(120, 610, targets)
    curves = (np.arange(len(days)) >= starts[:, None]) * rng.uniform(0.2, 0.6, (targets, 1))
    uses = corpus(curves, 2, rng)
    fit = dwsi_ppl.fit(uses.assign(date=days[uses.pop("year") - FIRST_YEAR]), period="month")
    rows = of_late_sense(fit, fit.senses).dropna(subset="onset_date")
    truth = days[starts[rows["target"]]]
    errors = abs(pd.PeriodIndex(rows["onset_date"], freq="M").asi8 - truth.to_period("M").asi8)
    covered = ((rows["onset_low_date"] <= truth) & (truth <= rows["onset_high_date"])).sum()
    print(
        f"Of {targets}: {len(rows)} claimed, {(errors == 0).sum()} in the right month, "
        f"{(errors <= 1).sum()} within one, {covered} covered"
    )


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("what", choices=["bands", "onsets", "months"])
    parser.add_argument("--models", default="onset,hdp,neo")
    parser.add_argument("--uses", type=at_least(1), nargs="+", default=[50, 400, 2000, 20_000])
    parser.add_argument("--targets", type=at_least(1))
    options = parser.parse_args()
    warnings.simplefilter("ignore", dwsi_ppl.DwsiWarning)
    if options.what == "bands":
        bands(options.models.split(","), options.targets or 24, options.uses)
    elif options.what == "months":
        months(options.targets or 60)
    else:
        onsets(options.targets or 240)


if __name__ == "__main__":
    run_command(main)
