"""The models that `--model` knows by name."""

from pathlib import Path

from dwsi_ppl.models.constants import run_file
from dwsi_ppl.models.contract import ModelFile


def _built_in(file: str, part: str | None = None) -> ModelFile:
    """It is run as a user's file is, so that an edited copy finds its programs compiled."""
    module = run_file(Path(__file__).with_name(f"{file}.py"), f"{__package__}.{file}")
    model = ModelFile.of(getattr(module, part) if part else module)
    return model._replace(constants=module.__constants__, is_built_in=True)


MODELS = {name: _built_in(name) for name in ("onset", "hdp", "neo", "scan", "detm")}
MODELS["detm-paper"] = _built_in("detm", "PAPER")
