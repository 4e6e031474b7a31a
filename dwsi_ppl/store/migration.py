"""Turning a run of format 1 or 2 into format 3 as it is loaded. No other code knows those formats.

`manifest` and `target` give the plain dicts that format 3 would have stored. Each goes by what a
file holds, since a run that was saved in place keeps its older target files.
"""

import io
import json
import warnings
import zipfile
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

import numpy as np
import polars as pl

from dwsi_ppl.errors import DwsiWarning
from dwsi_ppl.files import unguarded
from dwsi_ppl.findings import onsets
from dwsi_ppl.findings.dating import late_starts
from dwsi_ppl.findings.tables import FINDINGS
from dwsi_ppl.store.about import first_identity
from dwsi_ppl.store.judgement import Judgement, name_key
from dwsi_ppl.store.run import Run

Plain = dict[str, Any]

_SLOT_FIELDS = "vectors", "guesses", "probabilities", "words", "pretrained"
_FORMAT_1_COLUMNS = """
    target sense year share low high uses sense_uses status top_words onset_probability onset_year
    onset_low onset_high onset_note first_use documents stability name senses posterior message
    period senses_probability change change_low change_high verdict
"""


def manifest(old: Plain) -> Plain:
    # Format 1 saved no rules. Those that it had are still the defaults.
    rules = {"calibration": {}} | old.get("rules", {})
    if "novelty" in rules:
        rules["novelty"]["by_corpus_model"] = rules["novelty"].pop("by_company")
        rules["novelty"]["by_masked_slots"] = rules["novelty"].pop("by_meaning")
    rules.pop("meaning", None)  # They joined topics, which no correction does again.
    corpus = {"corpus_model" if n == "company" else n: file for n, file in old["corpus"].items()}
    settings = old["settings"]
    has_language_model = settings["encoder"] or settings.get("lm") or "corpus_model" in corpus
    settings |= {
        "keep_reprints": bool(settings.get("keep_reprints")),
        "corpus_model": corpus.get("corpus_model"),
        "views": bool(has_language_model) and not old.get("substitutes_as_words"),
    }
    was_fitted_as_format_1 = "normal_form" not in old["tokeniser"]
    old["tokeniser"] = {"normal_form": False, "scripts": False} | old["tokeniser"]
    defaults = {"findings": {}, "inference_reason": "", "texts": [*old.get("inputs", {})]}
    return (
        defaults
        | old
        | {
            "rules": rules,
            "judgements": judgements(old["judgements"]),
            "corpus": corpus,
            "judges_late_starts": old["checks_drift"],
            "identity": first_identity(old["targets"].values()),
            "plain_pooling": was_fitted_as_format_1,
        }
    )


def judgements(old: dict[str, Plain]) -> dict[str, Plain]:
    """Those of run.json, or of a record of format 1. Neither told glosses from examples."""
    for judgement in old.values():
        labels = {str(sense): label for label, sense in judgement.get("seeded", {}).items()}
        names = judgement.get("names", {}) | labels
        judgement["entry"] = {
            name_key(name): {"name": name, "glosses": texts}
            for sense, texts in judgement.pop("glosses", {}).items()
            for name in [names.get(sense, sense)]
        }
    return old


def target(file: IO[bytes]) -> Plain | None:
    """None if the file is of neither format. They are zips of JSON, Parquet and NumPy arrays."""
    with zipfile.ZipFile(file) as members:
        if "target.json" not in members.namelist():
            return None

        def with_array(item: Plain) -> Any:
            if "@array" not in item:
                return item
            return np.load(io.BytesIO(members.read(item["@array"])), allow_pickle=False)

        old = json.loads(members.read("target.json"), object_hook=with_array)
        uses = pl.read_parquet(members.read("uses.parquet"))
    new = old | {"uses": uses}
    if old.get("reprints") is not None:
        new["reprints"] = uses, old["reprints"]
    if slots := old.get("slots"):
        new["slots"] = dict(zip(_SLOT_FIELDS, slots, strict=True), rows=old["masked"])
    if senses := old["posterior"]:
        saved = senses["predictor"]
        new["fitted"] = senses | {"model": _model(senses), "convergence": senses["reports"]}
        new["fitted"]["count_probabilities"] = senses["sense_counts"]
        new["fitted"]["subsenses"] = senses.get("topics")
        new["vectors"] = saved["vectors"]
        new["encodings"] = _encodings(saved, by_meaning=senses.get("topics") is not None)
        if old.get("observed") is not None:
            # Where this refit started was not kept. Its result is the nearest that is known.
            ends = new["fitted"]["model"]["membership"].argmax(0)[senses["probabilities"].argmax(1)]
            new["refit_start"] = np.array([ends, np.arange(len(ends)) % 2], np.int8)
    return new


