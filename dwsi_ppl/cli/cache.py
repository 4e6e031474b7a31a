"""`dwsi cache`."""

from typing import Annotated

from typer import Option

from dwsi_ppl.cache import KINDS, cache_folder, files, prune
from dwsi_ppl.errors import printable


def cache(clear: Annotated[bool, Option("--clear", help="Empty them first.")] = False) -> None:
    """Show the caches of compiled programs and encoded texts. No run depends on them."""
    for name, kind in KINDS.items():
        if (folder := cache_folder(name)) is None:
            print(f"{name}: not kept, since its folder cannot be written. Set DWSI_CACHE.")
            continue
        if clear:
            prune(folder, 0)
        size, most = sum(files(folder).values()) / 1e6, kind.most_bytes / 1e6
        print(printable(f"{name}: {size:,.0f} of {most:,.0f} MB, in {folder}"))
