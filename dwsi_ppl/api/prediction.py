"""New uses under a finished run: their senses, and their likelihood."""

import warnings
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from dwsi_ppl.arrays import EMPTY
from dwsi_ppl.corpus.gather import Corpus, Inputs, gather
from dwsi_ppl.corpus.options import FilePath, ReadOptions
from dwsi_ppl.errors import DwsiWarning, InputError
from dwsi_ppl.features import views
from dwsi_ppl.features.vectors import read_vectors
from dwsi_ppl.findings import tables
from dwsi_ppl.findings.assembly import use_probabilities
from dwsi_ppl.findings.target import Target
from dwsi_ppl.inference import predictive, scoring
from dwsi_ppl.inference.padding import Shape, round_up
from dwsi_ppl.inference.problem import Problem
from dwsi_ppl.inference.structure.plan import Plan
from dwsi_ppl.runtime.as_fitted import language_models_of
from dwsi_ppl.runtime.encoding import LanguageModels, with_a_word_in_each_use
from dwsi_ppl.runtime.preparation import problem_of, reach
from dwsi_ppl.store.run import Run


class _NewUses(NamedTuple):
    """Those of one fitted target, as its model takes them."""

    target: Target  # It has the new uses in place of its own.
    problem: Problem  # Those that have a known word.
    shape: Shape
    undated: np.ndarray  # [uses]: these are scored as if they were of the busiest period
    tokens: int  # How many words they have, known or not.


def gather_for(run: Run, inputs: Inputs, reading: dict[str, Any]) -> Corpus:
    """Read new input as the run's own was read."""
    saved: dict[str, Any] = {
        "default_forms": {name: run.about.forms.get(name, [name]) for name in run.stems},
        "forms": "all" if run.about.all_forms else "exact",
        "language": run.about.language,
        "case_sensitive": run.about.case_sensitive,
        "tokenised": run.about.tokeniser.tokenised,
        "reach": reach(run.about.settings.window),
        "unit": run.unit,
    }
    return gather(inputs, ReadOptions(**saved | reading))


def predict(run: Run, plan: Plan, corpus: Corpus, vectors: FilePath | None) -> pl.DataFrame:
    """The assignments table for a corpus, in its order."""
    parts = []
    for uses, new in _by_target(run, corpus, vectors):
        if isinstance(new, str):
            rows = tables.assignments(uses, run.unit, new)
        else:
            status, senses = tables.use_status(new.target.known), new.target.senses
            rows = tables.assignments(uses, run.unit, status, senses, _probabilities(plan, new))
        parts.append(rows.with_columns(uses["row"]))
    return pl.concat(parts).sort("row").drop("row")


def score(run: Run, plan: Plan, corpus: Corpus, vectors: FilePath | None) -> pl.DataFrame:
    rows = []
    for uses, new in _by_target(run, corpus, vectors):
        if isinstance(new, str):
            continue
        words = int((new.problem.words != EMPTY).sum())
        row: dict[str, Any] = {"target": new.target.name, "uses": len(uses), "words": words}
        if words:
            total = predictive.log_score(plan, new.target.senses.model, new.problem, new.shape)
            row |= {"log_likelihood": total, "perplexity": np.exp(-total / words)}
        rows.append(row | {"unknown_words": new.tokens - words})
    return tables.frame(rows, tables.SCORES)


def _probabilities(plan: Plan, new: _NewUses) -> np.ndarray:
    """An undated use has the overall shares for its prior, in place of those of any period."""
    senses, known = new.target.senses, new.target.known
    shares = senses.shares[new.target.period]
    prior = np.where(new.undated[:, None], senses.probabilities.mean(0), shares)
    if not known.any():
        return prior
    mean = scoring.Point.at_mean(senses.model)
    (scores,) = scoring.evaluate_each(scoring.score_uses, plan, [mean], new.problem, new.shape)
    of_components = scores.probabilities[:, : len(senses.model.membership)]
    if plan.has_period_shares:
        return use_probabilities(senses.model, of_components, known, shares, prior)
    return use_probabilities(senses.model, of_components, known, prior)


