"""How much of a score is owed to the search, with which every fit begins?

python experiments/initialiser.py RUN...

For each run with gold senses, it prints the mean V-measure of the search's own labels and of the
fit's, both on the uses that the search saw.
"""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

import numpy as np
from sklearn.metrics import v_measure_score

from dwsi_ppl.errors import InputError
from dwsi_ppl.findings.target import Target
from dwsi_ppl.store.folder import open_run
from experiments.command import parser_for, run_command


def before_and_after(target: Target) -> list[float]:
    gold, searched = target.uses["sense"], target.senses.restart_labels[0]
    seen = (searched >= 0) & gold.is_not_null().to_numpy()
    return [
        v_measure_score(gold.filter(seen), labels[seen]) for labels in (searched, target.assigned)
    ]


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("runs", nargs="+", type=Path)
    print("| Run | The search | The fit |\n|---|---|---|")
    for run in parser.parse_args().runs:
        targets = [t for t in open_run(run).targets() if t.fitted and t.uses["sense"].count()]
        if not targets:
            raise InputError(f"{run}: no fitted target has gold senses")
        before, after = np.mean(list(map(before_and_after, targets)), 0)
        print(f"| {run.name} | {before:.3f} | {after:.3f} |")


if __name__ == "__main__":
    run_command(main)
