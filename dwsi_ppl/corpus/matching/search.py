"""Finding targets in text: one pass over its tokens, however many targets there are."""

from copy import copy
from itertools import product

import numpy as np
import polars as pl

from dwsi_ppl.features.normal_form import DIRECTION_MARKS, folded, normal, unbroken
from dwsi_ppl.features.segmentation import BOUNDARY, UNSPACED, segmented
from dwsi_ppl.features.tokens import LETTER, TYPED_WORD

_BLANK = rf"\s\u200b{DIRECTION_MARKS}"  # what may stand before a token, and is no part of it
_TOKEN = rf"[{_BLANK}{BOUNDARY}]*(?:{TYPED_WORD}|[^{_BLANK}{BOUNDARY}])"
_COMPOUND_MARK = r"(\p{L})[#_|=+]+(\p{L})"  # as treebanks write it in a lemma


class _CodedStrings:
    """Running tokens as `codes` into a table of their `types`, so that each is handled once."""

    def __init__(self, lists: pl.Series) -> None:
        flat = lists.explode(empty_as_null=False, keep_nulls=False)
        coded = flat.to_arrow(compat_level=pl.CompatLevel.oldest()).dictionary_encode()
        self.codes: np.ndarray = coded.indices.to_numpy()
        self.types = _types(pl.Series("written", coded.dictionary))

    def without_compound_marks(self) -> "_CodedStrings":
        joined = copy(self)
        joined.types = _types(self.types["written"].str.replace_all(_COMPOUND_MARK, "${1}${2}"))
        return joined

    def at(self, positions: np.ndarray, column: str) -> pl.Series:
        return self.types[column][self.codes[positions]]

    def each(self, value: pl.Expr) -> np.ndarray:
        return self.types.select(value).to_series().to_numpy()[self.codes]


def _types(written: pl.Series) -> pl.DataFrame:
    bare = pl.col("written").str.replace(f"^[{_BLANK}]+", "")
    types = written.to_frame().with_columns(bare=bare)
    return types.with_columns(key=folded(pl.col("bare")), is_word=bare.str.contains(LETTER))


