"""A model's files: in a folder, else already downloaded, else from the Hugging Face hub."""

import hashlib
import json
import sys
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from dwsi_ppl.cache import cache_folder
from dwsi_ppl.errors import InputError

TOKENISERS = ("tokenizer.json", "vocab.txt")
ONNX = ("onnx/model.onnx", "model.onnx")
SAFETENSORS = ("model.safetensors", "model.safetensors.index.json")
_SETTINGS = [*TOKENISERS, "*config*.json", "modules.json"]


class DownloadError(InputError):
    """The model is not on this machine, and the hub could not give it."""

    def __init__(self, name: str, error: Exception) -> None:
        self.cause = str(error).strip().partition("\n")[0]
        super().__init__(
            f"{name}: no such folder, and it could not be downloaded from the Hugging Face hub "
            f"({self.cause}). Check the name and the network, or copy the model's files into a "
            "folder and name that."
        )


def find(name: str, networks: Sequence[str], check: Callable[[Path], object]) -> tuple[Path, Path]:
    """The model's folder, and the first of `networks` that it has.

    `check` is given the folder before safetensors are downloaded, and may refuse it.
    """
    if (folder := Path(name).expanduser()).exists():
        return folder, _network(folder, networks, name)
    import huggingface_hub  # It is slow to import.

    cached = None
    with suppress(OSError, ValueError):
        place = huggingface_hub.snapshot_download(
            name, allow_patterns=_SETTINGS, local_files_only=True
        )
        cached = Path(place), _network(Path(place), networks, name)
    # Another program may have cached only some of the files, so ours leave a receipt.
    if cached and _is_whole(cached[0]):
        return cached
    try:
        folder = _download(name, networks, check)
    except InputError:
        raise
    except Exception as error:  # The hub's errors share no other base.
        if cached:
            return cached
        raise DownloadError(name, error) from error
    return folder, _network(folder, networks, name)


def _download(name: str, networks: Sequence[str], check: Callable[[Path], object]) -> Path:
    """The settings come first. Then one network at a time, as many models come in every form."""
    from huggingface_hub import snapshot_download

    folder = Path(snapshot_download(name, allow_patterns=_SETTINGS))
    for network in networks:
        if network in SAFETENSORS:
            check(folder)
        shards = "model-*-of-*.safetensors" if network.endswith(".json") else f"{network}?data"
        wanted = [*_SETTINGS, network, shards]
        if not (folder / network).is_file():
            _announce(name, wanted)
        folder = Path(snapshot_download(name, allow_patterns=wanted))
        if (folder / network).is_file():
            break
    if receipt := _receipt(folder):
        with suppress(OSError):
            receipt.write_text("\n".join(_files(folder)), encoding="utf-8")
    return folder


def _announce(name: str, files: list[str]) -> None:
    """A download is shown even where progress is not, since it may be a gigabyte."""
    from huggingface_hub import snapshot_download

    with suppress(Exception):  # Any fault will show in the download itself.
        listed = snapshot_download(name, allow_patterns=files, dry_run=True)
        if size := sum(file.file_size or 0 for file in listed if file.will_download):
            message = f"Downloading {name} ({size / 1e6:,.0f} MB) from Hugging Face, once."
            print(message, "Your text stays on this machine.", file=sys.stderr)


def _is_whole(folder: Path) -> bool:
    """Whether it still has every file that we downloaded."""
    if not ((receipt := _receipt(folder)) and receipt.exists()):
        return False
    return {*receipt.read_text(encoding="utf-8").split("\n")} <= {*_files(folder)}


def _files(folder: Path) -> list[str]:
    return [path.relative_to(folder).as_posix() for path in folder.rglob("*")]


def _receipt(folder: Path) -> Path | None:
    receipts = cache_folder("models")
    return receipts and receipts / hashlib.sha256(bytes(folder.resolve())).hexdigest()[:32]


def _network(folder: Path, networks: Sequence[str], name: str) -> Path:
    for network in networks:
        if (folder / network).is_file() and any((folder / n).is_file() for n in TOKENISERS):
            return folder / network
    raise InputError(
        f"{name}: a model is a folder with {' or '.join(TOKENISERS)}, and {' or '.join(networks)}. "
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
