"""Documents as numbered tokens in a temporary folder, to be gone through several times."""

import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from dwsi_ppl.corpus.matching.search import TextIndex
from dwsi_ppl.features.time_units import Unit

GAP, REACH = 0, 8  # so many gaps stand around each text, so that no context leaves it
NUMBER = "0"  # stands for all, since a year in the text would tell the time
FEWEST_DOCUMENTS, PASSAGE = 50, 1000  # with fewer, each passage of so many tokens counts as one


class Stretch(NamedTuple):
    """Each is [tokens]."""

    ids: np.ndarray
    document: np.ndarray  # rising, also from one stretch to the next
    time: np.ndarray


class Spool:
    """Memory follows the vocabulary. Leaving the `with` block removes the folder."""

    def __init__(self, tokenised: bool) -> None:
        self._tokenised, self._ids = tokenised, {"": GAP}
        self._folder = tempfile.TemporaryDirectory(prefix="dwsi-")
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
        self._files.append(path := Path(self._folder.name) / f"{len(self._files)}.npy")
        np.save(path, ids)
        rows.write_ipc(path.with_suffix(".arrow"))

    def stretches(self, unit: Unit, without_years: list[int]) -> Iterator[Stretch]:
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
            document, time = (
                own.to_numpy().repeat(sizes) for own in (rows["document"], unit.of(rows))
            )
            if self.documents < FEWEST_DOCUMENTS:
                document = document + passages + np.arange(len(ids)) // PASSAGE
                passages += len(ids) // PASSAGE + 1
            yield Stretch(ids, document, time)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._folder.cleanup()
