"""Learn the maps in dwsi_ppl/features/maps from SemCor, the sense-tagged corpus of Princeton.

python experiments/meaning_maps.py DATA

DATA is a folder with semcor.tsv.xz. No word that is a target in its other tables or word lists is
learnt from, so that they remain tests.

Each map is a regularised Fisher discriminant. With W the covariance of the standardised vectors
within senses, and T that within words, its axes are the leading solutions of T v = λ (W + ridge) v.
"""

import lzma
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

import numpy as np
import polars as pl
from scipy.linalg import eigh

from dwsi_ppl.arrays import sums
from dwsi_ppl.features import meaning_map
from dwsi_ppl.features.languages import ENGLISH_LM, MULTILINGUAL_LM
from dwsi_ppl.features.passages import passages
from dwsi_ppl.features.pretrained.language_model import LanguageModel
from dwsi_ppl.features.unmasked import UnmaskedModel
from dwsi_ppl.features.views import Projection
from experiments import addresses
from experiments.command import parser_for, run_command

USES_OF_A_SENSE, RIDGE = 6, 0.3


def test_words(folder: Path) -> set[str]:
    tables = [pl.scan_csv(path, separator="\t", quote_char=None) for path in folder.glob("*.tsv")]
    targets = [
        t.select("target").collect()["target"] for t in tables if "target" in t.collect_schema()
    ]
    listed = [word for path in folder.glob("words/*.txt") for word in path.read_text().split()]
    ours = [*addresses.CHANGED, *addresses.CONTROLS, *addresses.UNSEEN_CONTROLS]
    return {word.lower().split("_")[0] for word in [*pl.concat(targets), *listed, *ours]}


def training_uses(folder: Path) -> pl.DataFrame:
    """A few of each sense of each ambiguous word, from the passages that serve several."""
    table = lzma.decompress((folder / "semcor.tsv.xz").read_bytes())
    uses = pl.read_csv(table, separator="\t", quote_char=None).fill_null("")
    in_passage = pl.len().over("text")
    return (
        uses.with_columns(text=pl.Series([passage.text for passage in passages(uses)]))
        .filter(pl.col("sense").n_unique().over("target") > 1)
        .sort(in_passage, "text", descending=True, maintain_order=True)
        .filter(pl.int_range(pl.len()).over("target", "sense") < USES_OF_A_SENSE)
        .filter(in_passage > 1)
        .remove(pl.col("target").str.split("_").list.first().is_in(test_words(folder)))
    )


def learn(vectors: np.ndarray, words: pl.Series, senses: pl.Series) -> Projection:
    mean, deviation = vectors.mean(0), vectors.std(0)
    standard = (vectors - mean) / deviation
    within_senses = _covariance_within(standard, senses) + RIDGE * np.eye(len(mean))
    _, axes = eigh(_covariance_within(standard, words), within_senses)
    return Projection(mean, axes[:, ::-1][:, : meaning_map.AXES] / deviation[:, None])


def _covariance_within(vectors: np.ndarray, groups: pl.Series) -> np.ndarray:
    group = np.unique(groups, return_inverse=True)[1]
    means = sums(group, vectors) / np.bincount(group)[:, None]
    residuals = vectors - means[group]
    return residuals.T @ residuals / (len(vectors) - len(means))


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("data", type=Path)
    uses = training_uses(parser.parse_args().data)
    for name in ENGLISH_LM, MULTILINGUAL_LM:
        reader = UnmaskedModel(LanguageModel(name))
        path = meaning_map.FOLDER / f"{Path(name).name}.npz"
        read = reader.read(passages(uses))
        word, slot = (learn(view, uses["target"], uses["sense"]) for view in (read.word, read.slot))
        meaning_map.save(path, word, slot, reader)
        print(f"Wrote {path.name}, from {len(uses):,} uses.")


if __name__ == "__main__":
    run_command(main)
