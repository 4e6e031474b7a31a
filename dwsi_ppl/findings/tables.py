"""The rows that one target adds to each of a run's tables.

To add a column, name it in its table's schema here, fill it in that table's function below, and
describe it in docs/reference/run-folder.md. If it holds a time, also enter it in table_dates.py.
Runs that were stored before show it empty.
"""

from typing import Any

import numpy as np
import polars as pl

from dwsi_ppl.features.time_units import Unit, first_days
from dwsi_ppl.findings import diagnostics, doubt, subsenses, words
from dwsi_ppl.findings.certainty import confident
from dwsi_ppl.findings.change import change
from dwsi_ppl.findings.dating import late_starts
from dwsi_ppl.findings.losses import losses
from dwsi_ppl.findings.onsets import Background, Onset, onsets
from dwsi_ppl.findings.phrases import phrases
from dwsi_ppl.findings.regrouping import with_reprints
from dwsi_ppl.findings.target import INTERVAL, Senses, Target
from dwsi_ppl.rules import Rules

TOP_WORDS = 10
_KINDS = {"s": pl.String, "i": pl.Int64, "f": pl.Float64, "b": pl.Boolean}


def schema(columns: str) -> pl.Schema:
    """From "name:kind ...". A kind is s for string, i for integer, f for float or b for bool."""
    return pl.Schema({name: _KINDS[kind] for name, kind in (c.split(":") for c in columns.split())})


ASSIGNMENTS = schema("id:s target:s year:i sense:i probability:f status:s")
PREVALENCE = schema("target:s sense:i year:i share:f low:f high:f uses:i sense_uses:i status:s")
SENSES = schema(
    "target:s sense:i share:f uses:i top_words:s onset_probability:f onset_year:i onset_low:i "
    "onset_high:i onset_note:s first_use:i documents:i stability:f name:s "
    "substitutes:s late_probability:f late_year:i onset_kind:s added:b "
    "name_probability:f phrases:s distinct_probability:f definition:s definition_model:s "
    "last_use:i loss_probability:f loss_year:i loss_low:i loss_high:i loss_note:s loss_kind:s"
)
TARGETS = schema(
    "target:s status:s uses:i senses:i posterior:s message:s period:i senses_probability:f "
    "change:f change_low:f change_high:f verdict:s reprints:i told_by:s"
)
SCORES = schema("target:s uses:i words:i unknown_words:i log_likelihood:f perplexity:f")
FINDINGS = {"prevalence": PREVALENCE, "senses": SENSES, "targets": TARGETS}


def frame(rows: list[dict[str, Any]], columns: pl.Schema) -> pl.DataFrame:
    return tidy(pl.DataFrame(rows, columns))


def tidy(table: pl.DataFrame) -> pl.DataFrame:
    return table.with_columns(pl.col(pl.Float64).fill_nan(None).round(6))


def assignments(
    uses: pl.DataFrame,
    unit: Unit,
    status: str | pl.Expr,
    senses: Senses | None = None,
    probabilities: np.ndarray | None = None,
) -> pl.DataFrame:
    """Without `probabilities`, the rows of uses that got no sense."""
    sense: Any = pl.lit(None)
    probability: Any = pl.lit(None)
    status = pl.lit(status) if isinstance(status, str) else status
    if senses is not None and probabilities is not None:
        sense, probability = np.array(senses.ids)[probabilities.argmax(1)], probabilities.max(1)
        if senses.dropped:
            kept = pl.Series(~np.isin(sense, senses.dropped))
            of_kept_senses = probabilities @ ~np.isin(senses.ids, senses.dropped)
            probability = pl.when(kept).then(pl.Series(probability / of_kept_senses.clip(1e-9)))
            sense = pl.when(kept).then(pl.Series(sense))
            status = pl.when(kept).then(status).otherwise(pl.lit("dropped"))
    rows = uses.select("id", "target", "year", sense=sense, probability=probability, status=status)
    rows = tidy(rows.cast(ASSIGNMENTS))
    if unit is Unit.YEAR:
        return rows
    return rows.with_columns(
        date=first_days(uses["date"]) if "date" in uses else pl.lit(None, pl.Date)
    )


def use_status(known: np.ndarray) -> pl.Expr:
    return pl.when(pl.Series(known)).then(pl.lit("ok")).otherwise(pl.lit("no_known_word"))


