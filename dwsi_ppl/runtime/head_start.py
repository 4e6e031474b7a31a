"""Compiling while a long input is still being read.

Most programs' shapes follow the whole of a target. The search's are plain from any few uses.
"""

import numpy as np
import polars as pl

from dwsi_ppl.inference import engine, programs
from dwsi_ppl.inference.problem import BLOCK, Problem
from dwsi_ppl.runtime.encoding import VIEWS
from dwsi_ppl.runtime.pipeline import Pipeline


def compile_ahead(pipeline: Pipeline, uses: pl.DataFrame, from_documents: bool) -> None:
    """In the background, for a large target with `uses` like these. A wrong guess costs time."""
    if not (pipeline.vectors or pipeline.pretrained.as_words):
        programs.in_background(_compile, pipeline, uses.head(BLOCK), from_documents)


def _compile(pipeline: Pipeline, uses: pl.DataFrame, from_documents: bool) -> None:
    encoder, lm, _ = pipeline.pretrained
    taught = from_documents and not (encoder or lm) and pipeline.takes_views
    fitter = (pipeline.with_views() if taught else pipeline).fitter
    views = ["slot", "substitutes"] * bool(lm or taught) + ["passage"] * bool(encoder)
    features = sum(VIEWS[name].features for name in views)
    found = pipeline.tokeniser.contexts(uses, fitter.settings.window)
    words = np.resize(found.codes, (BLOCK, found.codes.shape[1]))
    undated = np.zeros(BLOCK, int)
    encodings = np.zeros((BLOCK, features), np.float32) if features else None
    like = Problem("", words.clip(max=BLOCK - 1), undated, undated, BLOCK, 1, encodings=encodings)
    engine.compile_ahead(fitter.plan, like, fitter.controls)
