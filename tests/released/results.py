"""What a user can read from a `Fit`, as plain data. Only the public API is used here.

write_fixtures.py records these results from the release, and the tests compare today's with them.
"""

import json
import warnings

import numpy as np

import dwsi_ppl

# A digest or a file's name may change with the format, and advice may be reworded.
_UNPINNED = ("model_fingerprint", "groups_fingerprint", "posterior", "advice", "note")
_DATA = ("words", "present", "period", "distance", "frequency", "vectors", "encodings", "labels")


def columns(frame):
    """A frame as a dict of lists. Dates become text, and missing values None."""
    frame = frame.drop(columns=list(_UNPINNED), errors="ignore")
    cells = frame.astype(object).where(frame.notna(), None)
    return {str(name): [_plain(cell) for cell in column] for name, column in cells.items()}


def _plain(cell):
    if hasattr(cell, "isoformat"):
        return cell.isoformat()[:10]
    return cell.item() if isinstance(cell, np.generic) else cell


def fitted_targets(fit):
    return fit.targets.query("status == 'ok'")["target"].tolist()


def tables(fit):
    names = ["assignments", "prevalence", "senses", "targets"]
    if fit.settings.get("group"):
        names += ["groups", "group_prevalence"]
    return {name: columns(getattr(fit, name)) for name in names}


def contents(fit):
    """All that is read from the stored run without running its model."""
    settings = {name: value for name, value in fit.settings.items() if name not in _UNPINNED}
    settings["keep_reprints"] = settings.get("keep_reprints") or None  # The release had no False.
    return {
        **tables(fit),
        "settings": json.loads(json.dumps(settings)),
        "uses": columns(fit.uses()),
        "changes": columns(fit.changes()),
        "original": tables(fit.original()),
        "by_target": {target: _of_target(fit, target) for target in fitted_targets(fit)},
    }


def _of_target(fit, target):
    data, draws = fit.data(target), fit.to_arviz(target)
    return {
        "probabilities": columns(fit.probabilities(target).reset_index()),
        "words": columns(fit.words(target)),
        "words_by_period": columns(fit.words(target, top=3, by_period=True)),
        "data": {name: _listed(getattr(data, name)) for name in _DATA},
        "draws": {name: _summary(values) for name, values in draws.posterior.data_vars.items()},
        "constants": {
            name: _listed(values) for name, values in draws.constant_data.variables.items()
        },
    }


def _listed(array):
    return None if array is None else np.asarray(array).tolist()


def _summary(draws):
    values = np.asarray(draws, float)
    return {
        "axes": list(draws.dims),
        "shape": list(values.shape),
        "chain_means": values.mean(1).tolist(),
        "last_draw": values[0, -1].tolist(),
    }


def diagnostics(fit):
    """k-hat is left out, since it is drawn anew each time."""
    return columns(fit.diagnose().drop(columns="k_hat"))


def corrections(fit):
    """The tables after the corrections that need no refit, made to the first target."""
    target = fitted_targets(fit)[0]
    ids = fit.senses.loc[fit.senses["target"] == target, "sense"].tolist()
    return {
        "rename": tables(fit.rename(target, ids[0], "=a new name")),
        "merge": tables(fit.merge(target, [ids[0], ids[-1]])),
        "drop": tables(fit.drop(target, ids[0])),
    }


def on_new_uses(method, folder):
    """The results of a `predict` or `score` method for a fixture's held-out uses."""
    model = {"model": folder / "my_model.py"} if (folder / "my_model.py").exists() else {}
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*stranger", dwsi_ppl.DwsiWarning)
        return {
            name: columns(method(folder / f"{name}.tsv", **model)) for name in ("new", "undated")
        }
