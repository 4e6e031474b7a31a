"""A target's draws in the form that both ArviZ 0.23 and ArviZ 1 open."""

import json
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from dwsi_ppl.files import replacing
from dwsi_ppl.results import words
from dwsi_ppl.results.diagnostics import overall_share_draws
from dwsi_ppl.results.target import Target

_TOP_WORDS = 200  # of each sense


def data_tree(target: Target, settings: dict[str, Any]) -> xr.DataTree:
    senses = target.senses
    chains, draws = senses.share_draws.shape[:2]
    axes = {"year": target.periods.years, "sense": senses.ids}
    drawn: dict[str, Any] = {
        name: (("chain", "draw"), values[:, np.arange(draws) % values.shape[1]])
        for name, values in senses.scalars.items()
    }
    drawn["share"] = ("chain", "draw", "year", "sense"), senses.share_draws
    drawn["overall_share"] = ("chain", "draw", "sense"), overall_share_draws(target)
    if senses.start_draws is not None:
        # A sense that was there from the first gets the first year, since ArviZ skips no NaN.
        late = np.isfinite(senses.start_draws)
        years = np.where(late, senses.start_draws, target.years.min())
        drawn["starts_late"] = ("chain", "draw", "sense"), late.astype(np.int8)
        drawn["start_year"] = ("chain", "draw", "sense"), years

    listed = np.unique(words.distinctive(target, _TOP_WORDS))
    fixed = {
        "uses": ("year", target.period_uses),
        "word_probs": (("sense", "word"), words.sense_words(target)[:, listed]),
        "sense_count_probability": ("sense_count", senses.sense_counts),
    }
    more = {
        "word": np.array(target.vocabulary, object)[listed],
        "sense_count": np.arange(len(senses.sense_counts)) + 1,
    }
    about = {"target": target.name, "settings": json.dumps(settings)}
    steps = {"chain": np.arange(chains), "draw": np.arange(draws)}
    return xr.DataTree.from_dict(
        {
            "posterior": xr.Dataset(drawn, steps | axes, about),
            "constant_data": xr.Dataset(fixed, axes | more),
        }
    )


def for_installed_arviz(target: Target, settings: dict[str, Any]) -> Any:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FutureWarning)  # ArviZ 0.23 announces ArviZ 1 on import
        import arviz

    tree = data_tree(target, settings)
    return arviz.InferenceData.from_datatree(tree) if arviz.__version__.startswith("0.") else tree


def write(path: Path, target: Target, settings: dict[str, Any]) -> None:
    # Built in memory: HDF5 does not survive a full disk gracefully.
    content = data_tree(target, settings).to_netcdf(engine="h5netcdf")
    with replacing(path) as scratch:
        scratch.write_bytes(content)