def _by_target(
    run: Run, corpus: Corpus, vectors: FilePath | None
) -> Iterator[tuple[pl.DataFrame, _NewUses | str]]:
    """Each target's uses, prepared, or else with the status that says why they cannot be."""
    models = language_models_of(run)
    word_vectors = _word_vectors(run, corpus, Path(vectors) if vectors else None)
    for name in corpus.sizes:
        uses = corpus.uses(name)
        if name not in run.stems:
            yield uses, "unknown_target"
        elif (target := run.target(name).whole).fitted is None or not len(uses):
            yield uses, target.status
        else:
            yield uses, _prepared(run, target, uses, models, word_vectors)
    if unknown := [name for name, size in corpus.sizes.items() if size and name not in run.stems]:
        warnings.warn(f"the run has no target {', '.join(unknown[:10])}", DwsiWarning, stacklevel=4)


def _word_vectors(run: Run, corpus: Corpus, given: Path | None) -> dict[str, np.ndarray]:
    """Those of the new uses' words. They let the model use words that its corpus lacked."""
    if not run.about.vectors:
        if given is not None:
            raise InputError("the run was fitted without --vectors")
        return {}
    path = given or Path(run.about.vectors)
    if not (given or path.is_file()):
        message = f"{path} is gone, so words that the corpus lacked are ignored. Give --vectors"
        warnings.warn(message, DwsiWarning, stacklevel=5)
        return {}
    tokeniser, window = run.about.tokeniser, run.about.settings.window
    words = (tokeniser.contexts(uses, window).seen for uses in corpus.batches())
    return read_vectors(path, set().union(*words))


def _prepared(
    run: Run,
    fitted: Target,
    uses: pl.DataFrame,
    models: LanguageModels,
    word_vectors: dict[str, np.ndarray],
) -> _NewUses:
    window, model = run.about.settings.window, fitted.senses.model
    if models.as_words:
        tokens = models.substitutes_as_words(uses, window, None)
    else:
        tokens = run.about.tokeniser.contexts(uses, window)

    vocabulary, vectors, shape = fitted.vocabulary, fitted.vectors, model.shape
    if vectors is not None and (added := sorted(word_vectors.keys() & tokens.seen - {*vocabulary})):
        more = views.word_vectors(word_vectors, added)
        if more.shape[1] != vectors.shape[1]:
            sizes = f"{vectors.shape[1]} dimensions, not {more.shape[1]}"
            raise InputError(f"the run's vectors have {sizes}")
        vocabulary, vectors = vocabulary + added, np.vstack([vectors, more])
        shape = shape._replace(vocabulary=round_up(len(vocabulary), shape.vocabulary, 2))

    new = replace(
        fitted,
        uses=_with_missing_dates_filled(uses, fitted),
        vocabulary=vocabulary,
        words=tokens.ids(vocabulary),
        reprints=None,
        observed=None,
        slots=None,
        readings=None,
        vectors=vectors,
        encodings=fitted.encodings and models.encode_like(fitted.encodings, uses),
    )
    new = with_a_word_in_each_use(new)
    problem = replace(problem_of(new).whitened(model.whitening), parent=problem_of(fitted))
    if problem.parent and problem.parent.document is not None:
        problem = replace(problem, document=_documents_as_fitted(uses, fitted)[new.known])
    undated = uses["year"].is_null().to_numpy() & fitted.dated
    return _NewUses(new, problem, shape, undated, int((tokens.codes != EMPTY).sum()))


def _documents_as_fitted(uses: pl.DataFrame, fitted: Target) -> np.ndarray:
    """Each use's document by the fit's number. All new ones get the number after the last."""
    numbers = dict(zip(fitted.uses["document"], fitted.documents.tolist(), strict=True))
    numbers[None] = new = int(fitted.documents.max()) + 1
    return np.array([numbers.get(name, new) for name in uses["document"]], int)


def _with_missing_dates_filled(uses: pl.DataFrame, fitted: Target) -> pl.DataFrame:
    """They get the date of a use in the busiest period."""
    busiest = fitted.uses.slice(int((fitted.period == fitted.period_uses.argmax()).argmax()), 1)
    return uses.with_columns(
        pl.coalesce(*[name] * (name in uses), pl.lit(busiest[name]).first()).alias(name)
        for name in ("year", "date")
        if name in busiest
    )
