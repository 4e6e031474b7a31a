"""`dwsi extract`: the uses in any input, as one table."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from dwsi_ppl.cli.reading import Inputs, reading_flags
from dwsi_ppl.errors import InputError

if TYPE_CHECKING:
    import polars as pl


@reading_flags("stop_words")
def extract(
    inputs: Inputs,
    out: Annotated[Path, typer.Option(help="A .tsv or .parquet file, or a new folder for wug.")],
    reading: dict[str, Any],
    to: Annotated[
        Literal["table", "wug"], typer.Option(help="A table of uses, or word usage graph folders.")
    ] = "table",
) -> None:
    """Find the uses of targets in any input, and write them as one table."""
    from dwsi_ppl.corpus.formats.wug import write_wug
    from dwsi_ppl.corpus.gather import gather
    from dwsi_ppl.corpus.options import ReadOptions
    from dwsi_ppl.files import write_table

    sources = [*inputs, *(Path(reading.get(n, "")) for n in ("targets", "metadata", "mesh"))]
    check_destination(out, to, sources)
    with gather(inputs, ReadOptions(**reading)) as corpus:
        print(*corpus.account, sep="\n", file=sys.stderr)
        corpus.warn_of_missing_targets()
        found = [target for target, size in corpus.sizes.items() if size]
        out.parent.mkdir(parents=True, exist_ok=True)
        if to == "wug":
            for target in found:
                write_wug(out, corpus.uses(target))
        else:
            write_table(out, corpus.shown())
    print(f"Wrote {out}. Targets: {len(found):,}. Uses: {sum(corpus.sizes.values()):,}.")
    write_bad_rows(out, corpus.bad_rows)


def write_bad_rows(out: Path, rows: "pl.DataFrame") -> None:
    from dwsi_ppl.files import write_table

    listing = out.with_name(f"{out.stem}.bad_rows.tsv")
    if len(rows):
        write_table(listing, [rows])
        print(f"Bad rows left out: {len(rows):,}, listed in {listing}.")
    else:
        listing.unlink(missing_ok=True)  # an earlier run's


def check_destination(out: Path, to: str, sources: list[Path]) -> None:
    from dwsi_ppl.files import is_vacant

    kinds = (".tsv", ".xlsx", ".parquet") if to == "sheet" else (".tsv", ".parquet")
    if to == "wug":
        if not (out.name and is_vacant(out)):
            raise InputError(f"{out} is in use. Give --out a new or empty folder")
    elif out.suffix not in kinds or out.is_dir():
        raise InputError(f"--out takes a {' or '.join(kinds)} file, not {out}")
    elif out.resolve() in [source.resolve() for source in sources]:
        raise InputError(f"{out} is an input, and would be lost. Give --out another name")