def target_assignments(target: Target) -> pl.DataFrame:
    """A row for each use in the input, also for reprints and for those of dropped senses."""
    target = with_reprints(target.whole)
    uses, unit, status = target.uses, target.periods.unit, use_status(target.known)
    if target.reprints:
        status = (
            pl.when(pl.Series(target.reprints.is_copy)).then(pl.lit("reprint")).otherwise(status)
        )
    if (senses := target.fitted) is None:
        return assignments(uses, unit, target.status)
    return assignments(uses, unit, status, senses, senses.probabilities)


def prevalence(target: Target) -> pl.DataFrame:
    if (senses := target.fitted) is None:
        return PREVALENCE.to_frame()
    size, count = senses.shares.shape
    uses = np.tile(target.period_uses, count)
    low, high = np.quantile(doubt.share_draws(target), INTERVAL, axis=(0, 1))
    columns = {
        "target": target.name,
        "sense": np.repeat(senses.ids, size),
        "year": np.tile(target.periods.starts, count) if target.dated else None,
        **curve_columns(senses.shares.T, low.T, high.T, uses),
        "sense_uses": np.bincount(target.assigned * size + target.period, minlength=size * count),
    }
    return tidy(pl.DataFrame(columns).select(*PREVALENCE).cast(PREVALENCE))


def curve_columns(
    share: np.ndarray, low: np.ndarray, high: np.ndarray, uses: np.ndarray
) -> dict[str, np.ndarray]:
    """A period without uses has no share."""
    bands = {"share": share, "low": low, "high": high}
    columns = {name: np.where(uses, values.ravel(), np.nan) for name, values in bands.items()}
    return columns | {"uses": uses, "status": np.where(uses, "ok", "no_data")}


def senses(target: Target, rules: Rules, background: Background | None) -> pl.DataFrame:
    if (fitted := target.fitted) is None:
        return SENSES.to_frame()
    top_words, starts = words.distinctive(target, TOP_WORDS), late_starts(target)
    found, lost = onsets(target, starts, rules, background), losses(target, rules, background)
    _, stability = diagnostics.stability(target)
    rows = []
    for index, sense in enumerate(fitted.ids):
        has_sense = target.assigned == index
        times = target.times[confident(target, index)]
        rows.append(
            {
                "target": target.name,
                "sense": sense,
                "share": fitted.probabilities[:, index].mean(dtype=float),
                "uses": has_sense.sum(),
                "top_words": " ".join(target.vocabulary[word] for word in top_words[index]),
                **_columns("onset", found[index]),
                **_columns("loss", lost[index]),
                "last_use": times.max() if target.dated and len(times) else None,
                "first_use": times.min() if target.dated and len(times) else None,
                "documents": np.count_nonzero(np.bincount(target.documents[has_sense])),
                "stability": stability[index],
                "distinct_probability": None if fitted.part_of is None else fitted.distinct[index],
                "name": fitted.names[index],
                "substitutes": " ".join(
                    subsenses.substitutes(target, has_sense, ~has_sense, TOP_WORDS)
                ),
                "phrases": "; ".join(phrases(target, has_sense)),
                "late_probability": starts[index].probability,
                "late_year": starts[index].time,
                "name_probability": fitted.name_probabilities.get(fitted.names[index] or ""),
                "added": sense in fitted.added,
            }
        )
    return frame(rows, SENSES)


def _columns(event: str, found: Onset) -> dict[str, Any]:
    return {f"{event}_{name.replace('time', 'year')}": x for name, x in found._asdict().items()}


def summary(target: Target, posterior_file: str | None, rules: Rules) -> pl.DataFrame:
    row: dict[str, Any] = {
        "target": target.name,
        "status": target.status,
        "uses": len(target.uses),
        "senses": 0,
        "message": target.message,
        "reprints": target.reprints.is_copy.sum() if target.reprints else 0,
    }
    if (fitted := target.fitted) is not None:
        count, in_years = len(fitted.ids), target.periods.unit is Unit.YEAR
        row |= {
            "senses": count,
            "told_by": target.told_by,
            "posterior": posterior_file,
            "period": target.periods.width if target.dated and in_years else None,
            "senses_probability": fitted.count_probabilities[count - 1 : count].sum(),
            "verdict": diagnostics.verdict(target, rules.verdict).verdict,
            **dict(
                zip(("change", "change_low", "change_high"), change(target) or (), strict=False)
            ),
        }
    return frame([row], TARGETS)
