"""Which pretrained language model reads a corpus, if any does."""

import warnings
from collections.abc import Sequence

import polars as pl

from dwsi_ppl.corpus.gather import Corpus
from dwsi_ppl.errors import DwsiWarning, InputError
from dwsi_ppl.features import languages
from dwsi_ppl.features.passages import passages
from dwsi_ppl.features.pretrained.hub import DownloadError
from dwsi_ppl.features.pretrained.language_model import LanguageModel

_SAMPLED_USES = 300
_ALMOST_NONE = 0.25  # of the running words


def sample_texts(corpus: Corpus) -> list[str]:
    """The passages of a few uses from all over the input."""
    step = max(sum(corpus.sizes.values()) // _SAMPLED_USES, 1)
    batches = corpus.batches("left", "word", "right")
    sample = pl.concat((uses.gather_every(step) for uses in batches), how="diagonal")
    return [passage.text for passage in passages(sample)]


def for_language(language: str, texts: Sequence[str], is_asked_for: bool) -> LanguageModel | None:
    """The default model, or None where none reads the text. Without a network this raises."""
    if name := languages.model_for(language):
        try:
            model = LanguageModel(name)
        except DownloadError as error:
            raise InputError(
                f"the language model {name} is not on this machine, and could not be downloaded "
                f"({error.cause}). Try again with a network, or name a folder with --lm. Or add "
                "--no-lm (in Python, lm=False) to go by context words, which find senses less well"
            ) from error
        if model.reads(texts):
            return model
    if is_asked_for or language != languages.UNDETERMINED:
        message = (
            f"no default language model reads this text (language: {language}), so senses go by "
            "context words. Correct the language with --language, or name a model with --lm"
        )
        warnings.warn(message, DwsiWarning, stacklevel=5)
    return None


def check_reads(model: LanguageModel, language: str, texts: Sequence[str]) -> None:
    """Raises if a model that the user named cannot read the text."""
    suitable = languages.model_for(language)
    if language == languages.UNDETERMINED:  # It may be a code that this model was made for.
        reads = model.reads(texts, _ALMOST_NONE)
    else:
        is_a_default = model.name in (languages.ENGLISH_LM, languages.MULTILINGUAL_LM)
        reads = model.reads(texts) and not (is_a_default and suitable is None)
    if not reads:
        instead = f"Without a name, --lm takes {suitable}" if suitable else "Try --no-lm"
        raise InputError(
            f"{model.name} cannot read this text (language: {language}), so its senses would be "
            f"chance. {instead}"
        )
