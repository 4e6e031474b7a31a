"""Writing an experiment's tables and figures."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd
import polars as pl
from matplotlib.figure import Figure

from dwsi_ppl.files import write_table
from experiments.comparison import figures, tables
from experiments.comparison.outcomes import Outcome
from experiments.labelled import Labelled, spans_years


def write_results(
    out: Path, outcomes: Sequence[Outcome], targets: Mapping[str, Labelled], example: str
) -> list[str]:
    """Returns the names of the files that were left out, since they need years."""
    golds, shown = [target.gold for target in targets.values()], targets[example].gold
    dated = any("dtw" in outcome.scores for outcome in outcomes)
    drawn = spans_years(shown) and any(outcome.example is not None for outcome in outcomes)
    files: dict[str, pd.DataFrame | Figure | None] = {
        "table1_words.tsv": tables.words_over_time(outcomes, example),
        "table2_matching.tsv": tables.scores(outcomes, tables.MATCHING),
        "table3_f1_by_rank.tsv": tables.f1_by_rank(outcomes),
        "table4_v_measure.tsv": tables.scores(outcomes, tables.ENTROPY),
        "table5_correlations.tsv": tables.correlations(outcomes),
        "sense_counts.tsv": tables.sense_counts(outcomes),
        "table6_emergence.tsv": tables.scores(outcomes, tables.EMERGENCE) if dated else None,
        "table7_distances.tsv": tables.scores(outcomes, tables.DISTANCES) if dated else None,
        "appendix_c_emergence.tsv": tables.emergence_years(outcomes, golds) if dated else None,
        "wilcoxon.tsv": tables.wilcoxon_tests(outcomes),
        "training_times.tsv": tables.training_times(outcomes),
        "figure1_prevalence.png": figures.prevalence(outcomes, shown) if drawn else None,
        "figure2_v_measure.png": figures.v_measure_quantiles(outcomes),
    }
    for name, content in files.items():
        if content is None:
            (out / name).unlink(missing_ok=True)
        elif isinstance(content, Figure):
            content.savefig(out / name, dpi=130)
        else:
            table = pl.from_pandas(content).with_columns(pl.col(pl.Float64).round_sig_figs(4))
            write_table(out / name, [table])
    return [name for name, content in files.items() if content is None]
