"""The flags that say how to read input, shared by every command that reads it."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

Inputs = Annotated[
    list[Path],
    typer.Argument(metavar="INPUT", help="Files or folders of uses or of documents."),
]


def _flag(name: str, kind: Any, default: Any, *spellings: str, **about: Any) -> inspect.Parameter:
    annotation = Annotated[kind, typer.Option(*spellings, **about)]
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation
    )


_FLAGS = [
    _flag(
        "targets",
        str | None,
        None,
        metavar="WORDS",
        help="Targets, parted by commas, or a file with one a line. 'bank|banks' adds a form.",
    ),
    _flag(
        "forms",
        str | None,
        None,
        metavar="exact|all",
        help="With all, the inflected forms of a word count too.  [default: exact]",
    ),
    _flag(
        "format",
        str | None,
        None,
        metavar="NAME",
        help="The files' format, if the guess is wrong: csv, tsv, json, jsonl, parquet, xlsx, "
        "text, docx, pdf, html, epub, rtf, alto, ris, bibtex, wos, lines, scan, wug, arff, "
        "conllu, vertical, tei, parlamint or pubmed.",
    ),
    _flag(
        "columns",
        str | None,
        None,
        metavar="PAIRS",
        help="Your names for our columns, such as text=body,year=written.",
    ),
    _flag(
        "dates",
        str | None,
        None,
        metavar="HOW",
        help="none; years, if small numbers are years; or periods in order, such as old,new.",
    ),
    _flag("encoding", str | None, None, metavar="NAME", help="Of files that are not Unicode."),
    _flag("metadata", Path | None, None, help="A table of file and year that dates text files."),
    _flag(
        "mesh",
        Path | None,
        None,
        help="A table of target, sense and MeSH descriptor that labels uses in PubMed XML.",
    ),
    _flag(
        "case_sensitive",
        bool | None,
        None,
        "--case-sensitive/--ignore-case",
        help="By default case counts only in targets such as AIDS or mRNA.",
    ),
    _flag(
        "stop_words",
        str | None,
        None,
        metavar="LIST",
        help="A language code, a file of words, or none.  [default: the text's language]",
    ),
    _flag("tokenised", bool, False, "--tokenised", help="Only spaces part the text's words."),
    _flag(
        "skip_bad_rows",
        bool,
        False,
        "--skip-bad-rows",
        help="Leave out rows that cannot be read, and list them in a file.",
    ),
]
Command = Callable[..., None]


def reading_flags(*without: str) -> Callable[[Command], Command]:
    """Add the flags to a command, whose `reading` argument gets those that the user gave.

    They are keywords of `ReadOptions`. `without` names any that the command has no use for.
    """
    flags = [flag for flag in _FLAGS if flag.name not in without]

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def with_flags(**arguments: Any) -> None:
            values = [(flag, arguments.pop(flag.name)) for flag in flags]
            reading = {flag.name: value for flag, value in values if value != flag.default}
            command(**arguments, reading=reading)

        declared = [
            p for p in inspect.signature(command).parameters.values() if p.name != "reading"
        ]
        with_flags.__signature__ = inspect.Signature([*declared, *flags])  # type: ignore[attr-defined]
        with_flags.__annotations__ = {p.name: p.annotation for p in [*declared, *flags]}
        return with_flags

    return decorate
