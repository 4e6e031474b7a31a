"""A target's draws in the form that both ArviZ 0.23 and ArviZ 1 open."""

import io
import json
import warnings
from pathlib import Path
from typing import Any, NamedTuple

import h5py
import numpy as np

from dwsi_ppl.files import replacing
from dwsi_ppl.findings import words
from dwsi_ppl.findings.diagnostics import overall_share_draws
from dwsi_ppl.findings.target import Target

_TOP_WORDS = 200  # of each sense
_OUR_NAMES = {
    "chain",
    "draw",
    "year",
    "sense",
    "share",
    "overall_share",
    "starts_late",
    "start_year",
}


class _Group(NamedTuple):
    """The arguments of an `xarray.Dataset`."""

    variables: dict[str, tuple[tuple[str, ...], np.ndarray]]
    coordinates: dict[str, Any]
    attributes: dict[str, str]


def _groups(target: Target, settings: dict[str, Any]) -> dict[str, _Group]:
    senses = target.senses
    chains, draws = senses.share_draws.shape[:2]
    axes = {"year": target.periods.years, "sense": senses.ids}
    drawn: dict[str, Any] = {
        _site_name(name): (("chain", "draw"), values[:, np.arange(draws) % values.shape[1]])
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
    fixed: dict[str, Any] = {
        "uses": (("year",), target.period_uses),
        "word_probs": (("sense", "word"), words.sense_words(target)[:, listed]),
        "sense_count_probability": (("sense_count",), senses.sense_counts),
    }
    more = {
        "word": np.array(target.vocabulary, object)[listed],
        "sense_count": np.arange(len(senses.sense_counts)) + 1,
    }
    about = {"target": target.name, "settings": json.dumps(settings)}
    steps = {"chain": np.arange(chains), "draw": np.arange(draws)}
    return {
        "posterior": _Group(drawn, steps | axes, about),
        "constant_data": _Group(fixed, axes | more, {}),
    }


def _site_name(name: str) -> str:
    """A user's name for a site may be one of ours, or hold the slash of a NumPyro scope."""
    return f"site_{name}" if name in _OUR_NAMES else name.replace("/", ".")


def for_installed_arviz(target: Target, settings: dict[str, Any]) -> Any:
    import xarray as xr

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FutureWarning)  # ArviZ 0.23 announces ArviZ 1 on import
        import arviz

    groups = _groups(target, settings)
    tree = xr.DataTree.from_dict({name: xr.Dataset(*group) for name, group in groups.items()})
    return arviz.InferenceData.from_datatree(tree) if arviz.__version__.startswith("0.") else tree


def write(path: Path, target: Target, settings: dict[str, Any]) -> None:
    """NetCDF-4 is HDF5 with dimension scales. Through xarray, writing took longer than fitting."""
    content = io.BytesIO()  # HDF5 does not survive a full disk gracefully
    with h5py.File(content, "w", track_order=True) as file:
        for name, group in _groups(target, settings).items():
            _fill(file.create_group(name, track_order=True), group)
    with replacing(path) as scratch:
        scratch.write_bytes(content.getbuffer())


def _fill(place: h5py.Group, group: _Group) -> None:
    place.attrs.update(group.attributes)
    scales = {}
    for name, values in group.coordinates.items():
        kind = h5py.string_dtype() if name == "word" else None
        scales[name] = place.create_dataset(name, data=values, dtype=kind)
        scales[name].make_scale(name)
    for name, (axes, values) in group.variables.items():
        variable = place.create_dataset(name, data=values)
        for axis, dimension in zip(axes, variable.dims, strict=True):
            dimension.attach_scale(scales[axis])
