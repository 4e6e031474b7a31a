"""Keeping a word's forms from becoming its senses.

A word's own vector also shows its number or tense. If the clusters are little more than the forms,
the uses are read again in one form, so that only their contexts can part them. That is not done
for every word, since forms often do go with senses, as "arms" and "lands" do.
"""

from dataclasses import replace

import polars as pl

from dwsi_ppl.features.normal_form import folded
from dwsi_ppl.inference.init import meanings
from dwsi_ppl.inference.problem import Problem
from dwsi_ppl.settings import Settings


def form_to_read(uses: Problem, written: pl.Series, settings: Settings) -> str | None:
    """The commonest form, or None if each use may keep its own."""
    forms = pl.select(folded(pl.lit(written))).to_series()
    if forms.n_unique() == 1:
        return None
    from sklearn.metrics import adjusted_mutual_info_score  # slow to import

    clusters = meanings.cut(replace(uses, senses_wanted=None), settings, restart=0)[0]
    if adjusted_mutual_info_score(forms, clusters) < settings.rules.subject.like_forms:
        return None
    return str(written.mode().min())
