"""Are the claimed onsets the real ones?

python experiments/onsets.py controls [--no-lm]   # State of the Union: changed and steady words
python experiments/onsets.py shuffled [--no-lm]   # the same, with the speeches' years shuffled
python experiments/onsets.py stable [--no-lm]     # changed words, with other seeds and with tags
python experiments/onsets.py known RUN --truth FILE
python experiments/onsets.py score RUN... [--truth FILE]

`known` takes a table of `target` and `third`, the year of the third document with its new sense.
`score` takes the true onsets from a table of target, sense and onset. Without one, a gold sense
has an onset if its first use comes more than 20 years after its target's.
"""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).parents[1]))

import numpy as np
import pandas as pd

import dwsi_ppl
from dwsi_ppl.api.scoring import scored
from dwsi_ppl.eval.emergence import emergence_accuracy, judge
from dwsi_ppl.eval.matching import Accuracy
from dwsi_ppl.store.folder import open_run
from experiments import addresses
from experiments.command import add_lm_flags, parser_for, run_command

LATE, NEAR = 20, 2  # years


def claims(documents: pd.DataFrame, words: Sequence[str], **options: Any) -> pd.DataFrame:
    senses = dwsi_ppl.fit(documents, targets=words, progress=True, **options).senses
    return senses.dropna(subset="onset_year")


def show(claimed: pd.DataFrame) -> None:
    for row in claimed.itertuples():
        onset = f"{row.onset_year} ({row.onset_low} to {row.onset_high})"
        names = " ".join(str(row.substitutes or row.top_words).split()[:6])
        print(f"  {row.target} {onset}, {row.onset_kind} at {row.onset_probability:.2f}: {names}")


def controls(lm: bool | str | None) -> None:
    groups = {"changed": addresses.CHANGED, "controls kept back": addresses.UNSEEN_CONTROLS}
    words = [word for group in groups.values() for word in group]
    senses = dwsi_ppl.fit(addresses.documents(), targets=words, progress=True, lm=lm).senses
    for name, group in groups.items():
        rows = senses[senses["target"].isin(group)]
        new, lost = (rows.dropna(subset=column) for column in ("onset_year", "loss_year"))
        print(f"{name}: {new['target'].nunique()} of {len(group)} have an onset")
        show(new)
        print(f"and {lost['target'].nunique()} a loss: {', '.join(lost['target'])}")


def shuffled(lm: bool | str | None) -> None:
    documents, words = addresses.documents(), [*addresses.CHANGED, *addresses.CONTROLS[10:30]]
    documents["year"] = np.random.default_rng(0).permutation(documents["year"].to_numpy())
    claimed = claims(documents, words, lm=lm)
    print(f"{claimed['target'].nunique()} of {len(words)} words have an onset")
    show(claimed)


def stable(lm: bool | str | None) -> None:
    for seed, tags in (0, False), (0, True), (1, False), (2, False), (3, False):
        claimed = claims(addresses.documents(tags), addresses.CHANGED, lm=lm, seed=seed)
        print(f"Seed {seed}{', with tags' * tags}")
        show(claimed)


def known(run: Path, truth: Path) -> None:
    years = pd.read_csv(truth, sep="\t").set_index("target")["third"]
    claimed = dwsi_ppl.load(run).senses.dropna(subset="onset_year")
    near = (claimed["onset_year"] - claimed["target"].map(years)).abs() <= NEAR
    print(f"{claimed['target'][near].nunique()} of {len(years)} have an onset within {NEAR} years")
    show(claimed[near])
    print("Other claims")
    show(claimed[~near])


def first_uses(run: Path) -> pd.DataFrame:
    uses = pd.concat(
        t.all_uses["target", "sense", "year"].to_pandas() for t in open_run(run).targets()
    )
    firsts = uses.groupby(["target", "sense"], as_index=False)["year"].min()
    late = firsts["year"] > firsts.groupby("target")["year"].transform("min") + LATE
    return firsts.assign(onset=firsts["year"].where(late))


def onset_accuracy(gold: pd.DataFrame, senses: pd.DataFrame) -> Accuracy:
    """`gold` has `target paired onset`. A claim on a sense that is paired with none is false."""
    found = senses[senses["target"].isin(gold["target"])].rename(columns={"sense": "paired"})
    rows = gold.merge(
        found[["target", "paired", "onset_year"]].astype({"paired": float}), how="outer"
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
    parser.add_argument("what", choices=["controls", "shuffled", "stable", "known", "score"])
    parser.add_argument("runs", nargs="*", type=Path)
    parser.add_argument("--truth", type=Path)
    add_lm_flags(parser)
    options = parser.parse_args()
    if options.what == "score":
        score(options.runs, options.truth)
    elif options.what == "known":
        if not options.truth or len(options.runs) != 1:
            parser.error("known takes one run, and --truth")
        known(options.runs[0], options.truth)
    else:
        {"controls": controls, "shuffled": shuffled, "stable": stable}[options.what](options.lm)


if __name__ == "__main__":
    run_command(main)
