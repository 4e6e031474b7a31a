"""A small table whose senses are known, and awkward variants of its run."""

from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl

from dwsi_ppl.features.periods import Periods
from dwsi_ppl.store.targets import MemoryStore

MARKUP = """</script><script>alert(1)</script> $x_$ &amp; "%{y}" #'"""
WORDS = {
    "prison": ["guard", "inmate", "bars", "warden", "locked", "jail", "convict", "dungeon"],
    "phone": ["signal", "tower", "battery", "call", "mobile", "ring", "network", "roaming"],
}


def uses():
    """`cell` gains its phone sense in 1960, has no uses in the 1930s, and three in the 1940s."""
    rng, rows = np.random.default_rng(0), []

    def add(target, sense, years, *, label=None, aside=""):
        for year in years:
            left, right = (" ".join(rng.choice(WORDS[sense], 4)) for _ in range(2))
            document = f"{aside}letter {len(rows)}"
            rows.append((target, year, label or sense, aside + left, target, right, document))

    add("stone", "prison", [*range(1900, 2000)])
    add("cell", "prison", 2 * [*range(1900, 1930), *range(1950, 2000)] + [1941, 1944, 1947])
    add("cell", "phone", 3 * [*range(1960, 2000)])
    add(MARKUP, "prison", [*range(-400, -300)], label=MARKUP, aside=f"{MARKUP} ")
    add(MARKUP, "phone", [*range(-400, -300, 2)], aside=f"{MARKUP} ")
    add("Éclair", "phone", [1950])
    columns = ["target", "year", "sense", "left", "word", "right", "document"]
    return pd.DataFrame(rows, columns=columns)


def with_targets(run, *targets):
    """The run, holding these targets and no others."""
    order = np.repeat(range(len(targets)), [len(target.uses) for target in targets])
    corpus = run.corpus | {"order": pl.DataFrame({"target": order})}
    stems = {target.name: target.name for target in targets}
    store = MemoryStore()
    for target in targets:
        store.write(target.name, target)
    return replace(
        run, stems=stems, read=store.read, corpus=corpus, judgements={}, known_findings={}
    )


def failed(target):
    return replace(target, name="broken", status="failed", message="out of memory", fitted=None)


def undated(target):
    old = target.senses
    weights = target.period_uses[None] / len(target.uses)
    senses = replace(
        old, shares=weights @ old.shares, share_draws=weights @ old.share_draws, start_draws=None
    )
    uses = target.uses.with_columns(year=pl.lit(None, pl.Int32))
    return replace(target, uses=uses, periods=Periods(None, 1, 1), fitted=senses)


def crowded(target):
    """With 16 random senses in 200 periods."""
    rng, old = np.random.default_rng(0), target.senses
    probabilities = rng.dirichlet(np.full(16, 0.01), len(target.uses))
    share_draws = rng.dirichlet(np.ones(16), (2, 20, 200))
    senses = replace(
        old,
        ids=[*range(1, 17)],
        names=[None] * 16,
        probabilities=probabilities,
        draws=probabilities[None, None],
        model=replace(old.model, membership=np.eye(16)),
        shares=share_draws.mean((0, 1)),
        share_draws=share_draws,
        start_draws=np.full((2, 20, 16), np.nan),
        end_draws=None,
        word_probs=rng.dirichlet(np.ones(len(target.vocabulary)), (1, 16)),
    )
    uses = target.uses.with_columns(year=1800 + pl.int_range(pl.len(), dtype=pl.Int32) % 200)
    return replace(target, name="crowd", uses=uses, periods=Periods(1800, 1, 200), fitted=senses)
