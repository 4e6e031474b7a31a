"""Any corpus as whole texts."""

from collections.abc import Iterator

import polars as pl

from dwsi_ppl.corpus import carried
from dwsi_ppl.corpus.gather import Inputs, check_bad_rows, open_inputs
from dwsi_ppl.corpus.intake import Intake, holds_uses
from dwsi_ppl.corpus.options import ReadOptions
from dwsi_ppl.corpus.schema import BAD_ROWS
from dwsi_ppl.features.normal_form import on_one_line


def read_texts(inputs: Inputs, intake: Intake) -> Iterator[pl.DataFrame]:
    """Batches of `document`, `year`, `date`, `text` and carried columns. A use counts as a text."""
    count = 0
    for texts in map(intake.texts, open_inputs(inputs, intake.options, intake.account)[1]):
        if texts.is_empty():
            continue
        numbers = pl.int_range(1, pl.len() + 1).add(count).cast(pl.String)
        count += len(texts)
        yield (
            texts.with_columns(
                *carried.clipped(texts), document=pl.coalesce("document", "id", numbers)
            )
            .group_by("document", "year", "date", *carried.names(texts), maintain_order=True)
            .agg(pl.col("text").str.join(" "))
            .with_columns(on_one_line(pl.col("text")))
        )
    check_bad_rows(pl.concat([*intake.bad, intake.audit.strays()]), intake.options)


def holds_documents(inputs: Inputs, options: ReadOptions) -> bool:
    intake = Intake(options)
    batches = open_inputs(inputs, options, intake.account)[1]
    sound = (batch for batch in batches if batch.schema != BAD_ROWS)
    return not holds_uses(next(sound, pl.DataFrame()))
