"""A model's files: in a folder, else already downloaded, else from the Hugging Face hub."""

import hashlib
import json
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from types import ModuleType
from typing import Any

from dwsi_ppl.errors import InputError, import_extra

TOKENISER = "tokenizer.json"
ONNX = ("onnx/model.onnx", "model.onnx")
SAFETENSORS = ("model.safetensors",)
_SETTINGS = [TOKENISER, "*config*.json", "modules.json"]


def library(module: str) -> ModuleType:
    return import_extra(module, "encoder", "A pretrained transformer")


def find(name: str, networks: Sequence[str]) -> tuple[Path, Path]:
    """The model's folder, and the first of `networks` that it has."""
    if (folder := Path(name).expanduser()).exists():
        return folder, _network(folder, networks, name)
    hub, downloaded = library("huggingface_hub"), None
    with suppress(OSError, ValueError):
        folder = Path(hub.snapshot_download(name, allow_patterns=TOKENISER, local_files_only=True))
        downloaded = folder, _network(folder, networks, name)
    if downloaded and (folder / "config.json").is_file():  # An old download may lack it.
        return downloaded
    try:
        for network in networks:  # one at a time, since many models come in every form
            wanted = [*_SETTINGS, network, f"{network}?data"]
            folder = Path(hub.snapshot_download(name, allow_patterns=wanted))
            if (folder / network).is_file():
                break
    except Exception as error:  # the hub's errors share no other base
        if downloaded:
            return downloaded
        cause = str(error).strip().partition("\n")[0]
        raise InputError(
            f"{name}: no such folder, and it could not be downloaded from the Hugging Face hub "
            f"({cause}). Check the name and the network, or copy the model's files into a folder "
            "and name that."
        ) from error
    return folder, _network(folder, networks, name)


def _network(folder: Path, networks: Sequence[str], name: str) -> Path:
    for network in networks:
        if (folder / network).is_file() and (folder / TOKENISER).is_file():
            return folder / network
    raise InputError(
        f"{name}: a model is a folder with {TOKENISER} and {' or '.join(networks)}. "
        "The save_pretrained methods of the transformers package write these from other forms."
    )


def settings(path: Path) -> Any:
    """What a JSON file of the model holds, or nothing if the model has no such file."""
    try:
        return json.loads(path.read_bytes()) if path.is_file() else {}
    except ValueError as error:
        raise InputError(f"{path}: not valid JSON ({error})") from error


def digests(paths: Iterable[Path]) -> bytes:
    def digest(path: Path) -> bytes:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").digest()

    return b"".join(map(digest, paths))


def fingerprint(recipe: str, files: bytes) -> str:
    """Changes with the model's `files`, and with the `recipe` by which it is used."""
    return hashlib.sha256(recipe.encode() + files).hexdigest()[:32]


def tokeniser(folder: Path, most: int) -> Any:
    """Settings go in through the file's JSON, which tokenizers 0.x and 1.x read alike."""
    config = settings(folder / TOKENISER)
    most = min((config.get("truncation") or {}).get("max_length", most), most)
    truncation = {"direction": "Right", "max_length": most, "strategy": "LongestFirst", "stride": 0}
    config |= {"padding": None, "truncation": truncation}
    loaded = library("tokenizers").Tokenizer.from_str(json.dumps(config))
    return loaded.compile() if hasattr(loaded, "compile") else loaded
