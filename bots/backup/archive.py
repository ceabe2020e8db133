"""The backup's file: a tar archive in Zstandard, and then the SHA-256 of that, in a frame which `zstd` passes over."""

import hashlib
import io
import os
import struct
import tarfile
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, BinaryIO

import zstandard
from pydantic import AwareDatetime, BaseModel

from skills.tar_headers import BoundedHeader
from storage.blobs import sync

FORMAT = 1
MANIFEST, TABLES, FILES = "backup.json", "tables", "files"
CHUNK = 2**20
_MARK = b"\nhartline sha256 "
_SEAL = struct.pack("<II", 0x184D2A50, len(_MARK) + 64) + _MARK
_SEAL_BYTES = len(_SEAL) + 64


class Unusable(Exception):
    """The message goes on from the file's name."""


class Heading(BaseModel):
    """What the manifest of every format will have."""

    format: int
    release: str


class Manifest(Heading):
    revision: str
    taken_at: AwareDatetime
    database: str
    columns: dict[str, list[str]]
    last_ids: dict[str, int]


class Writer:
    def __init__(self, tar: tarfile.TarFile) -> None:
        self._tar = tar

    def add(self, member: tarfile.TarInfo, content: IO[bytes] | None = None) -> None:
        self._tar.addfile(member, content)
        _forget(self._tar)

    def add_bytes(self, name: str, content: bytes) -> None:
        member = tarfile.TarInfo(name)
        member.size, member.mode, member.mtime = len(content), 0o600, int(time.time())
        self.add(member, io.BytesIO(content))


@contextmanager
def writing(path: Path) -> Iterator[Writer]:
    """The file is private, and gets its name only once it is whole and on the disk."""
    descriptor, partial = tempfile.mkstemp(dir=path.parent, prefix=".hartline-", suffix=".partial")
    try:
        with os.fdopen(descriptor, "w+b") as file:
            with (
                zstandard.ZstdCompressor().stream_writer(file, closefd=False) as packed,
                tarfile.open(fileobj=packed, mode="w|", encoding="utf-8") as tar,
            ):
                yield Writer(tar)
            file.write(_SEAL + _digest(file, file.tell()).encode())
        sync(Path(partial))
        Path(partial).replace(path)
        sync(path.parent)
    finally:
        Path(partial).unlink(missing_ok=True)


def checksum(file: BinaryIO) -> str:
    """Raises Unusable unless every byte is as it was written."""
    if file.read(4) != zstandard.FRAME_HEADER:
        raise Unusable("is not a Hartline backup")
    length = file.seek(max(0, file.seek(0, os.SEEK_END) - _SEAL_BYTES))
    if not (seal := file.read()).startswith(_SEAL):
        raise Unusable("is cut off, or is not a Hartline backup: it does not end in a checksum")
    if seal != _SEAL + (digest := _digest(file, length)).encode():
        raise Unusable("is damaged: it does not match its checksum")
    return digest


def members(file: BinaryIO) -> Iterator[tuple[tarfile.TarInfo, IO[bytes]]]:
    """Each with its content, which can be read until the next is asked for."""
    file.seek(0)
    with (
        zstandard.ZstdDecompressor().stream_reader(file, closefd=False) as plain,
        tarfile.open(fileobj=plain, mode="r|", encoding="utf-8", tarinfo=BoundedHeader) as tar,
    ):
        while member := tar.next():
            yield member, (tar.extractfile(member) if member.isreg() else None) or io.BytesIO()
            _forget(tar)


def _forget(tar: tarfile.TarFile) -> None:
    """It would keep a record of every member."""
    tar.members.clear()  # type: ignore[attr-defined]


def _digest(file: IO[bytes], length: int) -> str:
    digest = hashlib.sha256()
    for at in range(file.seek(0), length, CHUNK):
        digest.update(file.read(min(CHUNK, length - at)))
    return digest.hexdigest()
