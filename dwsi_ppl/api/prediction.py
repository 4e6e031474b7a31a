"""New uses under a finished run: their senses, and their likelihood."""

import warnings
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from dwsi_ppl.arrays import EMPTY, normalised
from dwsi_ppl.corpus.gather import Corpus, Inputs, gather
from dwsi_ppl.corpus.options import FilePath, ReadOptions
from dwsi_ppl.errors import DwsiWarning, InputError
from dwsi_ppl.features import views
from dwsi_ppl.features.tokens import Tokeniser
from dwsi_ppl.features.vectors import read_vectors
from dwsi_ppl.features.vocabulary import Tokens
from dwsi_ppl.findings import tables
from dwsi_ppl.findings.certainty import tempered
from dwsi_ppl.findings.target import Target
from dwsi_ppl.inference import predictive, predictor
from dwsi_ppl.inference.plan import Plan
from dwsi_ppl.inference.posterior import among
from dwsi_ppl.inference.problem import Problem, Shape, round_up
from dwsi_ppl.runtime.as_fitted import fitted_plan, pretrained_of
from dwsi_ppl.runtime.encoding import Pretrained
from dwsi_ppl.runtime.model_source import Source
from dwsi_ppl.runtime.preparation import problem_of, reach
from dwsi_ppl.store.run import Run


def gather_for(run: Run, inputs: Inputs, reading: dict[str, Any]) -> Corpus:
    """Read new input as the run's own was read."""
    saved = {
        "default_forms": {name: run.about["forms"].get(name, [name]) for name in run.stems},
        "case_sensitive": run.about["case_sensitive"],
        "tokenised": Tokeniser.from_json(run.about["tokeniser"]).tokenised,
        "reach": reach(run.about["settings"]["window"]),
        "unit": run.unit,
    }
    return gather(inputs, ReadOptions(**saved | reading))


class _New(NamedTuple):
    """New uses of one target, as its model takes them."""

    target: Target  # with the new uses in place of its own
    problem: Problem  # those that have a known word
    shape: Shape
    undated: np.ndarray  # [uses]: these are put in the busiest period
    tokens: int  # known or not


def predict(
    run: Run, corpus: Corpus, source: Source | None, vectors: FilePath | None
) -> pl.DataFrame:
    """The assignments table for a corpus, in its order."""
    plan, parts = fitted_plan(run, source), []
    for uses, new in _by_target(run, corpus, vectors):
        rows = (
            tables.assignments(uses, run.unit, new)
            if isinstance(new, str)
            else _assignments(plan, uses, new)
        )
        parts.append(rows.with_columns(uses["row"]))
    return pl.concat(parts).sort("row").drop("row")


def score(
    run: Run, corpus: Corpus, source: Source | None, vectors: FilePath | None
) -> pl.DataFrame:
    plan, rows = fitted_plan(run, source), []
    for uses, new in _by_target(run, corpus, vectors):
        if isinstance(new, str):
            continue
        words, senses = int((new.problem.words != EMPTY).sum()), new.target.senses
        row: dict[str, Any] = {"target": new.target.name, "uses": len(uses), "words": words}
        if words:
            total = predictive.log_score(
                plan, senses.predictor, senses.sites, new.problem, new.shape
            )
            row |= {"log_likelihood": total, "perplexity": np.exp(-total / words)}
        rows.append(row | {"unknown_words": new.tokens - words})
    return tables.frame(rows, tables.SCORES)


def _by_target(
    run: Run, corpus: Corpus, vectors: FilePath | None
) -> Iterator[tuple[pl.DataFrame, _New | str]]:
    """Each target's uses, prepared, or else with the status that says why they cannot be."""
    tokeniser, window = Tokeniser.from_json(run.about["tokeniser"]), run.about["settings"]["window"]
    pretrained = pretrained_of(run)
    unseen = _unseen_vectors(run, corpus, tokeniser, Path(vectors) if vectors else None)
    for name in corpus.sizes:
        uses = corpus.uses(name)
        if name not in run.stems:
            yield uses, "unknown_target"
        elif (target := run.whole(name)).posterior is None or not len(uses):
            yield uses, target.status
        else:
            found = pretrained.tokens(uses, tokeniser, window)
            yield uses, _prepared(target, uses, found, pretrained, unseen)
    if unknown := [name for name, size in corpus.sizes.items() if size and name not in run.stems]:
        warnings.warn(f"the run has no target {', '.join(unknown[:10])}", DwsiWarning, stacklevel=4)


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
        warnings.warn(message, DwsiWarning, stacklevel=5)
        return {}
    window = run.about["settings"]["window"]
    found = (tokeniser.contexts(uses, window).seen for uses in corpus.batches())
    return read_vectors(path, set().union(*found))


def _prepared(
    target: Target,
    uses: pl.DataFrame,
    found: Tokens,
    pretrained: Pretrained,
    unseen: dict[str, np.ndarray],
) -> _New:
    saved = target.senses.predictor
    vocabulary, vectors, shape = target.vocabulary, saved["vectors"], Shape(**saved["shape"])
    if added := sorted(unseen.keys() & found.seen - set(vocabulary)):
        more = views.word_vectors(unseen, added)
        if more.shape[1] != vectors.shape[1]:
            raise InputError(
                f"the run's vectors have {vectors.shape[1]} dimensions, not {more.shape[1]}"
            )
        vocabulary, vectors = vocabulary + added, np.vstack([vectors, more])
        shape = shape._replace(vocabulary=round_up(len(vocabulary), shape.vocabulary, 2))

    undated = uses["year"].is_null().to_numpy() & target.dated
    busiest = target.uses.slice(int((target.period == target.period_uses.argmax()).argmax()), 1)
    words = found.ids(vocabulary)
    times = [name for name in ("year", "date") if name in busiest]
    dated = uses.with_columns(
        pl.coalesce(*[name] * (name in uses), pl.lit(busiest[name]).first()).alias(name)
        for name in times
    )
    new = replace(
        target, uses=dated, vocabulary=vocabulary, words=words, observed=None, reprints=None
    )
    encodings = None
    if "projections" in saved and new.known.any():
        encodings = pretrained.encode_new(uses, saved["projections"])
    problem = problem_of(new, None, vectors, encodings).whitened(saved.get("whitening"))
    return _New(
        new,
        replace(problem, origin=problem_of(target)),
        shape,
        undated,
        int((found.codes != EMPTY).sum()),
    )


def _assignments(plan: Plan, uses: pl.DataFrame, new: _New) -> pl.DataFrame:
    senses, known, period = new.target.senses, new.target.known, new.target.period
    overall, saved = senses.probabilities.mean(0), senses.predictor
    probabilities = np.where(new.undated[:, None], overall, senses.shares[period])
    if known.any():
        points = [predictor.Point(**saved["point"])]
        (outcome,) = predictor.over_uses(predictor.outcome, plan, points, new.problem, new.shape)
        own, undated = among(outcome.probabilities, saved["slots"]), new.undated[known, None]
        if "period_weights" in saved:  # format 1 brought time in afterwards
            own = normalised(own * np.where(undated, 1, saved["period_weights"][period[known]]))
        own = own @ senses.membership
        if "period_weights" not in saved and plan.has_period_shares:
            timeless = normalised(own * overall / senses.shares[period[known]].clip(1e-12))
            own = np.where(undated, timeless, own)
        probabilities[known] = tempered(own, probabilities[known], saved.get("temperature", 1))
    return tables.assignments(
        uses, new.target.periods.unit, tables.use_status(known), senses, probabilities
    )
