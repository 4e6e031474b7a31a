"""The zip archives in which Word, Excel and EPUB keep their parts. Nothing is unpacked to disk."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from zipfile import ZipFile

from dwsi_ppl.corpus import limits, streams
from dwsi_ppl.corpus.streams import File
from dwsi_ppl.errors import InputError


@dataclass(frozen=True)
class Part(File):
    archive: ZipFile = field(kw_only=True)
    member: str = field(kw_only=True)

    def chunks(self, size: int | None = None) -> Iterator[bytes]:
        with self.archive.open(self.member) as stream:
            while chunk := stream.read(size or streams.BLOCK):
                yield chunk


@contextmanager
def opened(file: File, kind: str) -> Iterator[ZipFile]:
    """The archive, once its size is checked. zipfile never unpacks more than is declared."""
    with file.seekable() as source, damage_named(file.name, kind), ZipFile(source) as archive:
        unpacked = sum(member.file_size for member in archive.infolist())
        limits.check_expansion(file.path.stat().st_size, unpacked, file.name)
        yield archive


def part(file: File, archive: ZipFile, member: str) -> Part:
    return Part(file.path, f"{file.name}, {member}", archive=archive, member=member)


@contextmanager
def damage_named(place: str, kind: str) -> Iterator[None]:
    """Libraries fail on a damaged file with errors of any type."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"{place}: not a sound {kind} ({error})") from error
