"""Simulation-based calibration (Talts et al. 2018) of any model. All data here is simulated.

python experiments/prior_calibration.py MODEL... [--replicates 100] [--uses 400] [--senses 2]

Each replicate draws the sites from the model's prior, simulates uses, fits them, and ranks the
truth among the posterior draws. For a right posterior the ranks are uniform, so that 90% intervals
cover 90% and the mean rank is 0.5. MODEL is a name or a file.

Only replicates in which every sense has some uses are kept, and the fit is told how many there are.
The fitted senses are matched to the true ones by their uses. A fit puts the largest sense on
the first stick, so for a model with `sticks` a replicate must do so too. The fit has the whole
vocabulary, and not only the words that were seen.
"""

import sys
from collections.abc import Iterator
from dataclasses import replace
from itertools import count, islice
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).parents[1]))

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

from dwsi_ppl.api.simulation import PriorDraw, blank_problem, prior_draw
from dwsi_ppl.arrays import normalised, one_hot, sums
from dwsi_ppl.inference import engine
from dwsi_ppl.inference.posterior import Posterior
from dwsi_ppl.inference.problem import Problem
from dwsi_ppl.runtime.model_source import ModelSource, find_model
from dwsi_ppl.settings import Settings
from dwsi_ppl.threads import overlapped
from experiments.command import at_least, parser_for, run_command

PERIODS, VOCABULARY, FEWEST_USES = 10, 100, 10
_GROUP, _POPULATION = 10, 20  # So many replicates are fitted together, and drawn for a true share.


def ranks(
    model: Any, replicates: int, uses: int = 400, senses: int = 2, **choices: Any
) -> pd.DataFrame:
    """A row for each replicate and quantity: the mean rank of its numbers, and the part covered."""
    source, blank = find_model(model), blank_problem(uses, PERIODS, VOCABULARY)
    settings = Settings(max_senses=max(senses, 2), **choices)
    plan, rng = source.plan(settings), np.random.default_rng(0)
    truths = list(islice(_replicates(source, blank, senses), replicates))

    def fit(group: list[PriorDraw]) -> list[Posterior | None]:
        return engine.infer(plan, [truth.problem for truth in group], settings)

    groups = [truths[first : first + _GROUP] for first in range(0, len(truths), _GROUP)]
    posteriors = [posterior for group in overlapped(fit, groups, len) for posterior in group]
    rows = []
    for number, (truth, posterior) in enumerate(zip(truths, posteriors, strict=True)):
        for name, true, draws in _quantities(truth, posterior, rng) if posterior else ():
            # Ties, as of a discrete site, are broken at random.
            rank = (draws < true).mean((0, 1)) + rng.random() * (draws == true).mean((0, 1))
            rows.append((number, name, rank.mean(), (np.abs(rank - 0.5) <= 0.45).mean()))
    return pd.DataFrame(rows, columns=["replicate", "quantity", "rank", "covered"])


def _replicates(source: ModelSource, blank: Problem, senses: int) -> Iterator[PriorDraw]:
    for seed in count():
        truth = prior_draw(
            source, replace(blank, name=str(seed), senses_wanted=senses), senses, seed
        )
        sizes = np.bincount(truth.senses, minlength=senses)
        if sizes.min() >= FEWEST_USES and (
            "sticks" not in truth.sites or (np.diff(sizes) < 0).all()
        ):
            yield truth


def _quantities(
    truth: PriorDraw, posterior: Posterior, rng: np.random.Generator
) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    """Each one's name, true value and draws [chains, draws, ...], of the senses found."""
    model, members = posterior.model, one_hot(truth.senses, truth.mixture.shape[1])
    true_senses, components = linear_sum_assignment(members.T @ posterior.probabilities, True)
    shares = (posterior.share_draws @ model.membership.T)[..., components]
    yield "share", _true_shares(truth, model.mixed, rng)[:, true_senses], shares
    for name, draws in model.sites.items():
        true = np.asarray(truth.sites.get(name))
        if name == "shares" or name not in truth.sites:
            continue
        for axis, kind in enumerate(model.site_axes[name]):
            if kind == "sense":
                true, draws = true.take(true_senses, axis), draws.take(components, axis + 2)
            elif kind == "document":
                true = true.take(range(draws.shape[axis + 2]), axis)
        yield name, true, draws
        if name == "start" and (is_late := (draws > 0).mean((0, 1)) >= 0.5).any():
            yield "start, where it seems late", true[is_late], draws[..., is_late]


def _true_shares(truth: PriorDraw, mixed: bool, rng: np.random.Generator) -> np.ndarray:
    """[periods, senses]. Where senses mix, a share is the part of the uses that have it most."""
    period, mixture = truth.problem.period, truth.mixture
    if mixed:
        period, mixture = period.repeat(_POPULATION), mixture.repeat(_POPULATION, 0)
        if truth.concentration is not None:
            mixture = rng.standard_gamma(truth.concentration.repeat(_POPULATION, 0) + 1e-6) + 1e-30
        tokens = rng.multinomial(truth.problem.words.shape[1], normalised(mixture.astype(float)))
        mixture = one_hot((tokens + rng.random(tokens.shape)).argmax(1), tokens.shape[1])
    return normalised(sums(period, mixture))


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("models", nargs="+", metavar="MODEL")
    parser.add_argument("--replicates", type=at_least(2), default=100)
    parser.add_argument("--uses", type=at_least(50), default=400)
    parser.add_argument("--senses", type=at_least(2), default=2)
    parser.add_argument("--inference", default="auto")
    options = vars(parser.parse_args())
    print("| Model | Quantity | Covered | Its standard error | Mean rank |\n|---|---|---|---|---|")
    for model in options.pop("models"):
        for _, rows in ranks(model, **options).groupby("quantity", sort=False):
            figures = (
                f"{rows['covered'].mean():.0%} | {rows['covered'].std() / len(rows) ** 0.5:.0%}"
            )
            names = " | ".join(map(str, [model, *rows["quantity"].unique()]))
            print(
                f"| {names} | {figures} | {rows['rank'].mean():.2f} |",
                flush=True,
            )


if __name__ == "__main__":
    run_command(main)
