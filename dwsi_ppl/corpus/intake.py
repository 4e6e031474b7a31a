"""From the batches that readers yield to uses, bad rows and word counts."""

import warnings
from collections import Counter
from typing import Any

import polars as pl

from dwsi_ppl.corpus import carried
from dwsi_ppl.corpus.account import Account
from dwsi_ppl.corpus.audit import Audit
from dwsi_ppl.corpus.bad_rows import bad_rows
from dwsi_ppl.corpus.columns import CARRIED, NAMES
from dwsi_ppl.corpus.dates.column import DateReader
from dwsi_ppl.corpus.dates.days import too_coarse
from dwsi_ppl.corpus.dates.span import TimeSpan
from dwsi_ppl.corpus.formats import gutenberg
from dwsi_ppl.corpus.matching import offsets, selection
from dwsi_ppl.corpus.matching.forms import Forms
from dwsi_ppl.corpus.matching.search import TextIndex
from dwsi_ppl.corpus.options import ReadOptions
from dwsi_ppl.corpus.schema import BAD_ROWS, FRAME, GAPS, USES
from dwsi_ppl.corpus.text_sample import TextSample
from dwsi_ppl.corpus.word_counts import WordCounts
from dwsi_ppl.errors import DwsiWarning, InputError
from dwsi_ppl.features.normal_form import DIRECTION_MARKS, on_one_line
from dwsi_ppl.features.segmentation import rejoined

_LABELS = ("id", "target", "sense", "document", "word")


