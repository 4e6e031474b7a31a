"""Refit the prior means of the `encoder` method's weights, on labelled examples such as SciAD's.

    python -m experiments.acronym_priors train.json diction.json [--write]

A closed model gives the weights that all models have and those of topics, and an open model gives
those of "none of these". Each fit starts from the present priors and is drawn towards them. The
shipped priors are round numbers, so a refit does not repeat them.
"""

from pathlib import Path

import pandas as pd

from dwsi_ppl import acronyms
from dwsi_ppl.acronyms.pooled import PRIOR_WEIGHTS, Pooled
from experiments.command import parser_for, run_command
from experiments.weights import write_weights


def refit(examples: Path, dictionary: Path, encoder: str | None) -> dict[str, dict[str, float]]:
    fitted = {}
    for is_open in False, True:
        model = acronyms.train(
            examples, dictionary, method="encoder", encoder=encoder, none_of_these=is_open
        )
        assert isinstance(model.scorer, Pooled)
        fitted[is_open] = model.scorer.weights
    return {
        part: {kind: fitted[part == "open"][kind] for kind in prior}
        for part, prior in PRIOR_WEIGHTS.items()
    }


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("examples", type=Path)
    parser.add_argument("dictionary", type=Path)
    parser.add_argument("--encoder", help="a hub name or a folder")
    parser.add_argument("--write", action="store_true", help="replace the package's priors")
    options = parser.parse_args()
    weights = refit(options.examples, options.dictionary, options.encoder)
    for part, prior in PRIOR_WEIGHTS.items():
        print(pd.DataFrame({"shipped": prior, "refitted": weights[part]}).round(2))
    if options.write:
        write_weights("acronyms/pooled_weights.json", weights)


if __name__ == "__main__":
    run_command(main)
