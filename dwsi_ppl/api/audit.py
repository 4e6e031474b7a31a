"""A blind sample of a run's uses, for the user to label.

It is a systematic sample of the uses in order of target, sense and probability. So each of those
strata gets its proportion of the rows, and every use has the same chance. The labels then stay a
fair test after the run is corrected.
"""

import warnings
from collections.abc import Sequence

import numpy as np
import polars as pl

from dwsi_ppl.errors import DwsiWarning, InputError
from dwsi_ppl.findings.regrouping import with_reprints
from dwsi_ppl.findings.target import Target
from dwsi_ppl.store import anchors
from dwsi_ppl.store.run import Run

KEY = "dwsi_use"  # By this column a row finds its use, even if a spreadsheet has changed its id.
_FEWEST = 2  # With fewer uses of a target, its labels cannot disagree with any fit.


def sample(run: Run, targets: Sequence[str], size: int, seed: int) -> pl.DataFrame:
    """The rows of each target come together, in random order, with an empty `sense`."""
    names = [*dict.fromkeys(targets)] or run.tables["targets"].filter(status="ok")["target"]
    orders = {name: _in_strata(with_reprints(run.target(name))) for name in names}
    if not (total := sum(map(len, orders.values()))):
        raise InputError("the run has no fitted use that you have not labelled already")
    if size < min(_FEWEST * len(orders), total):
        message = (
            f"{size} uses say little of {len(orders)} targets. Ask for "
            f"{_FEWEST * len(orders)} or more, or name fewer targets"
        )
        warnings.warn(message, DwsiWarning, stacklevel=3)
    rng, size, parts = np.random.default_rng(seed), min(size, total), []
    places = (rng.integers(total) + np.arange(size) * total) // size
    for name, order in orders.items():
        rows = rng.permutation(order[places[(places >= 0) & (places < len(order))]])
        target = run.target(name)  # It is read again, so that memory holds one at a time.
        uses, places = with_reprints(target).uses[rows], places - len(order)
        blank = pl.lit(None, pl.String).alias("sense")
        shown = uses.select("target", "year", "left", "word", "right", blank, "id", "source")
        parts.append(shown.join(keys(target), "id", maintain_order="left"))
    return pl.concat(parts)


def keys(target: Target) -> pl.DataFrame:
    """Each use's `id`, and what stands for it in the column KEY."""
    uses = target.whole.all_uses
    return uses.select("id", ("u" + anchors.keys(anchors.of(uses))).alias(KEY))


def _in_strata(target: Target) -> np.ndarray:
    order = np.lexsort((target.senses.probabilities.max(1), target.assigned))
    return order[~target.is_labelled[order]]
