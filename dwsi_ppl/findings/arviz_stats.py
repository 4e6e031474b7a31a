"""Statistics that ArviZ computes, whichever of its two lines is installed."""

import warnings
from types import ModuleType

import numpy as np


def import_arviz() -> ModuleType:
    """It takes seconds, so a fit never asks for it."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FutureWarning)  # ArviZ 0.23 announces ArviZ 1 on import
        import arviz
    return arviz


def k_hat(log_ratios: np.ndarray) -> float:
    """The Pareto shape of the importance ratios' tail (Yao et al. 2018)."""
    if not np.isfinite(log_ratios).all():
        return np.nan
    if np.ptp(log_ratios) < 0.1:  # all but exact: there is no tail to fit, only rounding
        return 0.0
    arviz = import_arviz()
    with np.errstate(all="ignore"), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        if arviz.__version__.startswith("0."):
            return float(arviz.psislw(log_ratios.copy())[1])
        from arviz_stats.base import array_stats

        return float(array_stats.psislw(-log_ratios)[1])  # it takes log likelihoods
