"""Documents as numbered tokens in a temporary folder, to be gone through several times."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from dwsi_ppl.corpus import carried
from dwsi_ppl.corpus.matching.search import TextIndex
from dwsi_ppl.corpus.options import ReadOptions
from dwsi_ppl.discovery import repeats
from dwsi_ppl.features import languages, lemmas
from dwsi_ppl.features.normal_form import folded
from dwsi_ppl.features.time_units import Unit

REACH = 8  # the tokens on each side of a use that are its context
GAP = 0  # the id that pads each text, so that no context reaches into the next
NUMBER = "0"  # It stands for every number, since a year in the text would give away the time.
FEWEST_DOCUMENTS = 50  # With fewer documents, each passage counts as one.
PASSAGE = 1000  # tokens
MOST_GENRES = 50


class TokenBatch(NamedTuple):
    """Each field is [tokens]."""

    ids: np.ndarray
    document: np.ndarray  # It rises, also from one batch to the next.
    time: np.ndarray
    genre: np.ndarray  # a number for each of the commonest, and then one for all the others


class TokenSpool:
    """The tokens go into `folder`, so that memory grows only with the vocabulary."""

    def __init__(self, folder: Path, options: ReadOptions) -> None:
        self._folder, self._options, self._ids = folder, options, {"": GAP}
        self._files: list[Path] = []
        self._last_document: str | None = None
        self.language, self.documents = options.language, 0

    @property
    def words(self) -> pl.Series:
        return pl.Series("word", list(self._ids), pl.String)

    def counts(self) -> np.ndarray:
        """The number of tokens of each word. This reads all the files."""
        counts = np.zeros(len(self._ids), np.int64)
        for path in self._files:
            counts += np.bincount(np.load(path), minlength=len(counts))
        counts[GAP] = 0
        return counts

    @property
    def texts(self) -> pl.LazyFrame:
        """Each text's `year`, `date`, `document`, `genre` and number of `tokens`."""
        return pl.scan_ipc([path.with_suffix(".arrow") for path in self._files], glob=False)

    @property
    def tokens(self) -> int:
        return self.texts.select(pl.sum("tokens")).collect().item()

    @cached_property
    def genres(self) -> list[str]:
        """The commonest, once all texts are added."""
        sizes = self.texts.group_by("genre").len().sort("len", "genre", descending=True)
        return sizes.head(MOST_GENRES).collect()["genre"].to_list()

    def add(self, texts: pl.DataFrame) -> None:
        """Rows with a `text`, its `year` and `date`, and perhaps a `document` that they share."""
        self.language = self.language or languages.of_texts(texts["text"])
        written, codes, text = TextIndex(texts, self._options.tokenised).running()
        if self._options.forms == "all" and "lemmas" not in texts:
            written = lemmas.of(written, self.language)
        kinds = pl.select(folded(pl.lit(written)).str.replace(r"^\d.*", NUMBER)).to_series()
        known = [self._ids.setdefault(kind, len(self._ids)) for kind in kinds.to_list()]

        name = pl.col("document")
        begins = texts.select((name != name.shift(fill_value=self._last_document)).fill_null(True))
        rows = texts.select("year", "date").with_columns(
            document=begins.to_series().cast(pl.Int64).cum_sum() + self.documents,
            genre=carried.genres(texts),
            tokens=np.bincount(text, minlength=len(texts)),
        )
        self.documents, self._last_document = rows["document"][-1], texts["document"][-1]
        self._files.append(path := self._folder / f"{len(self._files)}.npy")
        _save(path, np.array(known, np.int32)[codes], rows)

    def drop_repeats(self) -> int:
        """Leave a gap for each passage that repeats another. Returns the tokens left out."""
        texts = ((ids, _text_of_tokens(rows)) for ids, rows in map(_load, self._files))
        dropped = 0
        for number, starts in repeats.find(texts, self.tokens, self._folder).items():
            ids, rows = _load(self._files[number])
            for step in range(repeats.RUN):
                ids[starts + step] = GAP
            text, is_gap = _text_of_tokens(rows), ids == GAP
            # One gap stays between two stretches of a text.
            kept = ~is_gap | np.append(False, ~is_gap[:-1] & (text[1:] == text[:-1]))
            rows = rows.with_columns(tokens=np.bincount(text[kept], minlength=len(rows)))
            _save(self._files[number], ids[kept], rows.filter(pl.col("tokens") > 0))
            dropped += int(is_gap.sum())
        return dropped

    def respell(self, old: np.ndarray, new: np.ndarray) -> None:
        """Replace each of the `old` ids by its `new` one."""
        usual = np.arange(len(self._ids), dtype=np.int32)
        usual[old] = new
        for path in self._files if len(old) else ():
            np.save(path, usual[np.load(path)])

    def batches(self, unit: Unit, without_years: list[int]) -> Iterator[TokenBatch]:
        passages, genres = 0, self.genres
        for path in self._files:
            ids, rows = _load(path)
            kept = ~rows["year"].is_in(without_years)
            ids = ids[np.repeat(kept.to_numpy(), rows["tokens"].to_numpy())]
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
            genre = rows["genre"].replace_strict(genres, range(len(genres)), default=len(genres))
            time, genre = unit.of(rows), genre.cast(pl.Int8)
            yield TokenBatch(ids, document, *(x.to_numpy().repeat(sizes) for x in (time, genre)))


def _text_of_tokens(rows: pl.DataFrame) -> np.ndarray:
    return np.arange(len(rows)).repeat(rows["tokens"])


def _save(path: Path, ids: np.ndarray, rows: pl.DataFrame) -> None:
    np.save(path, ids)
    rows.write_ipc(path.with_suffix(".arrow"))


def _load(path: Path) -> tuple[np.ndarray, pl.DataFrame]:
    return np.load(path), pl.read_ipc(path.with_suffix(".arrow").read_bytes())
