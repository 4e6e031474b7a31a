"""How many real uses a second the language model takes, with an empty cache.

python experiments/bench_lm.py [--lm NAME] [--uses 2000]
"""

import os
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

import numpy as np
import polars as pl

import dwsi_ppl
from dwsi_ppl.features.languages import ENGLISH_LM
from dwsi_ppl.features.passages import passages
from dwsi_ppl.features.pretrained.language_model import LanguageModel
from dwsi_ppl.features.unmasked import UnmaskedModel
from dwsi_ppl.inference.device import hardware
from experiments import addresses
from experiments.command import at_least, parser_for, run_command

WARM_UP = 200  # uses, which compile the programs


def matrix_speed() -> float:
    """The machine's limit in GFLOP/s: a product of large matrices in float32."""
    matrix, seconds = np.ones((2048, 2048), np.float32), []
    for _ in range(5):
        began = time.perf_counter()
        _ = matrix @ matrix
        seconds.append(time.perf_counter() - began)
    return 2 * len(matrix) ** 3 / min(seconds) / 1e9


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--lm", default=ENGLISH_LM)
    parser.add_argument("--uses", type=at_least(1), default=2000)
    options = parser.parse_args()
    uses = dwsi_ppl.read_uses(addresses.documents(), targets=["country", "people", "government"])
    texts = passages(pl.from_pandas(uses[: WARM_UP + options.uses]))
    with tempfile.TemporaryDirectory() as os.environ["DWSI_CACHE"]:
        lm = UnmaskedModel(LanguageModel(options.lm))
        lm.read(texts[:WARM_UP])
        began = time.perf_counter()
        done = len(lm.read(texts[WARM_UP:]).word)
        seconds = time.perf_counter() - began
    print(f"{options.lm} on {hardware.describe()}: {done / seconds:.0f} uses a second")
    print(f"The CPU multiplies matrices at {matrix_speed():.0f} GFLOP/s")


if __name__ == "__main__":
    run_command(main)
