"""Giving new uses the senses of a finished run."""

import warnings
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from dwsi_ppl.corpus.gather import Corpus, Inputs, gather
from dwsi_ppl.corpus.options import ReadOptions
from dwsi_ppl.errors import DwsiWarning, InputError
from dwsi_ppl.features import views
from dwsi_ppl.features.encoder import Encoder
from dwsi_ppl.features.tokens import Tokeniser
from dwsi_ppl.features.vectors import read_vectors
from dwsi_ppl.features.vocabulary import word_ids
from dwsi_ppl.findings import tables
from dwsi_ppl.findings.target import Target, normalised
from dwsi_ppl.inference.engine import among
from dwsi_ppl.inference.predictor import Point, outcomes
from dwsi_ppl.inference.problem import Shape, round_up
from dwsi_ppl.models.contract import Model
from dwsi_ppl.models.registry import MODELS
from dwsi_ppl.runtime.model_source import Source, find_model
from dwsi_ppl.runtime.preparation import problem_of, reach, tokens
from dwsi_ppl.store.run import Run


def gather_for(run: Run, inputs: Inputs, reading: dict[str, Any]) -> Corpus:
    """Read new input as the run's own was read."""
    saved = {
        "default_forms": {name: run.about["forms"].get(name, [name]) for name in run.stems},
        "case_sensitive": run.about["case_sensitive"],
        "tokenised": Tokeniser.from_json(run.about["tokeniser"]).tokenised,
        "reach": reach(run.about["settings"]["window"]),
    }
    return gather(inputs, ReadOptions(**saved | reading))


def predict(run: Run, corpus: Corpus, source: Source | None, vectors: Path | None) -> pl.DataFrame:
    """The assignments table for a corpus, in its order."""
    model, window = _model(run, source), run.about["settings"]["window"]
    tokeniser = Tokeniser.from_json(run.about["tokeniser"])
    encoder = _encoder(run)
    unseen = _unseen_vectors(run, corpus, tokeniser, vectors)
    parts = []
    for name in corpus.sizes:
        uses = corpus.uses(name)
        if name not in run.stems:
            rows = tables.assignments(uses, "unknown_target")
        elif (target := run.target(name)).posterior is None or not len(uses):
            rows = tables.assignments(uses, target.status)
        else:
            rows = _assign(model, target, uses, tokens(uses, tokeniser, window), encoder, unseen)
        parts.append(rows.with_columns(uses["row"]))
    if unknown := [name for name, size in corpus.sizes.items() if size and name not in run.stems]:
        warnings.warn(f"the run has no target {', '.join(unknown[:10])}", DwsiWarning, stacklevel=3)
    return pl.concat(parts).sort("row").drop("row")


def _model(run: Run, source: Source | None) -> Model:
    settings = run.about["settings"]
    if source is None:
        if settings["model"] not in MODELS:
            raise InputError(
                f"the run was fitted with your own model ({settings['model']}), and holds no "
                "code. Give that model again with --model"
            )
        source = find_model(settings["model"])
    uses = bool(settings["encoder"]), bool(settings["vectors"])
    plan = source.plan("gradient", settings["window"], *uses)
    # Other versions of these libraries give the same model another fingerprint.
    comparable = all(run.about["versions"][p] == version(p) for p in ("dwsi_ppl", "jax", "numpyro"))
    if comparable and plan.fingerprint != settings["model_fingerprint"]:
        raise InputError(
            f"{source.file or source.name} is not the model that the run was fitted with"
        )
    return plan.model


def _encoder(run: Run) -> Encoder | None:
    if not run.about["encoder"]:
        return None
    encoder = Encoder(run.about["encoder"])
    if not encoder.fingerprint.startswith(run.about["settings"]["encoder"]):
        raise InputError(f"the encoder {encoder.name} has changed since the run was fitted")
    return encoder


def _unseen_vectors(
    run: Run, corpus: Corpus, tokeniser: Tokeniser, path: Path | None
) -> dict[str, np.ndarray]:
    if not run.about["vectors"]:
        if path is not None:
            raise InputError("the run was fitted without --vectors")
        return {}
    given, path = path, path or Path(run.about["vectors"])
    if not (given or path.is_file()):
        message = f"{path} is gone, so words that the corpus lacked are ignored. Give --vectors"
        warnings.warn(message, DwsiWarning, stacklevel=4)
        return {}
    window = run.about["settings"]["window"]
    found = (tokens(uses, tokeniser, window)["word"].unique() for uses in corpus.batches())
    return read_vectors(path, set().union(*found))


def _assign(
    model: Model,
    target: Target,
    uses: pl.DataFrame,
    found: pl.DataFrame,
    encoder: Encoder | None,
    unseen: dict[str, np.ndarray],
) -> pl.DataFrame:
    senses, saved = target.senses, target.senses.predictor
    vocabulary, vectors, shape = target.vocabulary, saved["vectors"], Shape(**saved["shape"])
    if added := sorted(unseen.keys() & set(found["word"].unique()) - set(vocabulary)):
        more = views.word_vectors(unseen, added)
        if more.shape[1] != vectors.shape[1]:
            raise InputError(
                f"the run's vectors have {vectors.shape[1]} dimensions, not {more.shape[1]}"
            )
        vocabulary, vectors = vocabulary + added, np.vstack([vectors, more])
        shape = shape._replace(vocabulary=round_up(len(vocabulary), shape.vocabulary, 2))

    undated = uses["year"].is_null().to_numpy() & target.dated
    busiest = int(target.periods.years[target.period_uses.argmax()])
    words = word_ids(found, vocabulary, len(uses), target.words.shape[1] // 2)
    dated = uses.with_columns(pl.col("year").fill_null(busiest))
    new = replace(target, uses=dated, vocabulary=vocabulary, words=words)

    probabilities = np.where(
        undated[:, None], senses.probabilities.mean(0), senses.shares[new.period]
    )
    if new.known.any():
        encodings = None
        if encoder:
            encodings = views.project(
                encoder.encode(views.passages(uses).to_list()), saved["projection"]
            )
        problem = problem_of(new, None, vectors, encodings)
        (outcome,) = outcomes(model, [Point(**saved["point"])], problem, problem_of(target), shape)
        weights = np.where(undated[:, None], 1, saved["period_weights"][new.period])[new.known]
        own = normalised(among(np.asarray(outcome.probabilities), saved["slots"]) * weights)
        probabilities[new.known] = own @ senses.membership
    return tables.assignments(uses, tables.use_status(new.known), senses.ids, probabilities)
