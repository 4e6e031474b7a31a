"""What a few labelled uses of each sense are worth.

Gold labels stand in for a user's. A run's targets are fitted again under some of them, and scored
on the other uses. A sense counts as right only under its own name.
"""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import f1_score

import dwsi_ppl
from dwsi_ppl import Fit
from experiments.command import at_least, parser_for, run_command

WRONG = 0.1


def drawn(gold: pd.DataFrame, each: int, seed: int) -> pd.DataFrame:
    return gold.sample(frac=1, random_state=seed).groupby(["target", "sense"]).head(each)


def with_mistakes(seeds: pd.DataFrame, seed: int) -> pd.DataFrame:
    """One in ten gets another sense of its target."""
    rng, seeds = np.random.default_rng(seed), seeds.copy()
    senses = seeds.groupby("target")["sense"].unique()
    wrong = seeds.sample(frac=WRONG, random_state=seed)
    seeds.loc[wrong.index, "sense"] = [
        rng.choice([other for other in senses[target] if other != sense] or [sense])
        for target, sense in zip(wrong["target"], wrong["sense"], strict=True)
    ]
    return seeds


def without_a_sense(seeds: pd.DataFrame, gold: pd.DataFrame) -> pd.DataFrame:
    """Each target's second commonest gets none."""
    sizes = gold.value_counts(["target", "sense"]).reset_index()
    omitted = sizes.groupby("target").nth(1).set_index(["target", "sense"]).index
    return seeds[~seeds.set_index(["target", "sense"]).index.isin(omitted)]


def macro_f1(fit: Fit, gold: pd.DataFrame, seeds: pd.DataFrame) -> float:
    """The mean over gold senses. One without seeds is paired with the best sense without a name."""
    names = fit.senses[["target", "sense", "name"]]
    found = fit.assignments.merge(names).rename(columns={"sense": "number"}).merge(gold)
    found = found[
        ~found.set_index(["target", "id"]).index.isin(seeds.set_index(["target", "id"]).index)
    ]
    scores = []
    for target, uses in found.groupby("target"):
        for sense in uses["sense"].unique():
            answers = [uses["name"] == sense]
            if sense not in set(seeds.loc[seeds["target"] == target, "sense"]):
                answers += [uses["number"] == n for n in set(uses["number"][uses["name"].isna()])]
            scores.append(max(f1_score(uses["sense"] == sense, answer) for answer in answers))
    return float(np.mean(scores))


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument(
        "runs", nargs="+", type=Path, help="run folders whose uses have gold senses"
    )
    parser.add_argument("--each", type=at_least(1), default=5, help="seeds a sense")
    parser.add_argument("--draws", type=at_least(1), default=5)
    parser.add_argument("--first", type=at_least(0), default=0, help="the first draw's random seed")
    arguments = parser.parse_args()
    for run in arguments.runs:
        fit = dwsi_ppl.load(run).original()
        uses = [
            target.all_uses["target", "id", "sense"].to_pandas() for target in fit._run.targets()
        ]
        gold = pd.concat(uses, ignore_index=True).dropna()
        gold["sense"] = "gold " + gold["sense"]
        cases: dict[str, Callable[[pd.DataFrame, int], pd.DataFrame]] = {
            "all right": lambda seeds, _: seeds,
            "one in ten wrong": with_mistakes,
            "a sense left out": lambda seeds, _, gold=gold: without_a_sense(seeds, gold),  # type: ignore[misc]
        }
        for case, altered in cases.items():
            draws = range(arguments.first, arguments.first + arguments.draws)
            given = [altered(drawn(gold, arguments.each, draw), draw) for draw in draws]
            scores = [macro_f1(fit.seed(seeds), gold, seeds) for seeds in given]
            spread = f"{min(scores):.3f} to {max(scores):.3f}"
            print(f"{run.name}, {case}: {np.mean(scores):.3f} ({spread})", flush=True)


if __name__ == "__main__":
    run_command(main)