class Intake:
    """Takes batches in input order, and keeps what has to outlast one batch."""

    UNDATED = "the document has no date"

    def __init__(self, options: ReadOptions, sample: TextSample | None = None) -> None:
        self.options, self.sample = options, sample
        self.bad = [BAD_ROWS.to_frame()]
        self.sizes: Counter[str] = Counter()
        self.word_counts = WordCounts()
        self.audit, self.span, self.account = Audit(), TimeSpan(), Account()
        self.forms, self._groups = Forms(options), carried.GroupNames(self.account)
        self.schema = USES.copy()  # with any further columns that were met
        self._date_readers: dict[str, DateReader] = {}  # by file
        self._last_document: Any = None
        self._documents_searched = self._uses_found = 0

    def take(self, batch: pl.DataFrame) -> pl.DataFrame | None:
        """The batch's uses, with the `file` and `line` that each came from."""
        if (batch := self._readable(batch)).is_empty():
            return None
        self.forms.note_language(batch["left" if _is_split(batch) else "text"])
        if holds_uses(batch):
            uses = _complete(batch)
            if "target" not in batch:
                forms = self.forms.among(uses["word"].drop_nulls().unique(maintain_order=True))
                uses = selection.with_target(uses, forms, self.options)
            uses = self._dated(self._selected(uses))
            uses = uses.drop("text") if _is_split(batch) else self._split(uses)
        else:
            uses = self._search(self._whole_documents(batch))
        if uses.is_empty():
            return None
        return self._finish(uses, _gaps(self.options.keeps_gaps and not _is_split(batch)))

    def documents(self, batch: pl.DataFrame) -> pl.DataFrame:
        """The batch's dated documents, whole."""
        if (batch := self._readable(batch)).is_empty():
            return batch
        if holds_uses(batch):
            raise InputError(
                f"{batch['file'][0]} holds the uses of chosen words, and not whole documents. "
                "Fit it, and rank its words with `dwsi changes`"
            )
        undated = pl.when(pl.col("year").is_null()).then(pl.lit(self.UNDATED))
        return self._reject(self._whole_documents(batch), undated)

    def texts(self, batch: pl.DataFrame) -> pl.DataFrame:
        """The batch's documents, dated or not, or else its uses with their whole `text`."""
        if _is_split(batch):
            parts = [name for name in ("left", "word", "right") if name in batch]
            batch = batch.with_columns(text=pl.concat_str(parts, separator=" ", ignore_nulls=True))
        return (
            batch if (batch := self._readable(batch)).is_empty() else self._whole_documents(batch)
        )

    def _readable(self, batch: pl.DataFrame) -> pl.DataFrame:
        return self._reject(batch, pl.col("cause")) if "cause" in batch else batch

    def _reject(self, batch: pl.DataFrame, cause: pl.Expr) -> pl.DataFrame:
        """Set aside the rows that have a cause, and return the others."""
        batch = batch.with_columns(cause=cause)
        if batch["cause"].count():
            self.bad.append(bad_rows(batch.drop_nulls("cause"), pl.col("cause")))
            batch = batch.filter(pl.col("cause").is_null())
        return batch.drop("cause")

    def _selected(self, uses: pl.DataFrame) -> pl.DataFrame:
        is_empty = pl.col("target").is_null()
        uses = self._reject(uses, pl.when(is_empty).then(pl.lit("the target is empty")))
        wanted = selection.selected(uses, self.options)
        self.account.unselected += len(uses) - len(wanted)
        return wanted

    def _dated(self, batch: pl.DataFrame) -> pl.DataFrame:
        """Parse the `year` and `date`, and set aside the rows where that fails."""
        file, unit, rule = str(batch["file"].first()), self.options.unit, self.options.date_rule
        if rule.undated:
            batch = batch.with_columns(pl.lit(None, pl.String).alias(n) for n in ("year", "date"))
        if file not in self._date_readers:
            self._date_readers[file] = DateReader(batch, rule, self.account)
        parsed = self._date_readers[file].of(batch)
        is_coarse = parsed["year"].is_not_null() & unit.of(parsed).is_null()
        cause = pl.coalesce(pl.lit(parsed["cause"]), pl.when(is_coarse).then(too_coarse(unit)))
        batch = batch.with_columns(*parsed.drop("cause"), cause=cause)
        batch = self._reject(batch, pl.col("cause"))
        self.audit.note_years(batch)
        self.span.add(batch)
        return batch

    def _whole_documents(self, batch: pl.DataFrame) -> pl.DataFrame:
        """Date and count the documents. Consecutive rows may belong to one."""
        if "source" in batch and not holds_uses(batch):  # A use's own source is then its file.
            batch = batch.rename({"source": f"{CARRIED}source"})
        documents = self._dated(_complete(batch))
        name = pl.col("document")
        begins = (name != name.shift(fill_value=self._last_document)).fill_null(True)
        self.account.documents += documents.select(begins.sum()).item()
        self._last_document = documents["document"].last()
        if "lemmas" in documents:
            return documents
        texts = gutenberg.without_licence(documents["text"])
        return documents.with_columns(texts if self.options.tokenised else rejoined(texts))

    def _split(self, uses: pl.DataFrame) -> pl.DataFrame:
        """Split each `text` around its word. Given offsets may share one cell, as in `12:16`."""
        given = pl.col("start").str.strip_chars()
        start = _integer(given.str.extract(r"^[\[(]?(\d+)"))
        end = pl.coalesce(
            _integer(given.str.extract(r"^[\[(]?\d+ ?(?::|-|, ) ?(\d+)")),
            _integer(pl.col("end")),
            start + pl.coalesce("word", "target").str.len_chars(),
        )
        fits = (start < end) & (start < pl.col("text").str.len_chars())
        cause = (
            pl.when(pl.col("text").str.strip_chars() == "")
            .then(pl.lit("the text is empty"))
            .when((given != "") & ~fits.fill_null(False))
            .then(pl.format("the offset '{}' does not mark a word in the text", given))
        )
        uses = self._reject(uses, cause).with_columns(start=start, end=end)
        uses = offsets.fill_missing(uses, self.options, self.forms)
        if len(lost := uses.filter(pl.col("start").is_null())):
            file, line, target = lost.select("file", "line", "target").row(0)
            warnings.warn(
                f"{file}: {len(lost):,} texts do not hold their target, so their middle stands for "
                f"it. The first is line {line}. List its forms, as in --targets '{target}|FORM'",
                DwsiWarning,
                stacklevel=2,
            )
        return offsets.split(uses)

    def _search(self, documents: pl.DataFrame) -> pl.DataFrame:
        """The uses of the targets in these documents. Their words are counted on the way."""
        if documents.is_empty():
            return documents
        if not (self.options.target_forms or self.options.default_forms):
            raise InputError(
                f"{documents['file'][0]} holds documents, as it has no 'target' column. "
                "Say which words to look for with --targets"
            )
        number = pl.int_range(1, pl.len() + 1) + self._documents_searched
        self._documents_searched += len(documents)
        index = TextIndex(documents, self.options.tokenised)
        times = self.options.unit.of(documents)
        self.word_counts.add(index.count_words(times))
        self.word_counts.add_genres(carried.genres(documents), times, index.sizes)
        if self.sample:
            self.sample.add(documents["text"])
        hits = index.cut(index.find(self.forms.among(index.words)), self.options.reach)
        if "senses" in documents:
            senses = documents.select("senses", text=pl.int_range(pl.len()))
            senses = senses.explode("senses", empty_as_null=False).unnest("senses")
            hits = hits.join(senses, ["text", "target"], "left", maintain_order="left")
        else:
            hits = hits.with_columns(documents["sense"][hits["text"]])
        about = documents.select(
            "year",
            "date",
            "file",
            "line",
            *carried.clipped(documents),
            id=pl.coalesce("id", number.cast(pl.String)),
            document=pl.coalesce("document", "id", number.cast(pl.String)),
            source=pl.lit(None, pl.String),
        )
        occurrence = pl.int_range(1, pl.len() + 1).over("text", "target")
        return hits.hstack(about[hits["text"]]).with_columns(
            id=pl.format("{}:{}", "id", occurrence)
        )

    def _finish(self, uses: pl.DataFrame, gaps: list[pl.Expr]) -> pl.DataFrame:
        """Give the uses their ids, row numbers and final columns, and count them."""
        target = pl.col("target")
        if uses["id"].has_nulls():
            before = target.replace_strict(self.sizes, default=0, return_dtype=pl.Int64)
            number = pl.int_range(1, pl.len() + 1).over(target) + before
            uses = uses.with_columns(pl.col("id").fill_null(pl.format("{}#{}", target, number)))
        uses = uses.with_columns(
            *gaps,
            on_one_line(pl.col("left", "right").fill_null("")),
            on_one_line(pl.col("word")).fill_null(target),
            _integer(pl.col("start", "end")),
            pl.col("source").replace("", None).fill_null(pl.col("file").replace(FRAME, None)),
            pl.col("line").cast(pl.Int64),
            row=pl.int_range(pl.len()) + self._uses_found,
        )
        further = ["date"] if uses["date"].count() else []
        if self.options.group is not None:
            uses = uses.with_columns(group=self._groups.of(uses, self.options.group))
            further.append("group")
        further += carried.names(uses)
        self.schema.update(dict.fromkeys(further, pl.String()))
        cells = on_one_line(pl.col(further)).replace("", None)
        uses = uses.select(*USES, cells, *(GAPS if gaps else ()), "file", "line")
        self.forms.count(uses)
        self._uses_found += len(uses)
        self.sizes.update(dict(uses.group_by(target, maintain_order=True).len().rows()))
        self.audit.note_uses(uses)
        return uses


def holds_uses(batch: pl.DataFrame) -> bool:
    return _is_split(batch) or "target" in batch or "word" in batch


def _is_split(batch: pl.DataFrame) -> bool:
    return "left" in batch and "right" in batch


def _complete(batch: pl.DataFrame) -> pl.DataFrame:
    """Add the missing columns of `NAMES` as empty ones, and trim the labels."""
    labels = on_one_line(pl.col(_LABELS).str.strip_chars(DIRECTION_MARKS)).replace("", None)
    return batch.with_columns(
        pl.lit(None, pl.String).alias(name) for name in NAMES if name not in batch
    ).with_columns(labels, pl.col("text").fill_null(""))


def _gaps(are_wanted: bool) -> list[pl.Expr]:
    spaced = (
        pl.col("left").str.contains(r"\s$") | pl.col("word").str.contains(r"^\s"),
        pl.col("right").str.contains(r"^\s"),
    )
    return [has.alias(name) for has, name in zip(spaced, GAPS, strict=True) if are_wanted]


def _integer(number: pl.Expr) -> pl.Expr:
    return number.cast(pl.Float64, strict=False).cast(pl.Int64, strict=False)
