"""Onsets planted by withholding a real sense: no word is overwritten, so every use is real.

python experiments/withheld.py FILE [--no-lm]

FILE has dated uses with gold senses. A target loses its second commonest sense's uses before its
median year, if that sense has some on both sides. A claim is right if its cluster is mostly that
sense, and its interval reaches the first use that is left. It is false if the cluster's main gold
sense has uses before the interval. Any other claim may be a real onset, and is not counted.
"""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

import pandas as pd

import dwsi_ppl
from experiments.command import add_lm_flags, parser_for, run_command

FEWEST_BEFORE, FEWEST_AFTER = 3, 10


def withhold(uses: pd.DataFrame) -> tuple[pd.DataFrame, set[tuple[str, str]]]:
    """The uses that are left, and the target and sense of each planted onset."""
    gone, planted = pd.Series(False, uses.index), set()
    for target, rows in uses.groupby("target"):
        for sense in rows["sense"].value_counts().index[1:2]:
            has_sense, is_early = rows["sense"] == sense, rows["year"] < rows["year"].median()
            before, after = (has_sense & is_early).sum(), (has_sense & ~is_early).sum()
            if before >= FEWEST_BEFORE and after >= FEWEST_AFTER:
                gone[rows.index] = has_sense & is_early
                planted.add((str(target), str(sense)))
    return uses[~gone], planted


def score(fit: dwsi_ppl.Fit, uses: pd.DataFrame, planted: set[tuple[str, str]]) -> dict[str, float]:
    gold = uses[["id", "target", "sense"]].dropna().rename(columns={"sense": "gold"})
    main = fit.assignments.merge(gold).groupby(["target", "sense"])["gold"]
    firsts = uses.groupby(["target", "sense"])["year"].min().rename_axis(["target", "gold"])
    claims = (
        fit.senses.dropna(subset="onset_year")
        .merge(main.agg(lambda labels: labels.mode()[0]).reset_index())
        .merge(firsts.rename("first").reset_index())
    )
    covered = claims[claims["first"].between(claims["onset_low"], claims["onset_high"])]
    right = len(planted & {*zip(covered["target"], covered["gold"], strict=True)})
    false = int((claims["first"] < claims["onset_low"]).sum())
    f1 = 2 * right / max(len(planted) + right + false, 1)
    return {"planted": len(planted), "right": right, "false": false, "F1": round(f1, 2)}


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("file", type=Path)
    add_lm_flags(parser)
    options = parser.parse_args()
    uses, planted = withhold(dwsi_ppl.read_uses(options.file))
    print(score(dwsi_ppl.fit(uses, lm=options.lm, progress=True), uses, planted))


if __name__ == "__main__":
    run_command(main)
