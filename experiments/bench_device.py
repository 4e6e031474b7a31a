"""The five models and the language model, on an accelerator and on the CPU. It needs no network.

python experiments/bench_device.py [--targets 20] [--uses 2000] [--models hdp,onset]

The uses are simulated, and the language model has DistilBERT's size with random weights. Each cell
is a new process. It is cold with an empty cache, and warm with the cache that the cold one left.
"""

import json
import os
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).parents[1]))

import numpy as np
import pandas as pd
from safetensors.numpy import save_file
from sklearn.metrics import adjusted_rand_score

import dwsi_ppl
from dwsi_ppl.features.pretrained.language_model import load_network
from experiments.command import at_least, parser_for, run_command

SENSES, TEXTS, TOKENS, WIDTH, DEPTH, VOCABULARY = 3, 1000, 48, 768, 6, 1000
SAME_SENSES, SAME_STATES = 0.95, 0.999  # The devices agree from this Rand index, and this cosine.


def simulated(targets: int, uses: int) -> pd.DataFrame:
    words = (dwsi_ppl.simulate("neo", uses=uses, senses=SENSES, seed=n) for n in range(targets))
    return pd.concat(word.assign(target=f"word{n}") for n, word in enumerate(words))


def write_random_bert(folder: Path) -> Path:
    rng = np.random.default_rng(0)
    shapes = {
        f"embeddings.{kind}_embeddings": (rows, WIDTH)
        for kind, rows in {"word": VOCABULARY, "position": 512, "token_type": 2}.items()
    }
    norms = ["embeddings.LayerNorm"]
    for layer in (f"encoder.layer.{n}" for n in range(DEPTH)):
        for part in "self.query", "self.key", "self.value", "output.dense":
            shapes[f"{layer}.attention.{part}"] = WIDTH, WIDTH
        shapes[f"{layer}.intermediate.dense"] = 4 * WIDTH, WIDTH
        shapes[f"{layer}.output.dense"] = WIDTH, 4 * WIDTH
        norms += [f"{layer}.attention.output.LayerNorm", f"{layer}.output.LayerNorm"]
    weights = {name: rng.normal(0, 0.02, shape) for name, shape in shapes.items()}
    weights |= dict.fromkeys(norms, np.ones(WIDTH))
    tensors = {f"{name}.weight": weight.astype("f4") for name, weight in weights.items()}
    tensors |= {f"{name}.bias": np.zeros(len(weight), "f4") for name, weight in weights.items()}
    save_file(tensors, folder / "model.safetensors")
    config = {"model_type": "bert", "num_attention_heads": 12, "num_hidden_layers": DEPTH}
    (folder / "config.json").write_text(json.dumps(config))
    return folder / "model.safetensors"


def senses(uses: pd.DataFrame, model: str) -> list[np.ndarray]:
    found = dwsi_ppl.fit(uses, model=model, senses=SENSES, lm=False).assignments
    return [word["sense"].to_numpy(int, na_value=0) for _, word in found.groupby("target")]


def states(path: Path) -> list[np.ndarray]:
    texts = np.random.default_rng(0).integers(VOCABULARY, size=(TEXTS, TOKENS)).tolist()
    return [text.mean(0) for text in load_network(path).states(texts)]


def cosine(one: np.ndarray, other: np.ndarray) -> float:
    return float(one @ other / np.linalg.norm(one) / np.linalg.norm(other))


def backend() -> str:
    import jax

    return jax.default_backend()


def in_a_new_process(work: Callable[[], Any], **environment: str) -> tuple[Any, float]:
    """Its result, and the seconds that it took."""
    os.environ.update(environment)
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        began = time.perf_counter()
        return pool.submit(work).result(), time.perf_counter() - began


def row(
    work: Callable[[], Any], devices: list[str], likeness: Callable[[Any, Any], float]
) -> tuple[list[float], float]:
    """The seconds on each device, cold and warm, and the least agreement with the first result."""
    runs = []
    for device in devices:
        with tempfile.TemporaryDirectory() as cache:
            environment = {"JAX_PLATFORMS": "cpu" if device == "cpu" else "", "DWSI_CACHE": cache}
            runs += [in_a_new_process(work, **environment) for _ in ("cold", "warm")]
    agreement = min(np.mean(list(map(likeness, runs[0][0], result))) for result, _ in runs[1:])
    return [seconds for _, seconds in runs], float(agreement)


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--targets", type=at_least(1), default=20)
    parser.add_argument("--uses", type=at_least(50), default=2000)
    parser.add_argument("--models", default="hdp,neo,scan,detm,onset")
    options = parser.parse_args()
    devices = list(dict.fromkeys([in_a_new_process(backend)[0], "cpu"]))
    if devices == ["cpu"]:
        print("JAX finds no accelerator, so only the CPU is timed.\n")
    uses, _ = in_a_new_process(partial(simulated, options.targets, options.uses))
    columns = [f"{device.upper()}, {state}" for device in devices for state in ("cold", "warm")]
    print(f"| Seconds | {' | '.join(columns)} | Agreement |\n{'|---' * (len(columns) + 2)}|")
    with tempfile.TemporaryDirectory() as folder:
        tasks: dict[str, tuple[Callable[[], Any], Callable[[Any, Any], float], float]] = {
            f"`{model}`": (partial(senses, uses, model), adjusted_rand_score, SAME_SENSES)
            for model in options.models.split(",")
        }
        encoding = partial(states, write_random_bert(Path(folder)))
        tasks[f"Encoding {TEXTS:,} texts"] = encoding, cosine, SAME_STATES
        differing = []
        for name, (work, likeness, enough) in tasks.items():
            seconds, agreement = row(work, devices, likeness)
            print(
                f"| {name} | {' | '.join(f'{s:.1f}' for s in seconds)} | {agreement:.3f} |",
                flush=True,
            )
            differing += [name] * (agreement < enough)
    if differing:
        sys.exit(f"The runs disagree on {', '.join(differing)}.")


if __name__ == "__main__":
    run_command(main)
