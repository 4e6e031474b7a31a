"""Opening the models with which a finished run was fitted, and checking that they are the same."""

from dwsi_ppl.errors import InputError
from dwsi_ppl.features.corpus_model import CorpusModel
from dwsi_ppl.features.encoder import Encoder
from dwsi_ppl.features.pretrained.language_model import LanguageModel
from dwsi_ppl.models.registry import MODELS
from dwsi_ppl.runtime.encoding import LanguageModels
from dwsi_ppl.runtime.fitter import Fitter
from dwsi_ppl.runtime.model_source import ModelSource, find_model
from dwsi_ppl.store.run import Run


def fitter_of(run: Run, source: ModelSource | None) -> Fitter:
    """A user's own model must be given again as the `source`."""
    settings = run.about.settings
    if source is None and settings.model not in MODELS:
        raise InputError(
            f"the run was fitted with your own model ({settings.model}), and holds no "
            "code. Give that model again with --model"
        )
    fitter = Fitter(source := source or find_model(settings.model), settings)
    if run.about.has_todays_versions and fitter.plan.fingerprint != settings.model_fingerprint:
        name = source.file or source.name
        raise InputError(f"{name} is not the model that the run was fitted with")
    return fitter


def language_models_of(run: Run) -> LanguageModels:
    about, settings = run.about, run.about.settings
    if settings.corpus_model:
        return LanguageModels(lm=CorpusModel(run.corpus["corpus_model"], about.tokeniser))
    encoder = Encoder(about.encoder, about.plain_pooling) if about.encoder else None
    if encoder and encoder.fingerprint[:12] != settings.encoder:
        raise InputError(f"the encoder {encoder.name} has changed since the run was fitted")
    if about.lm is None:
        return LanguageModels(encoder)
    if (model := LanguageModel(about.lm, about.precision)).fingerprint[:12] != settings.lm:
        raise InputError(f"the language model {model.name} has changed since the run was fitted")
    return LanguageModels(encoder).with_pretrained(model, as_words=not settings.views)
