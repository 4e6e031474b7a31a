"""Documents as numbered tokens in a temporary folder, to be gone through several times."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from dwsi_ppl.corpus.matching.search import TextIndex
from dwsi_ppl.features.time_units import Unit

REACH = 8  # the tokens on each side of a use that are its context
GAP = 0  # the id that pads each text, so that no context reaches into the next
NUMBER = "0"  # It stands for every number, since a year in the text would give away the time.
FEWEST_DOCUMENTS = 50  # With fewer documents, each passage counts as one.
PASSAGE = 1000  # tokens


class TokenBatch(NamedTuple):
    """Each field is [tokens]."""

    ids: np.ndarray
    document: np.ndarray  # It rises, also from one batch to the next.
    time: np.ndarray


class TokenSpool:
    """The tokens go into `folder`, so that memory grows only with the vocabulary."""

    def __init__(self, folder: Path, tokenised: bool) -> None:
        self._folder, self._tokenised, self._ids = folder, tokenised, {"": GAP}
        self._files: list[Path] = []
        self._sizes: Counter[tuple[int, str | None]] = Counter()
        self._last_document: str | None = None
        self.counts, self.documents = np.zeros(1, np.int64), 0

    @property
    def words(self) -> pl.Series:
        return pl.Series("word", list(self._ids), pl.String)

    @property
    def sizes(self) -> pl.DataFrame:
        """The `tokens` of each `year` and `date`."""
        schema = {"year": pl.Int32, "date": pl.String, "tokens": pl.Int64}
        return pl.DataFrame([(*key, n) for key, n in self._sizes.items()], schema, orient="row")

    def add(self, texts: pl.DataFrame) -> None:
        """Rows with a `text`, its `year` and `date`, and perhaps a `document` that they share."""
        kinds, codes, text = TextIndex(texts, self._tokenised).running()
        kinds = kinds.str.replace(r"^\d.*", NUMBER)
        known = [self._ids.setdefault(kind, len(self._ids)) for kind in kinds.to_list()]
        ids, sizes = np.array(known, np.int32)[codes], np.bincount(text, minlength=len(texts))
        counts = np.bincount(ids, minlength=len(self._ids))
        counts[: len(self.counts)] += self.counts
        self.counts = counts

        name = pl.col("document")
        begins = texts.select((name != name.shift(fill_value=self._last_document)).fill_null(True))
        rows = texts.select("year", "date").with_columns(
            document=begins.to_series().cast(pl.Int64).cum_sum() + self.documents, tokens=sizes
        )
        self.documents, self._last_document = rows["document"][-1], texts["document"][-1]
        totals = rows.group_by("year", "date").agg(pl.sum("tokens")).rows()
        self._sizes.update({(year, date): size for year, date, size in totals})
        self._files.append(path := self._folder / f"{len(self._files)}.npy")
        np.save(path, ids)
        rows.write_ipc(path.with_suffix(".arrow"))

    def batches(self, unit: Unit, without_years: list[int]) -> Iterator[TokenBatch]:
        passages = 0
        for path in self._files:
            rows = pl.read_ipc(path.with_suffix(".arrow").read_bytes())
            kept = ~rows["year"].is_in(without_years)
            ids = np.load(path)[np.repeat(kept.to_numpy(), rows["tokens"].to_numpy())]
            if not len(ids):
                continue
            rows = rows.filter(kept)
            sizes = rows["tokens"].to_numpy() + REACH
            ids = np.insert(ids, np.append(0, (sizes - REACH).cumsum()).repeat(REACH), GAP)
            sizes[0] += REACH
            document = rows["document"].to_numpy().repeat(sizes)
            if self.documents < FEWEST_DOCUMENTS:
                document = document + passages + np.arange(len(ids)) // PASSAGE
                passages += len(ids) // PASSAGE + 1
            yield TokenBatch(ids, document, unit.of(rows).to_numpy().repeat(sizes))
