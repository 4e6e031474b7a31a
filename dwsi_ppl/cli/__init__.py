"""The `dwsi` command. Commands import the library when they run, so that `--help` is quick."""

import io
import logging
import sys
import warnings
from typing import Any

import typer

from dwsi_ppl.cli import acronyms, cache, discover, evaluate, extract, fit, judge, runs
from dwsi_ppl.errors import InputError, log, printable

app = typer.Typer(
    help="Find the senses of words in dated text, and when each appeared.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    discover.discover,
    fit.fit,
    runs.report,
    runs.uses,
    runs.entry,
    runs.predict,
    runs.diagnose,
    runs.changes,
    runs.audit,
    evaluate.evaluate,
    judge.rename,
    judge.define,
    judge.describe,
    judge.merge,
    judge.move,
    judge.split,
    judge.drop,
    judge.seed,
    judge.undo,
    runs.export,
    extract.extract,
    cache.cache,
):
    app.command()(command)
app.add_typer(acronyms.app, name="acronyms")


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    print(printable(f"warning: {message}"), file=sys.stderr)


class _ShowLog(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print(printable(record.getMessage()), file=sys.stderr)


def main(arguments: list[str] | None = None) -> None:
    """Run a command. Exits 0 when done, 1 if some targets failed, and 2 on bad input."""
    if arguments is None and isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    log.setLevel(logging.INFO)
    log.addHandler(handler := _ShowLog())
    try:
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            app(
                fit.with_default_names(sys.argv[1:] if arguments is None else arguments),
                prog_name="dwsi",
            )
    except (InputError, OSError) as error:
        print(printable(f"error: {error}"), file=sys.stderr)
        sys.exit(2)
    finally:
        log.removeHandler(handler)
