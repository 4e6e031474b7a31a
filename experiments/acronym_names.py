"""The names that a dictionary gives to induced senses, and the weights that would suit them best.

Each run is a fit without --dictionary, of uses that have gold expansions. A name is right if it is
the commonest among its sense's uses. With --learn, the weights are refitted on the first run, and
replace those in dwsi_ppl/acronyms/naming_weights.json: for the encoder if that run had one, and
otherwise for words alone.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from dwsi_ppl.acronyms import logit, naming
from dwsi_ppl.acronyms.dictionary import Dictionary, is_ranked, read_dictionary
from dwsi_ppl.features.encoder import Encoder
from dwsi_ppl.store.folder import open_run
from experiments.command import parser_for, run_command
from experiments.weights import write_weights

WITHHELD = 5  # one sense in so many is also learnt from without its right expansion


def cases(
    run: Path, dictionary: Dictionary, encoder: Encoder | None
) -> Iterator[tuple[str, logit.Evidence, int, logit.Evidence]]:
    """Each sense's target, its evidence, its right choice, and its evidence without that."""
    ranked = is_ranked(dictionary)
    for target in open_run(run).fitted_targets():
        listed = dictionary[target.name]
        for sense in np.unique(target.assigned):
            members = target.assigned == sense
            right = str(target.uses["sense"].filter(members).mode().min())
            others = [expansion for expansion in listed if expansion != right]
            whole, without = (
                naming.evidence(each, target.uses, members, encoder, ranked)
                for each in (listed, others)
            )
            yield target.name, whole, listed.index(right), without


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("dictionary", type=Path)
    parser.add_argument("runs", nargs="+", type=Path)
    parser.add_argument("--learn", action="store_true", help="refit the package's weights")
    arguments = parser.parse_args()
    name = open_run(arguments.runs[0]).about.encoder
    encoder, part = (Encoder(name), "encoder") if name else (None, "words")
    weights = naming.WEIGHTS[part]
    for number, run in enumerate(arguments.runs):
        targets, whole, right, without = zip(
            *cases(run, read_dictionary(arguments.dictionary), encoder), strict=True
        )
        if arguments.learn and not number:
            nones = [case["none"].shape[1] - 1 for case in without[::WITHHELD]]
            weights = logit.fit_weights(
                [*whole, *without[::WITHHELD]], np.array([*right, *nones]), weights
            )
            write_weights("acronyms/naming_weights.json", naming.WEIGHTS | {part: weights})
        odds, withheld = (
            [logit.probabilities(case, weights)[0, :-1] for case in kind]
            for kind in (whole, without)
        )
        table = pd.DataFrame(
            {"target": targets, "choice": map(np.argmax, odds), "probability": map(max, odds)}
        )
        table["right"] = table["choice"] == np.array(right)
        named = table[table["probability"] >= naming.SURE]
        joined = named.groupby(["target", "choice"])["right"].mean()
        senses = len(joined) + len(table) - len(named)
        unnamed = np.mean([max(chances) < naming.SURE for chances in withheld])
        print(
            f"{run.name}: {len(table)} clusters, {len(named) / len(table):.0%} named, "
            f"{1 - named['right'].mean():.1%} of those wrongly. Once joined, "
            f"{len(joined) / senses:.0%} and {1 - joined.mean():.1%}. "
            f"Unnamed without their right expansion: {unnamed:.0%}"
        )
        bins = pd.cut(table["probability"], [0, 0.5, 0.7, 0.8, 0.9, 1])
        print(table.groupby(bins)[["probability", "right"]].agg(["size", "mean"]).round(2))


if __name__ == "__main__":
    run_command(main)
