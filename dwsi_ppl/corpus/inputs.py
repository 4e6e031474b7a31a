from pathlib import Path
from dwsi_ppl.corpus.streams import File
from dwsi_ppl.errors import InputError


def list_files(inputs, options):
    paths = [Path(inputs)] if isinstance(inputs, str | Path) else list(map(Path, inputs))
    for path in paths:
        if not path.is_file():
            raise InputError(f"{path}: no such file")
    return [File(path, path.name) for path in paths]
