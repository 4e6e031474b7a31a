"""From the paths that a user gives to the files to read, each with a distinct short name."""

import os
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from dwsi_ppl.corpus.formats import parlamint
from dwsi_ppl.corpus.formats.guessing import SUFFIXES, XML_ROOTS
from dwsi_ppl.corpus.formats.lines import semeval_place
from dwsi_ppl.corpus.formats.wug import clusters_of, is_wug
from dwsi_ppl.corpus.formats.xml_events import root_of
from dwsi_ppl.corpus.options import FilePath, ReadOptions
from dwsi_ppl.corpus.streams import File
from dwsi_ppl.corpus.targets import as_file
from dwsi_ppl.errors import DwsiWarning, InputError
from dwsi_ppl.files import is_litter

_READ_IN_FOLDERS = {*SUFFIXES, ".txt", ".text", ".md", ".conll", ""}


def list_files(inputs: FilePath | Sequence[FilePath], options: ReadOptions) -> list[File]:
    paths = [inputs] if isinstance(inputs, str | os.PathLike) else inputs
    if not isinstance(paths, Sequence) or not paths:
        raise InputError("the input is a path, a list of paths or a pandas data frame")
    files = []
    for path in map(Path, paths):
        if path.is_dir():
            files += _in_folder(path, options)
        elif path.is_file():
            files.append(File.named(path, options.encoding))
        else:
            cause = "not a regular file" if path.exists() else "no such file or folder"
            raise InputError(f"{path}: {cause}")
    for path, count in Counter(file.path.resolve() for file in files).items():
        if count > 1:
            raise InputError(f"{path.name} is given twice")
    return _told_apart(files)


def side_files(files: Sequence[File], options: ReadOptions) -> list[File]:
    """Further files on which the uses depend."""
    tables = [clusters_of(file) if is_wug(file) else parlamint.table_of(file) for file in files]
    return [*map(File.named, _option_files(options)), *filter(None, tables)]


def _option_files(options: ReadOptions) -> list[Path]:
    values = options.targets, options.metadata, options.mesh, options.stop_words
    return [path for value in values if (path := as_file(value))]


def _in_folder(folder: Path, options: ReadOptions) -> list[File]:
    aside = {path.resolve() for path in _option_files(options)}
    files = [
        File(path, path.relative_to(folder).as_posix(), options.encoding)
        for path in _paths_under(folder, aside | {folder.resolve(), *folder.resolve().parents})
        if not (is_litter(path) or parlamint.is_table(path))
    ]
    if graphs := [file for file in files if is_wug(file)]:
        return graphs
    if places := {file: place for file in files if (place := semeval_place(file))}:
        kind = min(place["kind"] for place in places.values())  # "lemma" is preferred to "token".
        return [file for file, place in places.items() if place["kind"] == kind]
    for file in files:
        if file.name.lower().startswith("metadata.") and not options.metadata:
            raise InputError(f"to date the files of {folder}, add --metadata {file.path}")
    kept = [file for file in files if _is_corpus_file(file, options)]
    if not kept:
        raise InputError(f"{folder} holds no file of a known format")
    if left := sorted(file.name for file in {*files} - {*kept}):
        more = f" and {len(left) - 5:,} more" if left[5:] else ""
        message = f"{folder}: left out {', '.join(left[:5])}{more}, as not part of a corpus"
        warnings.warn(message, DwsiWarning, stacklevel=2)
    return kept


def _paths_under(folder: Path, seen: set[Path]) -> Iterator[Path]:
    """Links are followed, but to nothing that was `seen` already. Hidden names are passed over."""
    for path in sorted(folder.iterdir()):
        # A browser saves a page's frames and adverts in a folder beside it.
        of_a_page = path.name.endswith("_files") and Path(f"{str(path)[:-6]}.html").is_file()
        if of_a_page or path.name.startswith((".", "__MACOSX")):
            continue
        if not path.exists():
            warnings.warn(f"{path}: the link leads nowhere", DwsiWarning, stacklevel=2)
        elif (real := path.resolve()) not in seen:
            seen.add(real)
            yield from _paths_under(path, seen) if path.is_dir() else [path] * path.is_file()


def _is_corpus_file(file: File, options: ReadOptions) -> bool:
    if Path(file.name).stem.lower() in ("readme", "license", "licence", "targets"):
        return False
    if file.suffix == ".xml" and not options.format:  # An archive's METS files hold no text.
        return root_of(file) in ("", *XML_ROOTS)
    return bool(options.format) or file.suffix in _READ_IN_FOLDERS


def _told_apart(files: list[File]) -> list[File]:
    """Put folders before the names that several files share."""
    while len(counts := Counter(file.name for file in files)) < len(files):
        files = [_with_folder(file) if counts[file.name] > 1 else file for file in files]
    # A name that is not valid Unicode could not be stored.
    return [replace(file, name=file.name.encode(errors="replace").decode()) for file in files]


def _with_folder(file: File) -> File:
    return replace(file, name="/".join(file.path.absolute().parts[-file.name.count("/") - 2 :]))
