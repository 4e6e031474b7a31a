"""Simulated uses with known senses."""

import numpy as np
import pandas as pd


def planted(shares, uses=600, *, target="word", purity=0.7, years=None, seed=0, drift=0.0):
    """Uses whose senses follow `shares`: one row for all time, or a row for each of `years`.

    A word is its sense's with probability `purity`. With probability `drift` it is instead a word
    of its time, the same for every sense and target.
    """
    rng = np.random.default_rng(seed)
    shares = np.atleast_2d(shares)
    years = np.arange(2000, 2000 + max(len(shares), 10)) if years is None else np.array(years)
    period = np.arange(uses) % len(years)
    cumulative = shares[period % len(shares)].cumsum(1)[:, :-1]
    sense = (rng.random((uses, 1)) > cumulative).sum(1)
    zipf = 1 / np.arange(1, 41)
    ranks = rng.choice(40, (uses, 10), p=zipf / zipf.sum()).astype(str)
    stems = np.where(
        rng.random((uses, 10)) < purity,
        np.char.add(f"{_stem(target)}s", sense.astype(str))[:, None],
        "any",
    )
    era = np.char.add("era", (2 * period // len(years)).astype(str))[:, None]
    stems = np.where(rng.random((uses, 10)) < drift, era, stems)
    words = np.char.add(np.char.add(stems, "w"), ranks)
    return pd.DataFrame(
        {
            "id": [f"{target}-{number}" for number in range(uses)],
            "target": target,
            "year": years[period],
            "sense": [f"gold{number}" for number in sense],
            "left": [" ".join(row) for row in words[:, :5]],
            "word": target,
            "right": [" ".join(row) for row in words[:, 5:]],
        }
    )


def _stem(target):
    return "".join(filter(str.isalnum, target)).lower()


def rising(periods=20, start=10, share=0.5):
    """Two senses, the second of which begins abruptly."""
    late = share * (np.arange(periods) >= start)
    return np.stack([1 - late, late], axis=1)


def gold_of_senses(fit, uses):
    """Each induced sense's commonest gold sense."""
    joined = fit.assignments.merge(uses[["id", "sense"]], on="id", suffixes=("", "_gold"))
    return joined.groupby("sense")["sense_gold"].agg(lambda gold: gold.mode()[0]).to_dict()


def in_groups(shares, uses=400, *, seed=0, **options):
    """The uses of each group that `shares` names, with a column `party`."""
    parts = [
        planted(row, uses, seed=100 * seed + number, **options).assign(party=name)
        for number, (name, row) in enumerate(shares.items())
    ]
    return pd.concat(parts, ignore_index=True).drop(columns="id")
