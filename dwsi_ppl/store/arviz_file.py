"""A target's draws in the form that both ArviZ 0.23 and ArviZ 1 open."""

import io
import json
from pathlib import Path
from typing import Any, NamedTuple

import h5py
import numpy as np

from dwsi_ppl.files import replacing
from dwsi_ppl.findings import words
from dwsi_ppl.findings.arviz_stats import import_arviz
from dwsi_ppl.findings.dating import start_times
from dwsi_ppl.findings.diagnostics import overall_share_draws
from dwsi_ppl.findings.target import Target
from dwsi_ppl.settings import Settings

_TOP_WORDS = 200  # A file lists so many words of each sense.
_OUR_NAMES = {"chain", "draw", "document", "year", "sense", "component", "feature"}
_OUR_NAMES |= {"share", "overall_share", "starts_late", "start_year", "group", "group_share"}


class ArvizGroup(NamedTuple):
    """The arguments of an `xarray.Dataset`."""

    variables: dict[str, tuple[tuple[str, ...], np.ndarray]]
    coordinates: dict[str, Any]
    attributes: dict[str, str]

    @classmethod
    def of(
        cls, variables: dict[str, Any], labels: dict[str, Any], **attributes: str
    ) -> "ArvizGroup":
        """An axis without `labels` is numbered."""
        sizes = {
            axis: size
            for axes, values in variables.values()
            for axis, size in zip(axes, values.shape, strict=True)
        }
        coordinates = {axis: labels.get(axis, np.arange(size)) for axis, size in sizes.items()}
        return cls(variables, coordinates, attributes)


def labels(target: Target) -> dict[str, Any]:
    return {"year": target.periods.unit.in_years(target.periods.starts), "sense": target.senses.ids}


def site_variables(target: Target, sites: dict[str, np.ndarray]) -> dict[str, Any]:
    """Draws of sites, by `sense` where each of the model's components is a reported sense.

    Where senses were merged or dropped, no site has a value for each. Its axis is then `component`.
    """
    of_component = _senses_of_components(target)
    one_each = sorted(of_component) == target.senses.ids
    names = {"period": "year", "sense": "sense" if one_each else "component", "feature": "feature"}
    names["document"] = "document"
    variables = {}
    for site, draws in sites.items():
        name, axes = _site_name(site), ["chain", "draw"]
        for kind in target.senses.model.site_axes[site]:
            if kind == "sense" and one_each:
                draws = draws.take(np.argsort(of_component), len(axes))
            axis = names.get(kind or "")
            axes.append(axis if axis and axis not in axes else f"{name}_axis{len(axes) - 2}")
        variables[name] = tuple(axes), draws
    return variables


def _senses_of_components(target: Target) -> np.ndarray:
    """The id of the sense that each component is part of, or 0 if it died or was dropped."""
    return (target.senses.model.membership @ target.senses.ids).astype(int)


def _site_name(name: str) -> str:
    """A user's name for a site may be one of ours, or hold the slash of a NumPyro scope."""
    return f"site_{name}" if name in _OUR_NAMES else name.replace("/", ".")


def groups(target: Target, settings: Settings) -> dict[str, ArvizGroup]:
    senses, drawn = target.senses, site_variables(target, target.senses.model.sites)
    drawn["share"] = ("chain", "draw", "year", "sense"), senses.share_draws
    drawn["overall_share"] = ("chain", "draw", "sense"), overall_share_draws(target)
    if senses.start_draws is not None:
        # A sense that was there from the first gets the first year, since ArviZ skips no NaN.
        late = np.isfinite(starts := start_times(target))
        years = target.periods.unit.in_years(np.where(late, starts, target.times.min()))
        drawn["starts_late"] = ("chain", "draw", "sense"), late.astype(np.int8)
        drawn["start_year"] = ("chain", "draw", "sense"), years
    named = labels(target)
    if senses.group_draws is not None:
        named["group"] = np.array(target.printings.names, object)
        drawn |= {
            _site_name(n): (("chain", "draw"), site) for n, site in senses.group_sites.items()
        }
        axes = "chain", "draw", "year", "group", "sense"
        drawn["group_share"] = axes, senses.group_draws.astype(np.float32)

    listed = np.unique(words.distinctive(target, _TOP_WORDS))
    fixed = {
        "uses": (("year",), target.period_uses),
        "word_probs": (("sense", "word"), words.sense_words(target)[:, listed]),
        "sense_count_probability": (("sense_count",), senses.count_probabilities),
        "sense_of_component": (("component",), _senses_of_components(target)),
    }
    more = {
        "word": np.array(target.vocabulary, object)[listed],
        "sense_count": np.arange(len(senses.count_probabilities)) + 1,
    }
    about = {"target": target.name, "settings": json.dumps(settings.choices)}
    return {
        "posterior": ArvizGroup.of(drawn, named, **about),
        "constant_data": ArvizGroup.of(fixed, labels(target) | more),
    }


def for_installed_arviz(groups: dict[str, ArvizGroup]) -> Any:
    import xarray as xr

    arviz = import_arviz()
    tree = xr.DataTree.from_dict({name: xr.Dataset(*group) for name, group in groups.items()})
    return arviz.InferenceData.from_datatree(tree) if arviz.__version__.startswith("0.") else tree


def write(path: Path, target: Target, settings: Settings) -> None:
    """NetCDF-4 is HDF5 with dimension scales. Through xarray, writing took longer than fitting."""
    content = io.BytesIO()  # HDF5 does not survive a full disk gracefully
    with h5py.File(content, "w", track_order=True) as file:
        for name, group in groups(target, settings).items():
            _fill(file.create_group(name, track_order=True), group)
    with replacing(path) as scratch:
        scratch.write_bytes(content.getbuffer())


def is_whole(path: Path) -> bool:
    """HDF5 knows its own length, and so will not open a cut file."""
    try:
        with h5py.File(path, "r", locking=False) as file:
            return "posterior" in file
    except OSError:
        return False


def _fill(place: h5py.Group, group: ArvizGroup) -> None:
    place.attrs.update(group.attributes)
    scales = {}
    for name, values in group.coordinates.items():
        kind = h5py.string_dtype() if name in ("word", "group") else None
        scales[name] = place.create_dataset(name, data=values, dtype=kind)
        scales[name].make_scale(name)
    for name, (axes, values) in group.variables.items():
        variable = place.create_dataset(name, data=values)
        for axis, dimension in zip(axes, variable.dims, strict=True):
            dimension.attach_scale(scales[axis])
