"""Which written forms count for each target: those that are listed, or all that inflect them."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import product

import polars as pl

from dwsi_ppl.corpus.options import ReadOptions
from dwsi_ppl.corpus.targets import Targets, form_table
from dwsi_ppl.features import languages, lemmas
from dwsi_ppl.features.normal_form import fold, folded

_UNDOTTED = str.maketrans("ё", "е")  # Russian dictionaries differ in this.
_SHOWN = 12  # forms of a target
_ENDING = 3  # An ending has at most so many letters.
_MANY, _MANY_SHARE = 3, 0.2  # Passed-over uses are mentioned from this number, and share of hits.


class Forms:
    def __init__(self, options: ReadOptions) -> None:
        self._options, self.language = options, options.language
        self._targets = options.target_forms or options.default_forms or {}
        self._listed = form_table(self._targets, options.case_sensitive)
        self._taken: dict[str, Counter[str]] = defaultdict(Counter)

    def note_language(self, texts: pl.Series) -> None:
        """The first texts show the language, if it is needed and was not given."""
        if self._options.forms == "all" and self.language is None:
            self.language = languages.of_texts(texts)

    def among(self, words: pl.Series, listed: pl.DataFrame | None = None) -> pl.DataFrame:
        """The `form_table` of the targets, or one that is `listed`, with its inflected `words`."""
        listed = self._listed if listed is None else listed
        if self._options.forms != "all" or listed.is_empty():
            return listed
        assert self.language is not None
        inflections = defaultdict(list)
        for word, lemma in zip(words, lemmas.of(words, self.language), strict=True):
            inflections[lemma.translate(_UNDOTTED)].append(word)
        rows = [
            (target, inflected, True)
            for target, form, exact in listed.rows()
            for inflected in _inflected(form, inflections)
            if not exact or inflected.startswith(form)  # "CDs" is a form of CD, and "cds" is not.
        ]
        return pl.concat([listed, pl.DataFrame(rows, listed.schema, orient="row")])

    def count(self, uses: pl.DataFrame) -> None:
        if self._options.forms == "all":
            counts = uses.group_by("target", folded(pl.col("word")), maintain_order=True).len()
            for target, form, count in counts.rows():
                self._taken[target][form] += count

    def lines(self, sizes: dict[str, int], word_counts: pl.DataFrame | None) -> list[str]:
        """What to tell the user: the forms that were taken, or else those that were passed over."""
        if self._options.forms == "all":
            return [f"Forms of {name}: {_listed(forms)}." for name, forms in self._taken.items()]
        if word_counts is None:
            return []
        passed = {
            target: others
            for target, others in _with_endings(self._targets, word_counts)
            if others.total() >= max(_MANY, _MANY_SHARE * sizes.get(target, 0))
        }
        if not passed:
            return []
        return [
            f"Passed over: {_listed(sum(passed.values(), Counter()))}. If these are forms of your "
            "targets, add --forms all."
        ]


def _inflected(form: str, inflections: dict[str, list[str]]) -> Iterator[str]:
    """In a phrase, any of the words may be inflected."""
    parts = re.split(r"([ -])", form)
    choices = (
        dict.fromkeys([part, *inflections.get(key.translate(_UNDOTTED), ())])
        for part, key in zip(parts, fold(*parts), strict=True)
    )
    return map("".join, product(*choices))


def _with_endings(targets: Targets, counts: pl.DataFrame) -> Iterator[tuple[str, Counter[str]]]:
    """The words that look like each target with an ending. No lemmatiser is loaded for a hint."""
    totals = counts.group_by("word").agg(pl.sum("count")).sort("word")
    listed = fold(*(form for forms in targets.values() for form in forms))
    totals = totals.remove(pl.col("word").is_in(listed))
    for target, key in zip(targets, fold(*targets), strict=True):
        stem = key[:-1] if len(key) > 4 else key  # as in "study" and "studies"
        first, last = totals["word"].search_sorted(pl.Series([stem, f"{stem}\uffff"]))
        alike, length = totals[first:last], pl.col("word").str.len_chars()
        if re.match("[\u05d0-\u06ff]", key):  # Hebrew and Arabic join small words to the front.
            alike = totals.filter(pl.col("word").str.contains(stem, literal=True))
        alike = alike.filter(length.is_between(len(key), len(stem) + _ENDING))
        yield target, Counter(dict(alike.rows()) if len(key.encode()) > _ENDING else {})


def _listed(counts: Counter[str]) -> str:
    shown = ", ".join(f"{form} {count:,}" for form, count in counts.most_common(_SHOWN))
    return shown + (f" and {len(counts) - _SHOWN} more" if len(counts) > _SHOWN else "")
