"""A user's other columns. They travel with the uses, under names that start with `CARRIED`."""

import polars as pl

from dwsi_ppl.corpus.account import Account
from dwsi_ppl.corpus.columns import CARRIED, plain
from dwsi_ppl.errors import InputError
from dwsi_ppl.features.normal_form import fold, on_one_line

LONGEST = 1000  # characters in a document's cell, which each of its uses repeats
_OURS = ("source", "document", "word", "file")  # which may also serve as groups
_GENRES = "genre texttype register source newspaper journal venue publication subcorpus corpus"


def names(table: pl.DataFrame) -> list[str]:
    return [name for name in table.columns if name.startswith(CARRIED)]


def clipped(documents: pl.DataFrame) -> list[pl.Expr]:
    """The carried columns, with long cells cut short."""
    return [
        pl.when(cell.str.len_chars() > LONGEST).then(cell.str.head(LONGEST) + "…").otherwise(cell)
        for cell in map(pl.col, names(documents))
    ]


class GroupNames:
    """Names that differ only in case are one group, spelt as it was first met."""

    def __init__(self, account: Account) -> None:
        self._account, self._first = account, dict[str, str]()

    def of(self, uses: pl.DataFrame, wanted: str) -> pl.Series:
        written = uses.select(on_one_line(_group(uses, wanted))).to_series()
        given = written.drop_nulls().unique(maintain_order=True).to_list()
        shown = list(map(self._first.setdefault, fold(*given), given))
        for name, first in zip(given, shown, strict=True):
            if name != first:
                self._account.remarks.append(f"The group '{name}' is taken for '{first}'.")
        return written.replace(given, shown)


def genres(table: pl.DataFrame) -> pl.Series:
    """Each row's kind of text: by a column that seems to name it, or else by its source or file."""
    named = (column(table, name) for name in _GENRES.split())
    found = next((cells for cells in named if cells is not None), None)
    if found is None:
        found = table["file" if "file" in table else "source"]
    return found.fill_null("").str.strip_chars()


def _group(uses: pl.DataFrame, wanted: str) -> pl.Expr:
    """The column that `--group` names."""
    known = {name: name for name in _OURS} | {plain(name): name for name in names(uses)}
    if (name := known.get(plain(wanted))) is None:
        choices = [name.removeprefix(CARRIED) for name in names(uses)][:20] + list(_OURS[:3])
        raise InputError(
            f"{uses['file'][0]}: no column {wanted!r} for --group. "
            f"It can be one of {', '.join(map(repr, choices))}, or a column of --metadata"
        )
    return pl.col(name)


def column(uses: pl.DataFrame, wanted: str) -> pl.Series | None:
    """The carried column of this name, whatever its case and punctuation."""
    return next((uses[name] for name in names(uses) if plain(name) == plain(wanted)), None)


def as_named(uses: pl.DataFrame) -> pl.DataFrame:
    """Give the carried columns the user's names back. A name that is taken gets an underscore."""
    for name in names(uses):
        shown = name.removeprefix(CARRIED)
        while shown in uses.columns:
            shown += "_"
        uses = uses.rename({name: shown})
    return uses
