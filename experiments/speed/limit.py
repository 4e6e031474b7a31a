"""The machine's limit: one bare gather and scatter-add over all tokens, once they are in memory.

python -m experiments.speed.limit FILE
"""

import json
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import jax
import jax.numpy as jnp
import numpy as np

from dwsi_ppl.arrays import EMPTY
from dwsi_ppl.inference.device import hardware, programs
from dwsi_ppl.inference.problem import MOST_WORDS
from experiments.speed.contexts import read_contexts

SENSES, BATCH, REPEATS = 16, 4096, 3


def sweep(table: jax.Array, batches: jax.Array) -> jax.Array:
    """Each use adds up its words' rows of `table`, and adds that sum to its words' counts."""

    def step(counts: jax.Array, words: jax.Array) -> tuple[jax.Array, None]:
        return counts.at[words].add(table[words].sum(1, keepdims=True)), None

    return jax.lax.scan(step, jnp.zeros_like(table), batches)[0]


def main(path: str) -> None:
    words = np.concatenate([contexts.words for _, contexts in read_contexts(path, MOST_WORDS)])
    tokens, threads = int(np.count_nonzero(words != EMPTY)), hardware.threads()
    table = jnp.ones((words.max() + 2, SENSES))  # an empty slot has the last row
    batch = min(BATCH, -(-len(words) // threads))
    words = np.pad(words, [(0, -len(words) % (threads * batch)), (0, 0)], constant_values=EMPTY)
    parts = [jnp.asarray(part) for part in words.reshape(threads, -1, batch, words.shape[1])]

    def timed(pool: ThreadPoolExecutor) -> float:
        began = time.perf_counter()
        list(pool.map(lambda part: programs.run(sweep, (), table, part), parts))
        return time.perf_counter() - began

    with ThreadPoolExecutor(threads) as pool:
        seconds = min(timed(pool) for _ in range(1 + REPEATS))  # the first compiles
    print(json.dumps({"tokens": tokens, "seconds": seconds, "device": hardware.describe()}))


if __name__ == "__main__":
    main(sys.argv[1])
