"""Other people's topic models, each fitting one target."""

import time
from collections.abc import Callable, Sequence
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np

ALPHA, GAMMA, ETA = 1.0, 1.0, 0.5  # the paper's priors


class Documents(NamedTuple):
    words: list[list[str]]  # none is empty
    periods: list[int]  # nor is any period, on which DTModel would abort
    senses: int


class Sampler(NamedTuple):
    advance: Callable[[int], object]  # by this many sweeps
    labels: Callable[[], Sequence[int]]


def tomotopy_hdp(documents: Documents, threads: int) -> Sampler:
    model = import_module("tomotopy").HDPModel(alpha=ALPHA, gamma=GAMMA, eta=ETA, seed=0)
    model.optim_interval = 0  # keeps the priors fixed
    for words in documents.words:
        model.add_doc(words)
    return _tomotopy_sampler(model, threads)


def tomotopy_dtm(documents: Documents, threads: int) -> Sampler:
    periods = max(documents.periods) + 1
    model = import_module("tomotopy").DTModel(k=documents.senses, t=periods, seed=0)
    for words, period in zip(documents.words, documents.periods, strict=True):
        model.add_doc(words, timepoint=period)
    return _tomotopy_sampler(model, threads)


def _tomotopy_sampler(model: Any, threads: int) -> Sampler:
    return Sampler(
        lambda sweeps: model.train(sweeps, workers=threads),
        lambda: [document.get_topic_dist().argmax() for document in model.docs],
    )


def gensim_hdp(documents: Documents, threads: int) -> Sampler:
    """It has no threads, and one sweep: the pass of online updates that its constructor makes."""
    gensim = import_module("gensim")
    dictionary = gensim.corpora.Dictionary(documents.words)
    bags = [dictionary.doc2bow(words) for words in documents.words]
    model: Any = None

    def advance(_: int) -> None:
        nonlocal model
        priors = {"alpha": ALPHA, "gamma": GAMMA, "eta": ETA}
        model = gensim.models.HdpModel(bags, dictionary, random_state=0, **priors)

    def labels() -> list[int]:
        chunks = gensim.utils.grouper(bags, model.chunksize)
        return [label for chunk in chunks for label in model.inference(chunk).argmax(1)]

    return Sampler(advance, labels)


class Peer(NamedTuple):
    package: str
    sampler: Callable[[Documents, int], Sampler]
    checkpoints: tuple[int, ...]  # sweeps after which it is scored; the last ends its fit
    threaded: bool


SWEEPS = (5, 10, 20, 50, 100, 200, 500)
PEERS = {
    "tomotopy-hdp": Peer("tomotopy", tomotopy_hdp, SWEEPS, threaded=True),
    "gensim-hdp": Peer("gensim", gensim_hdp, (1,), threaded=False),
    "tomotopy-dtm": Peer("tomotopy", tomotopy_dtm, SWEEPS, threaded=True),
}


class Trace(NamedTuple):
    """One target's fit, with an entry per checkpoint."""

    labels: np.ndarray  # [checkpoints, uses]
    sweeping: np.ndarray  # seconds of all sweeps so far
    labelling: np.ndarray  # seconds to read the labels this once


def trace(sampler: Sampler, checkpoints: Sequence[int]) -> Trace:
    labels, sweeping, labelling = [], [], []
    for sweeps in np.diff([0, *checkpoints]).tolist():
        began = time.perf_counter()
        sampler.advance(sweeps)
        swept = time.perf_counter()
        labels.append(np.array(sampler.labels(), np.int16))
        sweeping.append(swept - began)
        labelling.append(time.perf_counter() - swept)
    return Trace(np.array(labels), np.cumsum(sweeping), np.array(labelling))
