"""Which target each row of a table of uses belongs to, and whether it is wanted."""

import warnings

import polars as pl

from dwsi_ppl.corpus.options import ReadOptions
from dwsi_ppl.errors import DwsiWarning, InputError
from dwsi_ppl.features.normal_form import fold, folded, normal

_STEM = 3  # letters


def with_target(uses: pl.DataFrame, forms: pl.DataFrame, options: ReadOptions) -> pl.DataFrame:
    """For a table that names no targets: give each row the target that its `word` is a form of."""
    word = normal(pl.col("word"))
    if not options.target_forms:
        if not uses["word"].count():
            raise InputError(
                f"{uses['file'][0]}: no 'target' column. "
                "Name it with --columns target=NAME, or the one target with --targets"
            )
        lower = word.str.replace_all("İ", "i").str.to_lowercase().first().over(folded(word))
        return uses.with_columns(target=word if options.case_sensitive else lower)
    form = pl.col("form")
    exact = dict(forms.select(normal(form), "target").rows())
    loose = dict(forms.remove("exact").select(folded(form), "target").rows())
    only = next(iter(options.target_forms)) if len(options.target_forms) == 1 else None
    any_case = folded(word).replace_strict(loose, default=word.str.to_lowercase())
    target = word.replace_strict(exact, default=any_case).fill_null(pl.lit(only, pl.String))
    uses = uses.with_columns(target=target)
    _warn_of_forms(uses, options)
    return uses


def selected(uses: pl.DataFrame, options: ReadOptions) -> pl.DataFrame:
    """The rows of the requested targets, or all rows if none was requested."""
    if not (wanted := list(options.target_forms)):
        return uses
    keys, others = {*fold(*wanted)}, sorted({*uses["target"].unique()} - {*wanted})
    if alike := [name for name, key in zip(others, fold(*others), strict=True) if key in keys]:
        message = f"uses of {', '.join(alike)} are left out, as --targets spells it otherwise"
        warnings.warn(message, DwsiWarning, stacklevel=2)
    return uses.filter(pl.col("target").is_in(wanted))


def _warn_of_forms(uses: pl.DataFrame, options: ReadOptions) -> None:
    """Warn of rows that are left out although their word resembles a target."""
    others = sorted({*uses["target"].drop_nulls().unique()} - {*options.target_forms})
    for target in options.target_forms:
        stem = target.lower()[: max(len(target) - 2, _STEM)]
        alike = [word for word in others if word.startswith(stem) and word != target.lower()]
        if alike and len(stem) >= _STEM:
            message = (
                f"{uses['file'][0]}: the rows of {', '.join(alike[:10])} are left out. If they are "
                f"forms of {target}, write --targets '{'|'.join([target, *alike[:3]])}'"
            )
            warnings.warn(message, DwsiWarning, stacklevel=2)