class TextIndex:
    """The words and punctuation marks of a batch of texts, each with the space before it.

    They are matched as they stand, and also by any `lemmas` and `tags` that the batch lists.
    """

    def __init__(self, batch: pl.DataFrame, tokenised: bool) -> None:
        is_tagged = "lemmas" in batch
        self._texts, self._by_spaces = batch["text"], tokenised or is_tagged
        tokens = self._split(self._texts)
        counts = tokens.list.len().to_numpy().astype(np.int64)
        self._text_of_token = np.repeat(np.arange(len(batch), dtype=np.uint32), counts)
        self._first = counts.cumsum() - counts  # each text's first token
        self._last = self._first + counts - 1
        self._tokens = _CodedStrings(tokens)
        self._lemmas = _CodedStrings(batch["lemmas"]) if is_tagged else self._tokens
        self._tags = _CodedStrings(batch["tags"]) if is_tagged else None

    def _split(self, texts: pl.Series) -> pl.Series:
        if self._by_spaces:
            return texts.str.extract_all(r"\s*\S+")
        tokens = (marked := segmented(texts, BOUNDARY)).str.extract_all(_TOKEN)
        if marked is texts:
            return tokens
        return tokens.list.eval(pl.element().str.replace_all(BOUNDARY, "", literal=True))

    @property
    def words(self) -> pl.Series:
        """The distinct words, as they are written. Text with lemmas needs none."""
        words = self._tokens.types.filter("is_word")["bare"].unique(maintain_order=True)
        return words.clear() if self._tags else words

    @property
    def sizes(self) -> np.ndarray:
        """The number of tokens in each text."""
        return self._last - self._first + 1

    def count_words(self, times: pl.Series) -> pl.DataFrame:
        """`time`, `word` and `count`, given each text's time. A word may have several rows."""
        tokens = pl.DataFrame({"time": times[self._text_of_token], "code": self._tokens.codes})
        counts = tokens.group_by("time", "code").agg(count=pl.len().cast(pl.Int64))
        words = counts.hstack(self._tokens.types["key", "is_word"][counts["code"]])
        return words.filter("is_word").select("time", word="key", count="count")

    def running(self) -> tuple[pl.Series, np.ndarray, np.ndarray]:
        """The types as written, and each token's type and text. A word's hyphen is left out."""
        kept = self._tokens.each(~pl.col("written").is_in(["-", "\u2010"]))
        return self._lemmas.types["bare"], self._lemmas.codes[kept], self._text_of_token[kept]

    def find(self, forms: pl.DataFrame) -> pl.DataFrame:
        """Each hit's `target`, `text` and `first` and `last` token, in the order of the text."""
        forms = _with_lookalikes(_with_tags(forms) if self._tags else forms)
        forms = self._with_sizes(forms).with_columns(key=folded(pl.col("spelt")))
        readings = [self._tokens]
        if self._tags:
            readings += [self._lemmas, self._lemmas.without_compound_marks()]
        found = pl.concat(
            _true_hits(self._phrases(reading, group["opening"], size).join(group, "key"))
            for reading, ((size,), group) in product(readings, forms.group_by("size"))
        )
        if self._tags:
            tags = pl.lit(self._tags.at(found["first"].to_numpy(), "written"))
            found = found.filter(tags.str.contains(pl.col("tag"), literal=True))
        # Where two forms of a target overlap, the earlier and then the longer one counts.
        reached = pl.col("last").cum_max().shift(fill_value=-1).over("target")
        return (
            found.sort("first", "last", "target", descending=[False, True, False])
            .filter(pl.col("first") > reached)
            .select("target", "text", "first", "last")
        )

    def _with_sizes(self, forms: pl.DataFrame) -> pl.DataFrame:
        """Add each form's `size` in tokens, and the tokens that may be its `opening`.

        In an unspaced script the neighbours decide where a word is cut, so any cuts will do.
        """
        spelt, parts = pl.col("spelt"), pl.lit(self._split(forms["spelt"]))
        is_free = spelt.str.contains(UNSPACED) & (not self._by_spaces)
        lengths = pl.int_ranges(1, spelt.str.len_chars() + 1)
        firsts = (
            pl.when(is_free)
            .then(lengths)
            .otherwise(pl.concat_list(parts.list.first().str.len_chars().cast(pl.Int64)))
        )
        sizes = (
            pl.when(is_free)
            .then(lengths)
            .otherwise(pl.concat_list(parts.list.len().cast(pl.Int64)))
        )
        forms = forms.with_columns(opening=firsts, size=sizes)
        forms = forms.explode("opening", empty_as_null=False).explode("size", empty_as_null=False)
        openings = forms.with_columns(opening=folded(spelt.str.head("opening")))
        return openings.group_by(pl.exclude("opening"), maintain_order=True).agg("opening")

    def find_stems(self, stems: pl.Series) -> pl.DataFrame:
        """As `find`, for the tokens that start with their own text's stem."""
        every = np.arange(len(self._text_of_token))
        tokens = pl.DataFrame(
            {"target": stems[self._text_of_token], "text": self._text_of_token, "first": every}
        )
        has_stem = pl.lit(self._tokens.at(every, "key")).str.starts_with(pl.col("target"))
        return tokens.filter(has_stem).with_columns(last="first")

    def _phrases(self, words: _CodedStrings, openings: pl.Series, size: int) -> pl.DataFrame:
        """The runs of `size` tokens that start with an opening, any white space as one space."""
        listed = openings.explode(empty_as_null=False).implode()
        first = np.flatnonzero(words.each(pl.col("key").is_in(listed)))
        first = first[first + size - 1 <= self._last[self._text_of_token[first]]]
        phrase = pl.lit(words.at(first, "bare"))
        for step in range(1, size):
            space = self._tokens.at(first + step, "written").str.contains(r"\A[^\w\s]*\s")
            phrase += pl.when(space).then(pl.lit(" ")).otherwise(pl.lit(""))
            phrase += pl.lit(words.at(first + step, "bare"))
        runs = pl.DataFrame(
            {"text": self._text_of_token[first], "first": first, "last": first + size - 1}
        )
        return runs.with_columns(phrase=phrase).with_columns(key=folded(pl.col("phrase")))

    def cut(self, hits: pl.DataFrame, reach: int) -> pl.DataFrame:
        """Each hit's `left`, `word` and `right`, up to `reach` words a side, and its offsets."""
        text, first, last = (hits[name].to_numpy() for name in ("text", "first", "last"))
        written = pl.col("written").str
        words, byte, character = (  # how many stand before each token
            np.concatenate([[0], self._tokens.each(size).cumsum(dtype=np.int64)])
            for size in (pl.col("is_word"), written.len_bytes(), written.len_chars())
        )
        origin = self._first[text]
        low = np.maximum(np.searchsorted(words, words[first] - reach + 1) - 1, origin)
        high = np.searchsorted(words, words[last + 1] + reach + 1) - 1
        high = np.minimum(high, self._last[text] + 1)
        raw = pl.lit(self._texts.cast(pl.Binary)[text])

        def between(begin: np.ndarray, end: np.ndarray) -> pl.Expr:
            # Slicing by bytes takes no longer at the end of a book than at its start.
            offset, length = byte[begin] - byte[origin], byte[end] - byte[begin]
            piece = raw.bin.slice(pl.lit(pl.Series(offset)), pl.lit(pl.Series(length)))
            return piece.cast(pl.String)

        opening = self._tokens.at(first, "bare").str.len_chars().to_numpy()
        return hits.select("target", "text").with_columns(
            left=between(low, first),
            word=between(first, last + 1),
            right=between(last + 1, high),
            start=character[first + 1] - opening - character[origin],
            end=character[last + 1] - character[origin],
        )


