"""Reading the neighbours of words that may be other spellings of the targets."""

from collections.abc import Callable
from dataclasses import replace

import polars as pl

from dwsi_ppl.corpus.gather import Corpus
from dwsi_ppl.findings import artefacts
from dwsi_ppl.findings.losses import mirrored
from dwsi_ppl.store.run import Run


def with_near_words(run: Run, find_uses: Callable[[list[str]], Corpus]) -> Run:
    """Those that went as a target came, and those that came as it went."""
    if "word_counts" not in run.corpus:
        return run
    words, backwards = set(), run.language.mirrored()
    for target in run.fitted_targets():
        words |= {*artefacts.possible_spellings(target, run.language)}
        words |= {*artefacts.possible_spellings(mirrored(target), backwards)}
    if not words:
        return run
    with find_uses(sorted(words)) as corpus:
        tables = [
            artefacts.neighbours(corpus.uses(word)).with_columns(word=pl.lit(word))
            for word in sorted(words)
        ]
    return replace(run, corpus=run.corpus | {"near_words": pl.concat(tables)})
