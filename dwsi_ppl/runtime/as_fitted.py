"""The models with which a finished run was fitted."""

from dataclasses import fields

from dwsi_ppl.errors import InputError
from dwsi_ppl.features.corpus_model import CorpusModel
from dwsi_ppl.features.encoder import Encoder
from dwsi_ppl.features.masked import MaskedModel
from dwsi_ppl.features.tokens import Tokeniser
from dwsi_ppl.inference.plan import Plan
from dwsi_ppl.models.registry import MODELS
from dwsi_ppl.runtime.encoding import Pretrained
from dwsi_ppl.runtime.jobs import Fitter
from dwsi_ppl.runtime.model_source import Source, find_model
from dwsi_ppl.runtime.settings import Settings
from dwsi_ppl.store.manifest import comparable
from dwsi_ppl.store.run import Run


def fitted_plan(run: Run, source: Source | None) -> Plan:
    return _plan(fitter_of(run, source))


def _plan(fitter: Fitter) -> Plan:
    return fitter.source.plan("gradient", fitter.settings.window, fitter.encoded, fitter.vectors)


def fitter_of(run: Run, source: Source | None) -> Fitter:
    settings = run.about["settings"]
    if source is None:
        if settings["model"] not in MODELS:
            raise InputError(
                f"the run was fitted with your own model ({settings['model']}), and holds no "
                "code. Give that model again with --model"
            )
        source = find_model(settings["model"])
    encoded = bool(settings["encoder"] or settings.get("lm") or "company" in run.corpus)
    encoded &= not run.about.get("substitutes_as_words")
    own = Settings(**{field.name: settings.get(field.name) for field in fields(Settings)})
    fitter = Fitter(source, own, encoded, bool(settings["vectors"]))
    if comparable(run.about) and _plan(fitter).fingerprint != settings["model_fingerprint"]:
        raise InputError(
            f"{source.file or source.name} is not the model that the run was fitted with"
        )
    return fitter


def pretrained_of(run: Run) -> Pretrained:
    return Pretrained(_encoder(run), _lm(run), run.about.get("substitutes_as_words", False))


def _encoder(run: Run) -> Encoder | None:
    if not run.about["encoder"]:
        return None
    for plain in (False, True):  # format 1 pooled every model plainly
        encoder = Encoder(run.about["encoder"], plain)
        if encoder.fingerprint.startswith(run.about["settings"]["encoder"]):
            return encoder
    raise InputError(f"the encoder {encoder.name} has changed since the run was fitted")


def _lm(run: Run) -> MaskedModel | CorpusModel | None:
    if "company" in run.corpus:
        return CorpusModel(run.corpus["company"], Tokeniser.from_json(run.about["tokeniser"]))
    lm = MaskedModel(run.about["lm"]) if run.about.get("lm") else None
    if lm and not lm.fingerprint.startswith(run.about["settings"]["lm"]):
        raise InputError(f"the language model {lm.name} has changed since the run was fitted")
    return lm
