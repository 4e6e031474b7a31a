"""Learn the weights by which an entry is checked against a corpus.

python experiments/entry_weights.py FILE... [--write]

The trials are those of entries.py, with other seeds. It prints how often each verdict is right
when the weights are learnt on the other files.
"""

import sys
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).parents[1]))

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict

import dwsi_ppl
from dwsi_ppl.corrections import entry_check
from dwsi_ppl.corrections.likeness import Vectors
from dwsi_ppl.runtime.as_fitted import language_models_of
from dwsi_ppl.store.judgement import ENOUGH_EXAMPLES, ListedSense
from experiments.command import at_least, parser_for, run_command
from experiments.entries import Trial, read
from experiments.weights import write_weights


def cases(trial: Trial) -> Iterator[dict[str, Any]]:
    """Each has its `question`, its number of `examples`, its `answer` and its `cues`."""
    run = dwsi_ppl.fit(trial.uses)._run
    models = language_models_of(run)
    for target in run.fitted_targets():
        texts = trial.examples[trial.examples["target"] == target.name].groupby("sense")["example"]
        truth = trial.truth[trial.truth["target"] == target.name].set_index("sense")["truth"]
        present = [str(sense) for sense in truth.index[truth == "present"]]
        for count in range(1, ENOUGH_EXAMPLES + 1):
            entry = {str(s): ListedSense(str(s), [*some[:count]]) for s, some in texts}
            vectors = Vectors.of(target, entry, models)
            for sense, cues in entry_check.attested_cues(vectors).items():
                yield _case("attested", count, sense in present, cues)
            gold, ids = target.uses["sense"][vectors.rows], target.sense_ids[vectors.rows]
            for inside in (ids == cluster for cluster in np.unique(ids)):
                commonest = gold.filter(inside).drop_nulls().mode().sort().first()
                for sense in present if commonest else []:
                    cues = entry_check.covered_cues(vectors, sense, inside)
                    yield _case("covered", count, sense == commonest, cues)


def _case(question: str, examples: int, answer: bool, cues: entry_check.Cues) -> dict[str, Any]:
    return {"question": question, "examples": examples, "answer": answer, "cues": cues}


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--trials", type=at_least(1), default=3)
    parser.add_argument("--write", action="store_true")
    options, weights = parser.parse_args(), dict[str, list[entry_check.Cues]]()
    warnings.simplefilter("ignore", dwsi_ppl.DwsiWarning)
    table = pd.DataFrame(
        case | {"file": path.stem}
        for path in options.files
        for seed in range(options.trials)
        for case in cases(Trial.of(read(path), seed))
    )
    for (question, examples), rows in table.groupby(["question", "examples"]):
        # The trials' own mix of present and absent senses is arbitrary, so the two weigh alike.
        prior = "balanced" if question == "attested" else None
        cues, model = pd.DataFrame([*rows["cues"]]), LogisticRegression(C=30, class_weight=prior)
        if options.files[1:]:
            said = cross_val_predict(
                model, cues, rows["answer"], groups=rows["file"], cv=LeaveOneGroupOut()
            )
            right = (rows["answer"] == said).groupby(rows["answer"]).mean().round(2)
            print(f"{question}, {examples} examples: {right[True]} if so, {right[False]} if not")
        model.fit(cues, rows["answer"])
        learnt = dict(zip(map(str, cues), model.coef_[0], strict=True)) | {
            "intercept": model.intercept_[0]
        }
        weights.setdefault(str(question), []).append(learnt)
    if options.write:
        write_weights("corrections/entry_weights.json", weights)


if __name__ == "__main__":
    run_command(main)
