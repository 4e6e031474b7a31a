"""The dictionary form of a word, by simplemma."""

from collections.abc import Collection, Iterable
from functools import lru_cache

import polars as pl

from dwsi_ppl.errors import InputError
from dwsi_ppl.features.languages import UNDETERMINED
from dwsi_ppl.features.normal_form import folded, normal

# Codes that stand for several of simplemma's languages, or that it spells otherwise.
_CODES = {"no": "nb nn", "nb": "nb nn", "nn": "nn nb", "bs": "hbs", "hr": "hbs", "sr": "hbs"}
_UNINFLECTED = ("km", "lo", "my", "th", "vi", "zh")


def of(words: pl.Series, language: str) -> pl.Series:
    """The folded lemma of each word as it is written. An unknown word is its own lemma."""
    if codes := _codes(language):
        # The Persian dictionary needs the non-joiner, which the normal form drops.
        parts = pl.lit(words).str.split("\u200c").list.eval(normal(pl.element()))
        written = pl.select(parts.list.join("\u200c")).to_series()
        words = pl.Series([_lemma(word, codes) for word in written.to_list()], dtype=pl.String)
    elif language not in _UNINFLECTED:
        shown = "this text's language" if language == UNDETERMINED else repr(language)
        raise InputError(
            f"--forms all does not know {shown}. List the forms yourself, as in "
            f"--targets 'bank|banks', or give --language: {', '.join(sorted(_supported()))}"
        )
    return pl.select(folded(pl.lit(words))).to_series()


def foreign(words: Iterable[str], language: str) -> set[str]:
    """The lower-cased `words` that the language's dictionary lacks. Without one, there are none."""
    from simplemma import is_known

    codes = _codes(language)
    return {word for word in words if codes and word.strip() and not is_known(word, codes)}


def _codes(language: str) -> tuple[str, ...]:
    return tuple(code for code in _CODES.get(language, language).split() if code in _supported())


def _supported() -> Collection[str]:
    from simplemma.strategies.dictionaries.dictionary_factory import SUPPORTED_LANGUAGES

    return SUPPORTED_LANGUAGES


@lru_cache(maxsize=1 << 19)
def _lemma(word: str, codes: tuple[str, ...]) -> str:
    from simplemma import lemmatize

    return lemmatize(word.title() if word.isupper() else word, codes) if word.strip() else word
