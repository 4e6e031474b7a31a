"""Mine documents up to a year, train on them, and expand the acronyms of later ones.

The later uses are those of a table with gold senses and no definitions, and also all that the later
documents define themselves. An expansion is known if the earlier documents define it.
"""

import time
import warnings
from pathlib import Path

import pandas as pd

from dwsi_ppl import DwsiWarning, acronyms, read_uses
from dwsi_ppl.acronyms.variants import spelling_key
from experiments.command import at_least, parser_for, run_command


def synonyms(gold: pd.DataFrame, mined: pd.DataFrame) -> dict[tuple[str, str], str]:
    """The gold sense of a mined expansion: that of most of the documents which define it."""
    gold = gold.assign(document=gold["id"].str.partition(":")[2])
    pairs = mined.merge(gold, on=["target", "document"], suffixes=("", "_gold")).dropna(
        subset="sense"
    )
    votes = pairs.value_counts(["target", "sense", "sense_gold"]).reset_index()
    return {
        (acronym, spelling_key(expansion)): spelling_key(sense)
        for acronym, expansion, sense in votes.iloc[::-1, :3].to_numpy()
    }


def scores(model: acronyms.Model, uses: pd.DataFrame, same: dict[tuple[str, str], str]) -> str:
    def meaning(acronym: str, expansion: object) -> str | None:
        key = spelling_key(expansion) if isinstance(expansion, str) else None
        return key and same.get((acronym, key), key)

    with warnings.catch_warnings(action="ignore", category=DwsiWarning):
        found = model.predict(uses.drop(columns=["sense", "defined"], errors="ignore"))
    gold = pd.Series(map(meaning, uses["target"], uses["sense"]))
    right = gold == pd.Series(map(meaning, uses["target"], found["prediction"]))
    listed = {(a, meaning(a, e)) for a, entry in model.dictionary.items() for e in entry}
    known = pd.Series([pair in listed for pair in zip(uses["target"], gold, strict=True)])
    none = found["status"] == "none of these"
    return (
        f"{known.sum():,} known: {right[known].mean():.1%} right, {none[known].mean():.1%} none. "
        f"{(~known).sum():,} unseen: {none[~known].mean():.1%} none."
    )


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("documents", type=Path)
    parser.add_argument("gold", type=Path, help="uses whose id is ACRONYM:DOCUMENT")
    parser.add_argument("--until", type=at_least(0), default=2022)
    arguments = parser.parse_args()
    documents, gold = pd.read_json(arguments.documents, lines=True), read_uses(arguments.gold)
    whole = acronyms.mine(documents).uses
    early = acronyms.mine(documents[documents["year"] <= arguments.until])
    began, model = time.perf_counter(), acronyms.train(early.uses, early.dictionary)
    print(f"Trained in {time.perf_counter() - began:.0f} s.")

    later = whole[whole["defined"] & (whole["year"] > arguments.until)]
    others = later[later["target"].isin(early.dictionary.keys() - set(gold["target"]))]
    others = others.drop_duplicates(["target", "document"]).sample(frac=1, random_state=0)[:3000]
    same = synonyms(gold, whole)
    print("Gold:", scores(model, gold[gold["year"] > arguments.until], same))
    print("Other acronyms:", scores(model, others, same))


if __name__ == "__main__":
    run_command(main)
