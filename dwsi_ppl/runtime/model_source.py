"""Finding the model that the user means: by name, in a file, or in memory."""

import os
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from dwsi_ppl.cache import cache_folder
from dwsi_ppl.errors import InputError
from dwsi_ppl.inference.device import programs
from dwsi_ppl.inference.problem import Problem
from dwsi_ppl.inference.shares import groups
from dwsi_ppl.inference.structure import inspection
from dwsi_ppl.inference.structure.plan import Plan, make_plan
from dwsi_ppl.models import Options
from dwsi_ppl.models.constants import run_file
from dwsi_ppl.models.contract import ModelFile
from dwsi_ppl.models.registry import MODELS
from dwsi_ppl.settings import Settings


class ModelSource(NamedTuple):
    name: str  # It is a name in MODELS only if it is that model.
    model: ModelFile
    file: str | None = None

    def plan(self, settings: Settings) -> Plan:
        if folder := cache_folder("programs"):
            programs.use_cache(folder)
        with _blaming(self.file):
            given = settings.window, settings.views, bool(settings.vectors)
            return make_plan(self.model, settings.inference, *given)

    def check(self, plan: Plan, problem: Problem) -> None:
        with _blaming(self.file):
            inspection.check(plan, problem)

    def groups_fingerprint(self) -> str:
        with _blaming(self.file):
            return groups.fingerprint(self.model.groups)


def find_model(model: Any) -> ModelSource:
    if isinstance(model, str) and model in MODELS:
        return ModelSource(model, MODELS[model])
    if isinstance(model, str | os.PathLike):
        path = Path(model)
        if path.suffix != ".py":
            raise InputError(f"--model is one of {', '.join(MODELS)} or a .py file, not '{model}'")
        if not path.is_file():
            raise InputError(f"{path}: no such model file")
        with _blaming(str(path)):
            module = run_file(path, f"dwsi_model_{path.stem}")
        source = ModelSource(path.name, ModelFile.of(module), str(path))
    else:
        source = ModelSource(f"own:{getattr(model, '__name__', 'model')}", ModelFile.of(model))
    if not callable(source.model.model):
        raise InputError(f"{source.file or source.name} has no function model(data)")
    if not isinstance(source.model.options, Options):
        raise InputError(f"{source.file or source.name}: OPTIONS must be a dwsi_ppl.models.Options")
    if source.file is None:
        # A function in memory may read globals that have changed since it was last compiled.
        function = source.model.model
        source = source._replace(model=source.model._replace(model=lambda data: function(data)))
    return source


@contextmanager
def _blaming(file: str | None) -> Iterator[None]:
    """Turn a fault in a user's model file into an error that names the line."""
    try:
        yield
    except Exception as error:
        if file is None:
            raise
        lines = [f.lineno for f in traceback.extract_tb(error.__traceback__) if f.filename == file]
        line = error.lineno if isinstance(error, SyntaxError) else (lines or [None])[-1]
        kind = "" if isinstance(error, InputError) else f"{type(error).__name__}: "
        cause = str(error).partition("\n")[0]
        raise InputError(f"{file}{f', line {line}' if line else ''}: {kind}{cause}") from error