def _with_lookalikes(forms: pl.DataFrame) -> pl.DataFrame:
    """Add the ways in which a form may be `spelt` once folded: without its hyphen, or with i for ı.

    The first happens where a line ends at the hyphen, and the second in capitals.
    """
    form = pl.col("form")
    spellings = (
        form,
        form.str.replace_all(r"(\p{L})-(\p{L})", "${1}${2}"),
        form.str.replace_all("ı", "i"),
    )
    variants = pl.concat(forms.with_columns(spelt=spelling) for spelling in spellings)
    return variants.unique(maintain_order=True)


def _true_hits(found: pl.DataFrame) -> pl.DataFrame:
    """A lookalike counts only if the text can be read as the form itself."""
    form, is_plain = pl.col("form"), (found["form"] == found["spelt"]) & ~found["exact"]
    doubtful = found.remove(is_plain)
    phrase = doubtful["phrase"]
    readings = [phrase, unbroken(phrase, "-"), phrase.str.replace_all("I", "ı")]
    is_exact = pl.any_horizontal(normal(pl.lit(text)) == normal(form) for text in readings[:2])
    is_alike = pl.any_horizontal(folded(pl.lit(text)) == folded(form) for text in readings)
    is_true = doubtful.select(is_exact | (is_alike & ~pl.col("exact"))).to_series()
    return pl.concat([found.filter(is_plain), doubtful.filter(is_true)])


def _with_tags(forms: pl.DataFrame) -> pl.DataFrame:
    """Read `bank/N` also as the lemma "bank" with a tag that starts with N."""
    parts = pl.col("form").str.extract_groups(r"^(?<form>.+)/(?<tag>[^/\s]+)$").struct
    tagged = forms.with_columns(parts["form"], tag=" " + parts["tag"].str.to_lowercase())
    return pl.concat([forms.with_columns(tag=pl.lit("")), tagged.drop_nulls()])
