"""Reading any input into uses, target by target."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Self

import pandas as pd
import polars as pl

from dwsi_ppl.corpus import carried
from dwsi_ppl.corpus.account import Account
from dwsi_ppl.corpus.bad_rows import describe, refusal
from dwsi_ppl.corpus.columns import Columns
from dwsi_ppl.corpus.dates.span import TimeSpan
from dwsi_ppl.corpus.formats.mesh import with_mesh_targets
from dwsi_ppl.corpus.formats.registry import read_files
from dwsi_ppl.corpus.formats.typed import read_frame
from dwsi_ppl.corpus.inputs import list_files, side_files
from dwsi_ppl.corpus.intake import Intake
from dwsi_ppl.corpus.options import FilePath, ReadOptions
from dwsi_ppl.corpus.schema import FRAME
from dwsi_ppl.corpus.streams import File
from dwsi_ppl.corpus.targets import TargetList
from dwsi_ppl.corpus.text_sample import TextSample
from dwsi_ppl.corpus.use_store import UseStore
from dwsi_ppl.errors import DwsiWarning, InputError, printable
from dwsi_ppl.files import digest
from dwsi_ppl.threads import ahead

Inputs = FilePath | Sequence[FilePath] | pd.DataFrame
_ENOUGH_BAD_ROWS = 1000  # Reading stops there, unless bad rows are to be skipped.


@dataclass(frozen=True)
class Corpus:
    """The uses of an input. Leaving the `with` block removes any temporary files."""

    sizes: dict[str, int]  # uses by target as first seen, then 0 for each target without hits
    word_counts: pl.DataFrame | None  # time, word, count; None without whole documents
    corpus_size: pl.DataFrame | None  # time, words
    genre_sizes: pl.DataFrame | None  # genre, time, tokens
    language: str | None  # if it was given, or was needed to find the targets' forms
    bad_rows: pl.DataFrame  # file, line, cause, text
    digests: dict[str, str]  # SHA-256 by input file
    span: TimeSpan
    account: list[str]  # lines that say what was read
    _schema: pl.Schema
    _store: UseStore
    _dropped: pl.Series  # rows that proved bad after they were stored

    def uses(self, target: str) -> pl.DataFrame:
        """One target's uses in input order, with `USES`' columns first. Threads may call it."""
        return self._with_all_columns(*map(self._without_bad_rows, self._store.of_target(target)))

    def batches(self, *columns: str) -> Iterator[pl.DataFrame]:
        """All uses in input order, a stretch at a time. Naming `columns` spares reading others."""
        parts = map(self._without_bad_rows, self._store.in_order(*columns))
        return parts if columns else map(self._with_all_columns, parts)

    def shown(self) -> Iterator[pl.DataFrame]:
        """The `batches` with the columns and names that a user sees."""
        return (carried.as_named(uses.drop("row")) for uses in self.batches())

    def _with_all_columns(self, *parts: pl.DataFrame) -> pl.DataFrame:
        return pl.concat([self._schema.to_frame(), *parts], how="diagonal")

    def _without_bad_rows(self, uses: pl.DataFrame) -> pl.DataFrame:
        if len(self._dropped):
            uses = uses.remove(pl.col("row").is_in(self._dropped.implode()))
        return uses.drop("file", "line", strict=False)

    def warn_of_missing_targets(self) -> None:
        if missing := [target for target, size in self.sizes.items() if not size]:
            warnings.warn(f"no uses of {', '.join(missing)}", DwsiWarning, stacklevel=3)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._store.close()


def gather(inputs: Inputs, options: ReadOptions, sample: TextSample | None = None) -> Corpus:
    """Read all input once, in batches, so that memory follows the largest target.

    Whole documents are also offered to the `sample`.
    """
    options = with_mesh_targets(options)
    intake, store = Intake(options, sample), UseStore()
    files, batches = open_inputs(inputs, options, intake.account)
    try:
        _fill(store, batches, intake)
        return _checked_corpus(store, files, intake)
    except BaseException:
        store.close()
        raise


def open_inputs(
    inputs: Inputs, options: ReadOptions, account: Account
) -> tuple[list[File], Iterator[pl.DataFrame]]:
    """The files, and their batches, which are read only when they are asked for."""
    columns = Columns(options.mapping, account=account, searching=bool(options.target_forms))
    if isinstance(inputs, pd.DataFrame):
        return [], read_frame(inputs, columns)
    files = list_files(inputs, options)
    return files, read_files(files, options, columns)


def _fill(store: UseStore, batches: Iterator[pl.DataFrame], intake: Intake) -> None:
    """Parsing, finding the uses and storing them each have a thread."""
    with ThreadPoolExecutor(1) as reading, ThreadPoolExecutor(1) as taking:
        for uses in ahead(_uses_in(ahead(batches, reading), intake), taking):
            store.add(uses)
    store.seal()


def _checked_corpus(store: UseStore, files: list[File], intake: Intake) -> Corpus:
    options = intake.options
    faults, dropped = intake.audit.faults(store.in_order())
    bad = pl.concat([*intake.bad, faults]).sort("file", "line")
    check_bad_rows(bad, options)

    intake.sizes.subtract(dropped["target"])
    strays = intake.audit.stray_years()
    word_counts, corpus_size = intake.word_counts.tables(options.tokeniser, options.unit, strays)
    forms = list(map(printable, intake.forms.lines(intake.sizes, word_counts)))
    if not intake.sizes.total():
        names = ", ".join(file.name for file in files[:3]) + (", ..." if files[3:] else "")
        wanted = f" of {', '.join(list(options.target_forms)[:20])}" if options.target_forms else ""
        reason = f". Bad rows:{describe(bad)}" if len(bad) else ""
        reason += "".join(f"\n  {line}" for line in dict.fromkeys(intake.account.remarks + forms))
        raise InputError(f"{names or FRAME}: no uses{wanted}{reason}")
    sizes = {target: intake.sizes[target] for target in [*intake.sizes, *options.target_forms]}
    return Corpus(
        sizes=sizes,
        word_counts=word_counts,
        corpus_size=corpus_size,
        genre_sizes=intake.word_counts.genre_sizes,
        language=intake.forms.language,
        bad_rows=bad,
        digests={file.name: digest(file.path) for file in [*files, *side_files(files, options)]},
        span=intake.span,
        account=intake.account.lines(intake.span.described, sizes.values()) + forms,
        _schema=intake.schema,
        _store=store,
        _dropped=dropped["row"],
    )


def _uses_in(batches: Iterator[pl.DataFrame], intake: Intake) -> Iterator[pl.DataFrame]:
    for batch in batches:
        if (uses := intake.take(batch)) is not None:
            yield uses
        if not intake.options.skip_bad_rows and sum(map(len, intake.bad)) > _ENOUGH_BAD_ROWS:
            raise refusal(pl.concat(intake.bad), "at least ")


def check_bad_rows(bad: pl.DataFrame, options: ReadOptions) -> None:
    if len(bad) and not options.skip_bad_rows:
        raise refusal(bad)


def read_uses(
    inputs: Inputs,
    *,
    targets: TargetList | None = None,
    forms: str = "exact",
    language: str | None = None,
    format: str | None = None,
    columns: Mapping[str, str] | str | None = None,
    metadata: FilePath | None = None,
    mesh: FilePath | None = None,
    case_sensitive: bool | None = None,
    tokenised: bool = False,
    skip_bad_rows: bool = False,
    encoding: str | None = None,
    dates: str | None = None,
    reach: int = ReadOptions.reach,
) -> pd.DataFrame:
    """Read files, folders or a data frame into a table of uses, in input order.

    Args:
        inputs: Uses, or documents to find `targets` in.
        targets: A list, a comma-separated string or a file. `"bank|banks"` and
            `{"bank": ["banks"]}` give a target further forms. From a table of uses, selects.
        forms: `all` also finds the targets' inflected forms, by a lemmatiser.
        language: The lemmatiser's ISO 639 code, such as `de`. By default it is detected.
        format: The files' format, where the guess is wrong.
        columns: Your names for our columns, such as `{"text": "body"}`.
        metadata: A table of `file`, `year` and any other columns, that tells of text files.
        mesh: A table of `target`, `sense` and MeSH `descriptor` that labels uses in PubMed XML.
        case_sensitive: By default case counts only in targets such as "AIDS" or "mRNA".
        tokenised: The text is already split into words, and only spaces part them.
        skip_bad_rows: Leave out bad rows, with a warning. They are listed in the result's
            `attrs["bad_rows"]`, each with its file, line, cause and text.
        encoding: That of files which are not Unicode, such as `cp1252`.
        dates: `none` to ignore them, `years` if small numbers are years, or the names of periods
            in order: `old,new` or `old=1800,new=1950`.
        reach: The words kept on each side of a use that is cut from a document.

    Returns:
        Columns `id target year sense document left word right source start end`. Then `date`,
        if any says more than its year, and your other columns as text. `attrs["read"]` says
        what was read, and how.

    Raises:
        InputError: Naming the file, the line and the cause.
    """
    options = ReadOptions(
        targets=targets,
        forms=forms,
        language=language,
        format=format,
        columns=columns,
        metadata=metadata,
        mesh=mesh,
        case_sensitive=case_sensitive,
        tokenised=tokenised,
        skip_bad_rows=skip_bad_rows,
        encoding=encoding,
        dates=dates,
        reach=reach,
    )
    with gather(inputs, options) as corpus:
        corpus.warn_of_missing_targets()
        uses = pl.concat(corpus.shown()).to_pandas()
    uses = uses.astype(dict.fromkeys(["year", "start", "end"], "Int64"))
    uses.attrs["read"] = corpus.account
    if len(bad := corpus.bad_rows):
        warnings.warn(f"bad rows were left out:{describe(bad)}", DwsiWarning, stacklevel=2)
        uses.attrs["bad_rows"] = bad.to_dicts()
    return uses
