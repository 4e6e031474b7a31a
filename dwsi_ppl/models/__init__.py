"""The models, one NumPyro story per file, and the parts from which to write another."""

from dwsi_ppl.models.contract import Options
from dwsi_ppl.models.data import Data, Sketch
from dwsi_ppl.models.distributions import (
    LogisticNormal,
    MaskedDirichlet,
    RandomWalk,
    softmax,
    stick_breaking,
)
from dwsi_ppl.models.groups import Grouped, pooled_groups, tilted
from dwsi_ppl.models.likelihoods import EncoderView, MixedSenses, OneSense

__all__ = [
    "Data",
    "EncoderView",
    "Grouped",
    "LogisticNormal",
    "MaskedDirichlet",
    "MixedSenses",
    "OneSense",
    "Options",
    "RandomWalk",
    "Sketch",
    "pooled_groups",
    "softmax",
    "stick_breaking",
    "tilted",
]
