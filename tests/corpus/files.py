"""Small corpora on disk."""

import gzip

import pandas as pd

from dwsi_ppl.corpus.gather import read_uses


def save(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes((gzip.compress if ".gz" in name else bytes)(text.encode()))
    return folder


def cells(uses, names):
    return [tuple(None if pd.isna(c) else c for c in row) for row in uses[names.split()].to_numpy()]


def read(folder, files, names, targets="bank", **reading):
    return cells(read_uses(save(folder, files), targets=targets, **reading), names)
