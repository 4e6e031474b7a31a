"""`dwsi extract`: the uses in any input, as one table."""

import sys
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from dwsi_ppl.cli import outputs
from dwsi_ppl.cli.reading import Inputs, reading_flags
from dwsi_ppl.errors import InputError


@reading_flags("stop_words")
def extract(
    inputs: Inputs,
    out: Annotated[Path, typer.Option(help="A .tsv or .parquet file, or a new folder for wug.")],
    reading: dict[str, Any],
    to: Annotated[
        Literal["table", "wug"], typer.Option(help="A table of uses, or word usage graph folders.")
    ] = "table",
    language: Annotated[
        str | None, typer.Option(metavar="CODE", help="For --forms all.  [default: detected]")
    ] = None,
) -> None:
    """Find the uses of targets in any input, and write them as one table."""
    import polars as pl

    from dwsi_ppl.corpus.formats.wug import write_wug
    from dwsi_ppl.corpus.gather import gather
    from dwsi_ppl.corpus.options import ReadOptions
    from dwsi_ppl.files import is_vacant

    sources = [*inputs, *(Path(reading.get(n, "")) for n in ("targets", "metadata", "mesh"))]
    if to == "table":
        outputs.check([out], sources, outputs.TABLE)
    elif not (out.name and is_vacant(out)):
        raise InputError(f"{out} is in use. Give --out a new or empty folder")
    options = ReadOptions(language=language, keeps_gaps=to == "wug", **reading)
    with gather(inputs, options) as corpus:
        print(*corpus.account, sep="\n", file=sys.stderr)
        corpus.warn_of_missing_targets()
        found = [target for target, size in corpus.sizes.items() if size]
        if to == "wug":
            ids = pl.concat(uses["id"] for uses in corpus.batches("id"))
            write_wug(out, map(corpus.uses, found), ids)
        else:
            outputs.write_table(out, corpus.shown())
    print(f"Wrote {out}. Targets: {len(found):,}. Uses: {sum(corpus.sizes.values()):,}.")
    outputs.write_bad_rows(out, corpus.bad_rows)
