"""Word usage graphs (DURel): `data/WORD/uses.csv`, with gold in `clusters/opt/WORD.csv`."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import polars as pl

from dwsi_ppl.corpus.columns import NAMES, Columns, SideColumns
from dwsi_ppl.corpus.formats.delimited import read_delimited
from dwsi_ppl.corpus.formats.tables import read_side_table
from dwsi_ppl.corpus.schema import GAPS
from dwsi_ppl.corpus.streams import File
from dwsi_ppl.features.normal_form import composed
from dwsi_ppl.features.spacing import spaced
from dwsi_ppl.files import replacing, safe_name

_CLUSTERS = SideColumns({}, {"id": NAMES["id"], "sense": NAMES["sense"]})
_NOISE = -1  # the cluster of a use that has none


def is_wug(file: File) -> bool:
    if not (file.path.name.startswith("uses.") and file.suffix in (".csv", ".tsv")):
        return False
    return "indexes_target_token" in file.head().partition("\n")[0]


def clusters_of(file: File) -> File | None:
    """The gold clusters that go with a word's `uses` file."""
    word = file.path.absolute().parent
    root = word.parent.parent
    for folder in ("clusters/opt", "clusters"):
        for name in (f"{folder}/{word.name}.csv", f"{folder}/{word.name}.tsv"):
            if (root / name).is_file():
                return File(root / name, name)
    return None


def read_wug(file: File, columns: Columns) -> Iterator[pl.DataFrame]:
    clusters = clusters_of(file)
    senses = dict(read_side_table(clusters, _CLUSTERS).drop("line").rows()) if clusters else {}
    for batch in read_delimited(file, columns):
        if senses and "id" in batch:
            sense = composed(pl.col("id").str.strip_chars()).replace_strict(senses, default=None)
            batch = batch.with_columns(sense=sense.replace(str(_NOISE), None))
        yield batch


def write_wug(folder: Path, targets: Iterable[pl.DataFrame], all_ids: pl.Series) -> None:
    """Write each target's uses, with their `sense` as the cluster.

    The format wants ids that no two targets share. If `all_ids` repeat, they get their target.
    """
    ids = pl.format("{}_{}", "target", "id") if all_ids.is_duplicated().any() else pl.col("id")
    for uses in targets:
        target, uses = uses["target"][0], uses.with_columns(id=ids)
        name = target if re.fullmatch("[a-z0-9_]{1,100}", target) else safe_name(target)
        _write(folder / "data" / name / "uses.csv", _usages(uses))
        if uses["sense"].count():
            clusters = uses.select(identifier="id", cluster=_numbers(uses["sense"]), sense="sense")
            _write(folder / "clusters" / "opt" / f"{name}.csv", clusters)


def _sides(use: dict[str, Any]) -> tuple[str, str]:
    """With the spaces that the text had beside the word, or else those that print would have."""
    left, right, (before, after) = use["left"], use["right"], map(use.get, GAPS)
    if before is None or after is None:
        return spaced(left, right)
    return (left + " " * before).lstrip(), (" " * after + right).rstrip()


def _usages(uses: pl.DataFrame) -> pl.DataFrame:
    sides = pl.DataFrame(list(map(_sides, uses.rows(named=True))), ["left", "right"], orient="row")
    uses, before = uses.with_columns(*sides), pl.col("left")
    unsafe = before + pl.col("word") + pl.col("right")
    context = _as_text(unsafe)
    start = before.str.len_chars() + context.str.len_chars() - unsafe.str.len_chars()
    return uses.select(
        lemma="target",
        pos=None,
        date="year",
        grouping="year",
        identifier="id",
        description=None,
        context=context,
        indexes_target_token=pl.format("{}:{}", start, start + pl.col("word").str.len_chars()),
        indexes_target_sentence=pl.format("0:{}", context.str.len_chars()),
    )


def _numbers(senses: pl.Series) -> pl.Series:
    """Clusters are whole numbers: the senses' own if they are such, and otherwise their ranks."""
    numbers = senses.cast(pl.Int64, strict=False)
    if not numbers.cast(pl.String).equals(senses.cast(pl.String)):
        numbers = senses.rank("dense").cast(pl.Int64) - 1
    return numbers.fill_null(_NOISE)


def _as_text(cell: pl.Expr) -> pl.Expr:
    # The format has no quoting, so a space is what keeps a spreadsheet from seeing a formula.
    return cell.str.replace(r"""^([=+\-@"'])""", " ${1}")


def _write(path: Path, table: pl.DataFrame) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as scratch:
        safe = table.with_columns(_as_text(pl.col(pl.String)))
        safe.write_csv(scratch, separator="\t", quote_style="never")
