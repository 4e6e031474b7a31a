"""The English model in our runner and in others: the same real passages, on all cores.

python experiments/bench_runners.py [--uses 1000]

It needs torch, transformers and openvino, which are in no extra. Every runner gets batches of like
length, and runs all the layers. The cosine compares each token's last state with PyTorch's.
"""

import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).parents[1]))

import numpy as np
import onnxruntime
import openvino
import polars as pl
import torch
from onnxruntime.quantization import quantize_dynamic
from transformers import AutoModel, AutoTokenizer

import dwsi_ppl
from dwsi_ppl.features.languages import ENGLISH_LM
from dwsi_ppl.features.passages import passages
from dwsi_ppl.features.pretrained.language_model import LanguageModel
from experiments import addresses
from experiments.command import at_least, parser_for, run_command

BATCH = 32
Texts = list[list[int]]  # Token ids, with the shortest text first.
Runner = Callable[[Texts], list[np.ndarray]]


def batched(run: Callable[[np.ndarray], np.ndarray]) -> Runner:
    """The texts of a batch have one length, so no time goes to padding."""

    def states(texts: Texts) -> list[np.ndarray]:
        tables = (np.array(list(alike)) for _, alike in groupby(texts, len))
        batches = (ids for t in tables for ids in np.array_split(t, -(-len(t) // BATCH)))
        return [text for ids in batches for text in run(ids)]

    return states


def in_torch(model: Any, ids: np.ndarray) -> np.ndarray:
    with torch.inference_mode():
        return model(torch.from_numpy(ids))[0].float().numpy()


def in_onnx_runtime(path: Path) -> Runner:
    session = onnxruntime.InferenceSession(path)
    return batched(lambda ids: session.run(None, {"ids": ids})[0])


def runners(folder: Path) -> Iterator[tuple[str, Runner]]:
    model = AutoModel.from_pretrained(ENGLISH_LM, attn_implementation="eager").eval()
    plain, rounded = folder / "float32.onnx", folder / "int8.onnx"
    example, axes = torch.ones((2, 8), dtype=torch.long), {"ids": [0, 1]}
    torch.onnx.export(
        model, (example,), plain, input_names=["ids"], dynamic_axes=axes, dynamo=False
    )
    quantize_dynamic(plain, rounded, per_channel=True)
    yield "PyTorch, float32", batched(partial(in_torch, model))
    yield "PyTorch, bfloat16", batched(partial(in_torch, model.bfloat16()))
    compiled = openvino.compile_model(plain, "CPU")
    yield "OpenVINO, its default", batched(lambda ids: compiled(ids)[0])
    yield "ONNX Runtime, float32", in_onnx_runtime(plain)
    yield "ONNX Runtime, its own int8", in_onnx_runtime(rounded)
    for precision in "float32", "int8":
        yield f"Ours, {precision}", LanguageModel(ENGLISH_LM, precision).network.states


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--uses", type=at_least(1), default=1000)
    options = parser.parse_args()
    uses = dwsi_ppl.read_uses(addresses.documents(), targets=["country", "people", "government"])
    texts = [passage.text for passage in passages(pl.from_pandas(uses[: options.uses]))]
    ids = sorted(AutoTokenizer.from_pretrained(ENGLISH_LM)(texts)["input_ids"], key=len)
    print("| Runner | Passages a second | Cosine |\n|---|---|---|")
    reference = None
    with tempfile.TemporaryDirectory() as folder:
        for name, run in runners(Path(folder)):
            run(ids)  # This compiles whatever needs it.
            began = time.perf_counter()
            states = np.concatenate(run(ids))
            rate = len(ids) / (time.perf_counter() - began)
            states /= np.linalg.norm(states, axis=1, keepdims=True)
            reference = states if reference is None else reference
            print(f"| {name} | {rate:.0f} | {(states * reference).sum(1).mean():.4f} |", flush=True)


if __name__ == "__main__":
    run_command(main)
