"""Is a dictionary entry checked rightly against a corpus?

python experiments/entries.py FILE... [--examples 3] [--trials 3]
python experiments/entries.py FILE --glosses GLOSSES --examples 0

Each word's entry is built from its gold senses, whose examples leave the corpus. Then one sense is
taken out of the corpus, and another out of the entry. GLOSSES has `target sense gloss`.
"""

import sys
import warnings
from pathlib import Path
from typing import NamedTuple

sys.path.insert(0, str(Path(__file__).parents[1]))

import numpy as np
import pandas as pd

import dwsi_ppl
from experiments.command import at_least, parser_for, run_command

SET_ASIDE, FEWEST_USES, MOST_USES = 3, 5, 400  # of a sense, of a sense beside those, and of a word


class Trial(NamedTuple):
    uses: pd.DataFrame
    examples: pd.DataFrame  # `target sense example`
    truth: pd.DataFrame  # `target sense truth`: present, absent or left out

    @classmethod
    def of(cls, labelled: pd.DataFrame, seed: int) -> "Trial":
        rng, truth = np.random.default_rng(seed), []
        uses = labelled.sample(frac=1, random_state=rng).groupby("target").head(MOST_USES)
        sizes = uses.groupby(["target", "sense"]).size()
        for target, large in sizes[sizes >= SET_ASIDE + FEWEST_USES].groupby("target"):
            if len(senses := rng.permutation(large.index.get_level_values("sense"))) > 1:
                roles = ["absent", "left out", *["present"] * (len(senses) - 2)]
                if len(senses) == 2 and rng.random() < 2 / 3:  # Then only one of them is taken out.
                    roles[rng.integers(2)] = "present"
                truth += [(target, sense, role) for sense, role in zip(senses, roles, strict=True)]
        table = pd.DataFrame(truth, columns=["target", "sense", "truth"])
        uses = uses[uses["target"].isin(table["target"])].merge(table, how="left")
        listed = uses[uses["truth"].isin(["present", "absent"])]
        examples = listed.groupby(["target", "sense"]).head(SET_ASIDE)
        text = examples["left"] + " " + examples["word"] + " " + examples["right"]
        uses = uses[uses["truth"] != "absent"].drop(examples.index, errors="ignore")
        return cls(
            uses.drop(columns="truth"), examples[["target", "sense"]].assign(example=text), table
        )

    def seeds(self, examples: int, glosses: pd.DataFrame | None) -> pd.DataFrame:
        parts = [self.examples.groupby(["target", "sense"]).head(examples)]
        if glosses is not None:
            parts.append(glosses.merge(self.examples[["target", "sense"]].drop_duplicates()))
        return pd.concat(parts).assign(sense=lambda rows: "sense " + rows["sense"])


def read(path: Path) -> pd.DataFrame:
    columns = ["id", "target", "year", "sense", "left", "word", "right"]
    return dwsi_ppl.read_uses(path)[columns]


def outcomes(trial: Trial, fit: dwsi_ppl.Fit) -> pd.DataFrame:
    """The status of each gold sense. An unrecorded cluster stands for its commonest gold sense."""
    entries = fit.entries.astype({"sense": str})
    gold = trial.uses[["id", "target", "sense"]].rename(columns={"sense": "gold"})
    uses = fit.assignments.astype({"sense": str}).merge(gold).dropna(subset="gold")
    commonest = uses.groupby(["target", "sense"])["gold"].agg(lambda gold: gold.mode()[0])
    entries = entries[(entries["status"] != "unsure") | ~entries["sense"].str.isdecimal()]
    found = entries.join(commonest, on=["target", "sense"])
    is_unrecorded = found["status"] == "unrecorded"
    found["sense"] = found["gold"].where(is_unrecorded, found["sense"].str.removeprefix("sense "))
    rows = trial.truth.merge(found[~is_unrecorded], how="left")
    unrecorded = found[is_unrecorded][["target", "sense"]].drop_duplicates()
    rows = rows.merge(unrecorded.assign(unrecorded=True), how="left")
    names = fit.senses.astype({"sense": str})[["target", "sense", "name"]]
    uses = uses.merge(names)
    right = (uses["name"] == "sense " + uses["gold"]).groupby([uses["target"], uses["gold"]]).mean()
    rows = rows.join(right.rename("uses named"), on=["target", "sense"])
    return rows.assign(unrecorded=rows["unrecorded"].notna())


def summary(rows: pd.DataFrame) -> pd.DataFrame:
    parts = {status: rows["status"] == status for status in ("attested", "unsure", "unattested")}
    table = rows.assign(**parts).groupby("truth")[[*parts, "unrecorded", "uses named"]].mean()
    return table.assign(senses=rows.groupby("truth").size())


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--glosses", type=Path)
    parser.add_argument("--examples", type=int, choices=range(SET_ASIDE + 1), default=SET_ASIDE)
    parser.add_argument("--trials", type=at_least(1), default=3)
    parser.add_argument("--seed", type=at_least(0), default=10)
    options, by_file = parser.parse_args(), {}
    glosses = options.glosses and pd.read_csv(options.glosses, sep="\t", dtype=str)
    warnings.simplefilter("ignore", dwsi_ppl.DwsiWarning)
    for path in options.files:
        rows = []
        for seed in range(options.seed, options.seed + options.trials):
            trial = Trial.of(read(path), seed)
            seeds = trial.seeds(options.examples, glosses)
            rows.append(outcomes(trial, dwsi_ppl.fit(trial.uses, seeds=seeds)))
        by_file[path.stem] = pd.concat(rows)
        print(path.stem, summary(by_file[path.stem]).round(2), sep="\n", flush=True)
    print("All", summary(pd.concat(by_file.values())).round(2), sep="\n")


if __name__ == "__main__":
    run_command(main)
