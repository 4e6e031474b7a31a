"""Refit the weights of the cues by which `discover` scores a change of meaning.

    python -m experiments.discovery_weights --corpus DOCUMENTS WORDS [--corpus ...] [--write]

WORDS are those known to have changed in the DOCUMENTS: a list by commas, or a table with `target`.
A planting's cases.tsv will do, of which the targets with an `onset` count. Each such word is taken
as a choice among all the terms of its corpus, in a conditional logit of their cues at their best
cuts. The fit is drawn towards the present weights, and is rescaled to their length. The shipped
weights are round numbers from an earlier fit, so a refit does not repeat them.
"""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from dwsi_ppl.acronyms import logit
from dwsi_ppl.corpus.documents import read_documents
from dwsi_ppl.corpus.gather import Inputs
from dwsi_ppl.corpus.options import ReadOptions
from dwsi_ppl.discovery.changes import REFERENCE_TERMS, WEIGHTS, CueScorer, weighted
from dwsi_ppl.discovery.space import ContextSpace
from dwsi_ppl.discovery.spool import TokenSpool
from dwsi_ppl.discovery.survey import Survey
from dwsi_ppl.errors import InputError
from experiments.command import parser_for, run_command
from experiments.weights import write_weights

TEMPERATURE = 5  # The prior takes a score, divided by this, for log odds.


def best_cues(documents: Inputs) -> pd.DataFrame:
    """A row for each term that can be scored, with its cues at its best cut."""
    options = ReadOptions()
    with tempfile.TemporaryDirectory() as folder:
        spool = TokenSpool(Path(folder), options)
        read = read_documents(documents, options, spool.add)
        survey = Survey.of(spool, options.tokeniser, read.span.fitting_unit, read.stray_years, 0)
    terms = survey.terms
    space, reference = ContextSpace.learn(survey, terms[:: len(terms) // REFERENCE_TERMS + 1])
    whole, cues = CueScorer(survey, reference).cues(terms, space.documents(survey.sample.of(terms)))
    best = np.arange(len(terms)), weighted(cues, whole).argmax(1)
    names = np.array(survey.lexicon.terms)[terms]
    table = pd.DataFrame({name: cue[best] for name, cue in cues.items()}, names)
    return table.iloc[np.flatnonzero(whole.is_testable.any(1))]


def refit(corpora: list[tuple[pd.DataFrame, list[str]]]) -> dict[str, float]:
    """Each corpus is its `best_cues`, with the words that changed."""
    blocks, right = [], []
    for cues, words in corpora:
        changed = np.flatnonzero(cues.index.isin(words))
        if not len(changed):
            raise InputError(f"none of these words is in enough documents: {', '.join(words)}")
        blocks.append({kind: np.tile(cues[kind], (len(changed), 1)) for kind in WEIGHTS})
        right.append(changed)
    prior = {kind: weight / TEMPERATURE for kind, weight in WEIGHTS.items()}
    fitted = logit.fit_weights(blocks, np.concatenate(right), prior)
    scale = float(np.linalg.norm([*WEIGHTS.values()]) / np.linalg.norm([*fitted.values()]))
    return {kind: scale * weight for kind, weight in fitted.items()}


def changed_words(words: str) -> list[str]:
    if not words.endswith(".tsv"):
        return words.split(",")
    table = pd.read_csv(words, sep="\t")
    return (table.dropna(subset="onset") if "onset" in table else table)["target"].tolist()


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument(
        "--corpus", nargs=2, action="append", required=True, metavar=("DOCUMENTS", "WORDS")
    )
    parser.add_argument("--write", action="store_true", help="replace the package's weights")
    options = parser.parse_args()
    weights = refit([(best_cues(path), changed_words(words)) for path, words in options.corpus])
    print(pd.DataFrame({"shipped": WEIGHTS, "refitted": weights}).round(2))
    if options.write:
        write_weights("discovery/cue_weights.json", weights)


if __name__ == "__main__":
    run_command(main)
