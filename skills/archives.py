"""Unpacking an archive from a stranger. Only regular files are written, and only below the given folder."""

import shutil
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from lzma import LZMAError
from pathlib import Path, PurePosixPath
from typing import IO

from skills.errors import SkillError, printable
from skills.tar_headers import BoundedHeader

MAX_BYTES = 200 << 20
MAX_ENTRIES = 20_000
LONGEST_NAME = 1000
_TOO_MUCH = f"The source unpacks to over {MAX_BYTES >> 20} MB or {MAX_ENTRIES} entries."
SUFFIXES = (".zip", ".skill", ".tar.gz", ".tgz", ".tar")


@dataclass(frozen=True)
class Entry:
    name: str
    mode: int
    size: int
    content: Callable[[], IO[bytes] | None]


def unpack(archive: Path, folder: Path) -> list[Path]:
    """Returns where links and devices would have gone. They matter only if they are in a skill that is wanted."""
    try:
        if tar := _as_tar(archive):
            with tar:
                links = _write(_tar_entries(tar), folder)
                # The checksum comes after the last entry.
                tar.fileobj.read(1 << 20)
                return links
        if not zipfile.is_zipfile(archive):
            raise SkillError(printable(f"{archive.name} is not a zip or tar archive, or is cut short."))
        # zipfile loads the whole list of entries. Some of these marks may be of zips inside it.
        with archive.open("rb") as file:
            if sum(chunk.count(b"PK\1\2") for chunk in iter(partial(file.read, 1 << 20), b"")) > 5 * MAX_ENTRIES:
                raise SkillError(_TOO_MUCH)
        with zipfile.ZipFile(archive) as zipped:
            return _write(_zip_entries(zipped), folder)
    except (zipfile.BadZipFile, tarfile.TarError, zlib.error, LZMAError, EOFError, NotImplementedError) as error:
        raise SkillError(printable(f"{archive.name} cannot be unpacked: {error}.")) from None


def unpack_stream(stream: IO[bytes], folder: Path) -> list[Path]:
    with tarfile.open(fileobj=stream, mode="r|", tarinfo=BoundedHeader) as tar:
        return _write(_tar_entries(tar), folder)


def _as_tar(archive: Path) -> tarfile.TarFile | None:
    try:
        return tarfile.open(archive, tarinfo=BoundedHeader)
    except tarfile.ReadError:
        return None


def _zip_entries(zipped: zipfile.ZipFile) -> Iterator[Entry]:
    for info in zipped.infolist():
        if info.flag_bits & 1:
            raise SkillError("The archive has a password. Unpack it yourself, and install the folder.")
        # zipfile decompresses the other kinds without a bound, whatever size the entry states.
        if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise SkillError("The archive's compression is not supported. Unpack it yourself, and install the folder.")
        # Windows writes no mode, and some of its tools write backslashes.
        name, mode = info.filename.replace("\\", "/"), info.external_attr >> 16
        kind = stat.S_IFDIR if name.endswith("/") else stat.S_IFMT(mode) or stat.S_IFREG
        yield Entry(name, kind | stat.S_IMODE(mode), info.file_size, partial(zipped.open, info))


def _tar_entries(tar: tarfile.TarFile) -> Iterator[Entry]:
    while info := tar.next():
        # It would keep every header.
        tar.members.clear()  # type: ignore[attr-defined]
        kind = stat.S_IFREG if info.isfile() else stat.S_IFDIR if info.isdir() else stat.S_IFLNK
        yield Entry(info.name, kind | stat.S_IMODE(info.mode), info.size, partial(tar.extractfile, info))


def _write(entries: Iterator[Entry], folder: Path) -> list[Path]:
    links, size = [], 0
    for count, entry in enumerate(entries, 1):
        path, size = PurePosixPath(entry.name), size + entry.size
        if count > MAX_ENTRIES or size > MAX_BYTES:
            raise SkillError(_TOO_MUCH)
        if len(entry.name) > LONGEST_NAME:
            raise SkillError(f"An entry's path is longer than {LONGEST_NAME} characters.")
        if path.is_absolute() or ".." in path.parts or "\0" in entry.name:
            raise SkillError(printable(f"The entry {entry.name} would land outside the skill's folder."))
        target = folder / path
        if stat.S_ISDIR(entry.mode) or path.name.startswith("._"):
            continue
        if not (stat.S_ISREG(entry.mode) and (content := entry.content())):
            links.append(target)
            continue
        target.parent.mkdir(parents=True, exist_ok=True)
        with content, target.open("wb") as file:
            shutil.copyfileobj(content, file)
        target.chmod(0o755 if entry.mode & 0o100 else 0o644)
    return links