def _model(senses: Plain) -> Plain:
    saved = senses["predictor"]
    point, living = saved["point"], saved["slots"]
    membership = np.zeros((max(point["senses"].sum(), living.max() + 1), len(senses["ids"])), "f4")
    membership[living] = senses["membership"]
    if "scalars" in senses:
        # Format 1 kept only the sites of one number, and its posterior files repeat their draws.
        draws = np.arange(senses["share_draws"].shape[1])
        senses["sites"] = {
            n: site[:, draws % site.shape[1]] for n, site in senses["scalars"].items()
        }
        senses["site_axes"] = {name: [] for name in senses["scalars"]}
    if "shares" in point["values"] and "period_weights" in saved:
        # Format 1 fitted `onset` without time, and weighted its answers by period afterwards.
        shares, weights = point["values"]["shares"], saved["period_weights"]
        shares[: len(weights), living] *= weights
        shares /= shares.sum(-1, keepdims=True)
    from_a_guide = "scalars" in senses or (point["parameters"] and point.get("shares") is None)
    return {
        "shape": [saved["shape"][axis] for axis in ("uses", "vocabulary", "periods")],
        "components": point["senses"],
        "values": point["values"],
        "parameters": point["parameters"],
        "shares": point.get("shares"),
        "sites": senses["sites"],
        "site_axes": senses["site_axes"],
        "share_draws": saved.get("mixture"),
        "conjugate": saved.get("conjugate"),
        "word_draws": saved.get("word_draws", {}),
        "approximate": [*senses["sites"]] if from_a_guide else [],
        "membership": membership,
        "mixed": senses["mixed"],
        "temperature": saved.get("temperature", 1.0),
        "whitening": saved.get("whitening"),
    }


def _encodings(saved: Plain, by_meaning: bool) -> Plain | None:
    if projection := saved.get("projection"):  # Format 1 had one view, and kept no encodings.
        saved["projections"] = {"passage": projection}
    if "projections" not in saved:
        return None
    features = sum(view["axes"].shape[1] for view in saved["projections"].values())
    return {
        "projections": saved["projections"],
        "rows": saved.get("encoded", np.zeros(0, int)),
        "values": saved.get("encodings", np.zeros((0, features), np.float32)),
        "by_meaning": by_meaning,
    }


def with_findings(run: Run, folder: Path) -> Run:
    """Format 1 kept its findings only in the tables that it showed, and lacked some columns."""
    renamed = {n: table.rename({"year": "time"}, strict=False) for n, table in run.corpus.items()}
    run = replace(run, corpus=renamed)
    try:
        found = {
            n: _shown_table(folder / f"{n}.tsv", schema, run) for n, schema in FINDINGS.items()
        }
        _check_shown_tables(found, run)
    except (OSError, ValueError, pl.exceptions.PolarsError) as error:
        cause = str(error).partition("\n")[0]
        message = (
            f"the tables in {folder} are not as they were saved ({cause}), so they are made anew"
        )
        warnings.warn(message, DwsiWarning, stacklevel=4)
        return run

    for name, judgement in run.judgements.items():  # Findings leave the user's names out.
        senses = Judgement(merged=judgement.merged).applied_to(run.stored(name)).senses
        names = pl.DataFrame(
            {"target": name, "sense": senses.ids, "name": senses.names},
            schema_overrides={"name": pl.String},
        )
        found["senses"] = found["senses"].update(names, ["target", "sense"], include_nulls=True)
    found["targets"] = found["targets"].with_columns(reprints=pl.lit(0, pl.Int64))
    return replace(
        run, known_findings=found | {"senses": _with_later_columns(found["senses"], run)}
    )


def _shown_table(path: Path, schema: pl.Schema, run: Run) -> pl.DataFrame:
    table = pl.read_csv(path.read_bytes(), separator="\t", infer_schema=False)
    later = [name for name in schema if name not in _FORMAT_1_COLUMNS.split()]
    table = table.with_columns(unguarded(pl.all()), **dict.fromkeys(later))
    table = table.select(*schema).cast(schema)
    editions = {name: run.judgement(name).edition for name in run.stems}
    texts = [name for name in ("message", "onset_note", "top_words") if name in schema]
    return table.sort([key for key in ("target", "sense", "year") if key in schema]).with_columns(
        pl.col(texts).fill_null(""),
        edition=pl.col("target").replace_strict(editions, return_dtype=pl.String),
    )


def _check_shown_tables(found: dict[str, pl.DataFrame], run: Run) -> None:
    fitted = found["targets"].filter(status="ok").select("target", "senses", "posterior").rows()
    counts = {name: senses for name, senses, _ in fitted}
    listed = (
        found[n].group_by("target").agg(pl.n_unique("sense")) for n in ("senses", "prevalence")
    )
    if len(found["targets"]) != len(run.stems) or any(dict(t.rows()) != counts for t in listed):
        raise ValueError("rows are missing")
    if any(file != run.posterior_file(name) for name, _, file in fitted):
        raise ValueError("they are of another fit, or of other merges")


def _with_later_columns(senses: pl.DataFrame, run: Run) -> pl.DataFrame:
    """The late starts come from the saved draws, and the kinds from the saved claims."""
    rows = [
        (target.name, sense, start.probability, start.time)
        for target in run.fitted_targets()
        for sense, start in zip(target.senses.ids, late_starts(target), strict=True)
    ]
    columns = senses["target", "sense", "late_probability", "late_year"].schema
    kinds = {
        onsets.IS_DRIFT: onsets.ERA,
        onsets.TOO_NARROW: onsets.THIN,
        onsets.TOO_THIN: onsets.THIN,
    }
    unclaimed = pl.col("onset_note").replace_strict(kinds, default="")
    return senses.update(
        pl.DataFrame(rows, columns, orient="row"), ["target", "sense"]
    ).with_columns(
        pl.col("late_probability").round(6),
        substitutes=pl.lit(""),
        added=False,
        onset_kind=pl.when(pl.col("onset_year").is_null())
        .then(unclaimed)
        .otherwise(pl.lit(onsets.NEW_SENSE)),
    )
