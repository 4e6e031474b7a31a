"""Finding targets in text: one pass over its tokens, however many targets there are."""

import numpy as np
import polars as pl

from dwsi_ppl.corpus.tokens import LETTER, WORD, composed, folded


class Tokens:
    """The words and punctuation marks of a batch of texts, as one long `table`.

    A token is matched by its `lemma`, which is the token itself unless the batch lists `lemmas`
    and `tags`, one for each space-separated word.
    """

    def __init__(self, batch: pl.DataFrame, tokenised: bool) -> None:
        self.tagged = "lemmas" in batch
        self.pattern = r"\s*\S+" if tokenised or self.tagged else rf"\s*(?:{WORD}|\S)"
        self._texts = batch["text"]
        pieces = self._texts.str.extract_all(self.pattern)
        counts = pieces.list.len().to_numpy().astype(np.int64)
        self._text = np.repeat(np.arange(len(batch)), counts)
        self._first, self._last = counts.cumsum() - counts, counts.cumsum() - 1
        self._pieces = _flat(pieces)  # each token with the space before it
        self.table = (
            self._pieces.str.strip_chars_start()
            .to_frame("token")
            .with_columns(
                text=self._text,
                lemma=_flat(batch["lemmas"]) if self.tagged else "token",
                word=folded(pl.col("token")),
                is_word=pl.col("token").str.contains(LETTER),
            )
            .with_columns(key=folded(pl.col("lemma")) if self.tagged else "word")
        )
        if self.tagged:
            self.table = self.table.with_columns(tags=_flat(batch["tags"]))

    def find(self, forms: pl.DataFrame) -> pl.DataFrame:
        """Each hit's `target`, `text` and `first` and `last` token, in the order of the text."""
        forms = _with_tags(forms) if self.tagged else forms
        parts = pl.col("form").str.extract_all(self.pattern)
        forms = forms.with_columns(
            key=folded(pl.col("form")), opening=folded(parts.list.first()), size=parts.list.len()
        )
        keys = self.table["key"]
        starts = keys.is_in(forms["opening"].implode()).arg_true().cast(pl.Int64)
        hits = [
            self._phrases(starts.filter(keys[starts].is_in(group["opening"].implode())), size)
            .join(group, "key")
            .filter(~pl.col("exact") | (pl.col("phrase") == pl.col("form")))
            for (size,), group in forms.group_by("size")
        ]
        found = pl.concat(hits)
        if self.tagged:
            tags = pl.lit(self.table["tags"][found["first"]])
            found = found.filter(tags.str.contains(pl.col("tag"), literal=True))
        # Where two forms of a target overlap, the earlier and then the longer one counts.
        reached = pl.col("last").cum_max().shift(fill_value=-1).over("target")
        return (
            found.sort("first", "last", "target", descending=[False, True, False])
            .filter(pl.col("first") > reached)
            .select("target", "text", "first", "last")
        )

    def _phrases(self, starts: pl.Series, size: int) -> pl.DataFrame:
        """The runs of `size` tokens from each start, with any white space as one space."""
        first = starts.to_numpy()
        first = first[first + size - 1 <= self._last[self._text[first]]]
        parts = [pl.lit(self.table["lemma"][first])]
        for step in range(1, size):
            spaced = pl.lit(self._pieces[first + step]).str.contains(r"^\s")
            parts += [
                pl.when(spaced).then(pl.lit(" ")).otherwise(pl.lit("")),
                pl.lit(self.table["lemma"][first + step]),
            ]
        runs = pl.DataFrame({"text": self._text[first], "first": first, "last": first + size - 1})
        phrase = pl.concat_str(parts)
        return runs.with_columns(phrase=composed(phrase), key=folded(phrase))

    def cut(self, hits: pl.DataFrame, reach: int) -> pl.DataFrame:
        """Each hit's `left`, `word` and `right`, up to `reach` words a side, and its offsets."""
        text, first, last = (hits[name].to_numpy() for name in ("text", "first", "last"))
        words = self.table["is_word"].to_numpy().cumsum()
        before = words[first] - self.table["is_word"][first].to_numpy()
        low = np.where(before > reach, np.searchsorted(words, before - reach + 1), 0)
        high = np.searchsorted(words, words[last] + reach + 1) - 1
        low, high = np.maximum(low, self._first[text]), np.minimum(high, self._last[text])

        # Slicing by bytes takes no longer at the end of a book than at its start.
        byte, character = map(
            _running, (self._pieces.str.len_bytes(), self._pieces.str.len_chars())
        )
        raw = pl.lit(self._texts.cast(pl.Binary)[text])
        origin = self._first[text]

        def between(begin: np.ndarray, end: np.ndarray) -> pl.Expr:
            offset, length = byte[begin] - byte[origin], byte[end] - byte[begin]
            piece = raw.bin.slice(pl.lit(pl.Series(offset)), pl.lit(pl.Series(length)))
            return piece.cast(pl.String)

        opening = self.table["token"][first].str.len_chars().to_numpy()
        return hits.select("target", "text").with_columns(
            left=between(low, first),
            word=between(first, last + 1),
            right=between(last + 1, high + 1),
            start=character[first + 1] - opening - character[origin],
            end=character[last + 1] - character[origin],
        )


def _with_tags(forms: pl.DataFrame) -> pl.DataFrame:
    """Read `bank/N` also as the lemma "bank" with a tag that starts with N."""
    parts = pl.col("form").str.extract_groups(r"^(?<form>.+)/(?<tag>[^/\s]+)$").struct
    tagged = forms.with_columns(parts["form"], tag=" " + parts["tag"].str.to_lowercase())
    return pl.concat([forms.with_columns(tag=pl.lit("")), tagged.drop_nulls()])


def _flat(lists: pl.Series) -> pl.Series:
    return lists.explode(empty_as_null=False, keep_nulls=False)


def _running(lengths: pl.Series) -> np.ndarray:
    return np.concatenate([[0], lengths.to_numpy().cumsum(dtype=np.int64)])
