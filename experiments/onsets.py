"""Are the claimed onsets the real ones?

python experiments/onsets.py controls         # State of the Union: changed and steady words
python experiments/onsets.py shuffled         # the same, with the speeches' years shuffled
python experiments/onsets.py score RUN... [--truth FILE]

`score` takes the true onsets from a table of target, sense and onset. Without one, a gold sense
has an onset if its first use comes more than 20 years after its target's.
"""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

import numpy as np
import pandas as pd

import dwsi_ppl
from dwsi_ppl.api.result import scored
from dwsi_ppl.eval.emergence import emergence_accuracy, judge
from dwsi_ppl.eval.matching import Accuracy
from dwsi_ppl.store.folder import open_run
from experiments import addresses
from experiments.command import parser_for, run_command

LATE = 20  # years


def controls() -> None:
    groups = {
        "changed": addresses.CHANGED,
        "controls used in tuning": addresses.CONTROLS,
        "controls kept back": addresses.UNSEEN_CONTROLS,
    }
    words = [word for group in groups.values() for word in group]
    claimed = dwsi_ppl.fit(addresses.documents(), targets=words).senses.dropna(subset="onset_year")
    for name, group in groups.items():
        rows = claimed[claimed["target"].isin(group)]
        print(f"{name}: {rows['target'].nunique()} of {len(group)} have an onset")
        for row in rows.itertuples():
            onset = f"{row.onset_year} ({row.onset_low} to {row.onset_high})"
            print(f"  {row.target} {onset}: {row.top_words}")


def shuffled() -> None:
    documents = addresses.documents()
    documents["year"] = np.random.default_rng(0).permutation(documents["year"].to_numpy())
    senses = dwsi_ppl.fit(
        documents, targets=[*addresses.CHANGED, *addresses.CONTROLS[10:30]]
    ).senses
    print(f"{senses['onset_year'].count()} of {len(senses)} senses have an onset")


def first_uses(run: Path) -> pd.DataFrame:
    uses = pd.concat(t.uses["target", "sense", "year"].to_pandas() for t in open_run(run).targets())
    firsts = uses.groupby(["target", "sense"], as_index=False)["year"].min()
    late = firsts["year"] > firsts.groupby("target")["year"].transform("min") + LATE
    return firsts.assign(onset=firsts["year"].where(late))


def onset_accuracy(gold: pd.DataFrame, senses: pd.DataFrame) -> Accuracy:
    """`gold` has `target paired onset`. A claim on a sense that is paired with none is false."""
    claims = senses[senses["target"].isin(gold["target"])].rename(columns={"sense": "paired"})
    rows = gold.merge(
        claims[["target", "paired", "onset_year"]].astype({"paired": float}), how="outer"
    )
    true, claimed = (rows[n].to_numpy(float, na_value=np.nan) for n in ("onset", "onset_year"))
    return emergence_accuracy(judge(true, claimed, 1)["outcome"])


def score(runs: list[Path], truth: Path | None) -> None:
    print("| Run | Precision | Recall | F1 | Number of senses within 1 |\n|---|---|---|---|---|")
    for run in runs:
        fit = dwsi_ppl.load(run)
        true = first_uses(run) if truth is None else pd.read_csv(truth, sep="\t")
        gold = scored(fit).senses.merge(true, how="left", on=["target", "sense"])
        miscount = fit.targets.set_index("target")["senses"] - gold.groupby("target").size()
        accuracy = onset_accuracy(gold, fit.senses)
        cells = " | ".join(f"{value:.2f}" for value in accuracy)
        print(f"| {run.name} | {cells} | {(miscount.abs() <= 1).mean():.0%} |")


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("what", choices=["controls", "shuffled", "score"])
    parser.add_argument("runs", nargs="*", type=Path)
    parser.add_argument("--truth", type=Path)
    options = parser.parse_args()
    if options.what == "score":
        score(options.runs, options.truth)
    else:
        {"controls": controls, "shuffled": shuffled}[options.what]()


if __name__ == "__main__":
    run_command(main)
