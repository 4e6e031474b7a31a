"""Edited copies of the model files."""

from pathlib import Path

import dwsi_ppl

IMPORTS = """
import jax.numpy as jnp
from numpyro import factor, handlers, param
from numpyro.distributions import Gamma, Kumaraswamy, LogNormal
from dwsi_ppl.models import LogisticNormal, Options
"""
FIRST_LINE = "def model(data: Data) -> None:\n"
USES_PLATE = '    with plate("uses", len(data.words)):'


def edited(folder, name, old, new, extra="", imports=IMPORTS):
    source = (Path(dwsi_ppl.__file__).parent / "models" / f"{name}.py").read_text()
    assert old in source
    path = folder / f"my_{name}.py"
    path.write_text(source.replace(old, new) + imports + extra)
    return path
