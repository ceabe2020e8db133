"""The skills in a folder, a file or a git repository, before any is installed."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path, PurePosixPath

from skills import archives, folders, git
from skills.document import FILE
from skills.errors import SkillError, printable
from skills.survey import Found, examine


@contextmanager
def opened(source: str, *, ref: str = "", path: str = "") -> Iterator[list[Found]]:
    """At least one skill, usable or not. What had to be unpacked lasts until the block ends."""
    with tempfile.TemporaryDirectory(prefix="hartline-skills-") as temporary:
        unpacked = Path(temporary, "source")
        unpacked.mkdir()
        try:
            root, path, links = _fetch(source, ref, path, unpacked)
            found = [_examine(folder, links, named=folder != unpacked) for folder in folders.find(root / path)]
        except OSError as error:
            raise SkillError(printable(f"The source cannot be read: {error.strerror or error}.")) from None
        if not found:
            raise SkillError(printable(f"There is no {FILE} in {path or 'the source'}, or in the folders below it."))
        yield found


def _fetch(source: str, ref: str, path: str, unpacked: Path) -> tuple[Path, str, list[Path]]:
    local, remote = Path(source).expanduser(), git.address(source)
    if not remote and not (source and local.exists()):
        raise SkillError(printable(f"{source} does not exist. Name a folder, an archive or a git URL."))
    if not remote and (ref or (local.is_dir() and local.suffix == ".git")):
        remote = git.Address(str(local.resolve()))
    inside = PurePosixPath((path or (remote.path if remote else "")).strip("/"))
    if ".." in inside.parts:
        raise SkillError(printable(f"{inside} leads out of the source."))
    path = "/".join(inside.parts)
    if remote:
        return unpacked, path, git.export(remote.url, ref or remote.ref, path, unpacked)
    if local.is_dir():
        return local.resolve(), path, []
    if not local.is_file() or local.stat().st_size > archives.MAX_BYTES:
        raise SkillError(printable(f"{source} is not a file of up to {archives.MAX_BYTES >> 20} MB."))
    if local.suffix.lower() == ".md":
        shutil.copyfile(local, unpacked / FILE)
        return unpacked, path, []
    return unpacked, path, archives.unpack(local, unpacked)


def _examine(folder: Path, links: list[Path], *, named: bool) -> Found:
    found = examine(folder, named=named)
    if link := next((link for link in links if link.is_relative_to(folder)), None):
        fault = printable(f"{link.relative_to(folder)} is a link or a device. Put a regular file in its place.")
        return replace(found, contents=None, fault=fault)
    return found
