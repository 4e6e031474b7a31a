"""Reading whole dated documents, for `discover`, which has no targets."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import polars as pl

from dwsi_ppl.corpus.dates.span import TimeSpan
from dwsi_ppl.corpus.gather import Inputs, check_bad_rows, open_inputs
from dwsi_ppl.corpus.intake import Intake
from dwsi_ppl.corpus.options import ReadOptions
from dwsi_ppl.corpus.schema import FRAME
from dwsi_ppl.errors import InputError
from dwsi_ppl.threads import ahead


class DocumentSummary(NamedTuple):
    span: TimeSpan
    stray_years: list[int]  # whose documents proved bad after they were handed on
    bad_rows: pl.DataFrame
    account: list[str]


def read_documents(
    inputs: Inputs, options: ReadOptions, take: Callable[[pl.DataFrame], None]
) -> DocumentSummary:
    """Pass each batch of dated documents to `take`."""
    intake, dated = Intake(options), False
    files, batches = open_inputs(inputs, options, intake.account)
    with ThreadPoolExecutor(1) as reading:
        for batch in ahead(batches, reading):
            if len(documents := intake.documents(batch)):
                take(documents)
                dated = True
    bad = pl.concat([*intake.bad, intake.audit.strays()]).sort("file", "line")
    if not dated and (bad["cause"] == intake.UNDATED).all():
        raise InputError(
            f"{files[0].name if files else FRAME}: no dated document. Add a column of years, "
            "put the year in each file's name, or give --metadata"
        )
    check_bad_rows(bad, options)
    return DocumentSummary(
        intake.span, intake.audit.stray_years(), bad, intake.account.lines(intake.span.described)
    )
