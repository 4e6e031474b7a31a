"""What the experiments' command lines share."""

import argparse
import math
import sys
import warnings
from collections.abc import Callable
from typing import Any

from dwsi_ppl.errors import InputError


def parser_for(description: str | None) -> argparse.ArgumentParser:
    return argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )


def add_lm_flags(parser: argparse.ArgumentParser) -> None:
    """They set `lm`, as `dwsi_ppl.fit` takes it."""
    parser.add_argument("--lm", nargs="?", const=True, metavar="NAME")
    parser.add_argument("--no-lm", dest="lm", action="store_const", const=False)


def at_least(least: float, kind: type = int) -> Callable[[str], Any]:
    """An argparse type for a bounded number."""

    def number(text: str) -> Any:
        if not least <= (value := kind(text)) < math.inf:
            raise argparse.ArgumentTypeError(f"must be {least} or more, not {text}")
        return value

    return number


def run_command(main: Callable[[], None]) -> None:
    """Show warnings as single lines, and exit 2 with the cause of bad input."""
    try:
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            main()
    except (InputError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    print(f"warning: {message}", file=sys.stderr)
