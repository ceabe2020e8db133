"""Zip and tar archives. Each member is read to its end, since that is where damage shows."""

import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from core.inspection.readers.contents import UNPACKED_BYTES, Contents, Unreadable, counted
from core.inspection.readers.plain import is_text

MEMBER_BYTES = 100_000
"""How much of one member's text is kept, so that a long one leaves room for the others."""


def read_zip(path: Path, contents: Contents) -> str:
    def members() -> Iterator[tuple[str, IO[bytes]]]:
        with zipfile.ZipFile(path) as archive:
            for member in archive.infolist():
                if member.flag_bits & 1:
                    raise Unreadable("it is protected by a password")
                if not member.is_dir():
                    yield member.filename, archive.open(member)

    return _read("zip", members(), contents)


def read_tar(path: Path, contents: Contents) -> str:
    def members() -> Iterator[tuple[str, IO[bytes]]]:
        with tarfile.open(path) as archive:
            for member in archive:
                if member.isfile() and (file := archive.extractfile(member)):
                    yield member.name, file

    return _read("tar", members(), contents)


def _read(called: str, members: Iterator[tuple[str, IO[bytes]]], contents: Contents) -> str:
    count, room = 0, UNPACKED_BYTES
    try:
        for name, file in members:
            if room <= 0 or contents.full():
                contents.cut = True
                return f"{called} archive, over {counted(count, 'file')}"
            count += 1
            contents.heading(name, 1)
            start = file.read(MEMBER_BYTES)
            size = len(start)
            while size < room and (chunk := file.read(2**20)):
                size += len(chunk)
            if is_text(text := start.decode(errors="replace")):
                contents.verbatim(text.rstrip())
                contents.cut |= size > len(start)
            if (room := room - size) <= 0:
                contents.cut = True
                return f"{called} archive that unpacks to over {UNPACKED_BYTES >> 20} MB"
    except (zipfile.BadZipFile, tarfile.TarError, zlib.error, EOFError):
        raise Unreadable(f"it is not a {called} archive, or is damaged or cut short") from None
    return f"{called} archive, {counted(count, 'file')}"
