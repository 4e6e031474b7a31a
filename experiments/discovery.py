"""Does `discover` find the words that changed, and nothing where none did?

python experiments/discovery.py known CORPUS --words FILE_OR_LIST [--lm]
python experiments/discovery.py planted FOLDER...     # as for planted.py
python experiments/discovery.py shuffled CORPUS       # JSON Lines, with its years shuffled
python experiments/discovery.py changes [--no-lm]     # `dwsi changes`, on the addresses
"""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

import numpy as np
import pandas as pd

import dwsi_ppl
from experiments import addresses
from experiments.command import add_lm_flags, parser_for, run_command

TOP = 100


def found(table: pd.DataFrame, words: list[str]) -> str:
    rows = table[table["word"].isin(words)].sort_values("rank")
    ranks = ", ".join(f"{row.word} {row.rank} ({row.kind})" for row in rows.itertuples())
    return f"{(rows['rank'] <= TOP).sum()} of {len(words)} in the top {TOP}: {ranks}"


def summary(table: pd.DataFrame) -> str:
    changed = table.query("kind == 'changed'")
    rho = changed["score"].corr(changed["uses"], method="spearman")
    return (
        f"{(table['q_value'] < 0.05).sum():,} of {len(table):,} have q < .05, "
        f"{(changed['q_value'] < 0.05).sum():,} as changed. Score and uses have rho {rho:.2f}"
    )


def changes(lm: bool | str | None) -> None:
    """How often a word that changed outranks a steady one."""
    words = [*addresses.CHANGED, *addresses.UNSEEN_CONTROLS]
    table = dwsi_ppl.fit(addresses.documents(), targets=words, lm=lm).changes()
    is_changed = table["target"].isin(addresses.CHANGED)
    for name in "change", "shift", "beyond_drift":
        above = table[name][is_changed].to_numpy()[:, None] - table[name][~is_changed].to_numpy()
        print(f"{name}: {(np.sign(above).mean() + 1) / 2:.2f}")


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("what", choices=["known", "planted", "shuffled", "changes"])
    parser.add_argument("paths", nargs="*", type=Path)
    parser.add_argument("--words", default="", help="by commas, or a table with `target`")
    add_lm_flags(parser)
    options = parser.parse_args()
    if options.what == "changes":
        changes(options.lm)
    for path in options.paths:
        if options.what == "planted":
            late = pd.read_csv(path / "cases.tsv", sep="\t").dropna(subset="onset")["target"]
            print(found(dwsi_ppl.discover(path / "corpus.jsonl", lm=options.lm), late.tolist()))
        elif options.what == "shuffled":
            documents = pd.read_json(path, lines=True)
            for seed in range(3):
                years = np.random.default_rng(seed).permutation(documents["year"].to_numpy())
                print(summary(dwsi_ppl.discover(documents.assign(year=years))))
        else:
            words = options.words.split(",")
            if options.words.endswith(".tsv"):
                words = pd.read_csv(options.words, sep="\t")["target"].tolist()
            table = dwsi_ppl.discover(path, lm=options.lm)
            print(found(table, words), summary(table), sep="\n")
            print(table.head(TOP // 2).drop(columns="kind").to_string(index=False))


if __name__ == "__main__":
    run_command(main)
