"""The dictionary form of a word, by simplemma."""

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
    from simplemma.strategies.dictionaries.dictionary_factory import SUPPORTED_LANGUAGES

    codes = tuple(_CODES.get(language, language).split())
    if codes[0] in SUPPORTED_LANGUAGES:
        written = pl.select(normal(pl.lit(words))).to_series()
        words = pl.Series([_lemma(word, codes) for word in written.to_list()], dtype=pl.String)
    elif language not in _UNINFLECTED:
        cause = "cannot tell the text's language"
        raise InputError(
            f"--forms all {cause if language == UNDETERMINED else f'does not know {language!r}'}. "
            "List the forms yourself, as in --targets 'bank|banks', or give --language: "
            + ", ".join(sorted(SUPPORTED_LANGUAGES))
        )
    return pl.select(folded(pl.lit(words))).to_series()


@lru_cache(maxsize=1 << 19)
def _lemma(word: str, codes: tuple[str, ...]) -> str:
    from simplemma import lemmatize

    return lemmatize(word.title() if word.isupper() else word, codes) if word.strip() else word
