"""Does `--forms all` find the labelled uses in their raw sentences, and do forms become senses?

python experiments/forms.py found FILE... [--sample 50]   # tables of labelled uses
python experiments/forms.py senses FILE...

`--sample` prints some of the hits, to be read for their precision.
"""

import re
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

import pandas as pd
from sklearn.metrics import adjusted_mutual_info_score

import dwsi_ppl
from experiments.command import at_least, parser_for, run_command


def found(path: Path, sample: int) -> None:
    gold = dwsi_ppl.read_uses(path)
    gold["target"] = [re.sub(r"_[a-z]+$", "", name) for name in gold["target"]]
    gold["document"], gold["start"] = gold.index.astype(str), gold["left"].str.len() + 1
    texts = gold[["document"]].assign(text=gold["left"] + " " + gold["word"] + " " + gold["right"])
    for forms in "exact", "all":
        hits = dwsi_ppl.read_uses(texts, targets=gold["target"].unique().tolist(), forms=forms)
        keys = ["document", "target", "start"]
        is_found = gold.merge(hits[keys], "left", keys, indicator=True)["_merge"] == "both"
        print(f"{path.name}, --forms {forms}: {is_found.mean():.1%} of {len(gold):,} uses")
    print("Missed:", gold["word"][~is_found].value_counts().head(25).to_dict())
    for hit in hits.sample(sample, random_state=0).itertuples():
        print(f"{hit.target}: {str(hit.left)[-40:]} [{hit.word}] {str(hit.right)[:30]}")


def senses(path: Path) -> None:
    """The adjusted mutual information of forms with the induced senses, and with the gold ones."""
    gold = dwsi_ppl.read_uses(path).rename(columns={"sense": "gold"})
    uses = gold.merge(dwsi_ppl.fit(path).assignments[["target", "id", "sense"]]).dropna(
        subset=["sense", "gold"]
    )
    scores = [
        [adjusted_mutual_info_score(word["word"].str.lower(), word[n]) for n in ("sense", "gold")]
        for _, word in uses.groupby("target")
        if word["word"].str.lower().nunique() > 1
    ]
    induced, true = pd.DataFrame(scores).mean()
    print(f"{path.name}: {induced:.3f} with the induced senses, and {true:.3f} with the gold ones")


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("what", choices=["found", "senses"])
    parser.add_argument("paths", nargs="+", type=Path)
    parser.add_argument("--sample", type=at_least(0), default=0)
    options = parser.parse_args()
    for path in options.paths:
        found(path, options.sample) if options.what == "found" else senses(path)


if __name__ == "__main__":
    run_command(main)
