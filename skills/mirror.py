"""The folder that sandboxes see. It holds copies, and is changed in place, since running sandboxes have it mounted.

A copy's modification time is a stamp of its source, so there is no record to fall out of step after a crash.
"""

import os
import shutil
import time
import zlib
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path

from skills import BUILTIN, KIT, folders
from skills.errors import printable
from skills.folders import ALIASES, Contents, File

LIBRARY = ".lib"
"""It is on the sandbox's PYTHONPATH, and holds `skills.kit`."""
_OURS = (f"{BUILTIN}/", f"{KIT}/")
_SETTLING_NS = 50_000_000
"""File times move in ticks, so a file that has just changed may change again and keep its time."""


def make_folder(folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    folder.chmod(0o755)


def update(mount: Path, skills: Mapping[str, Contents], scratch: Path) -> dict[str, str]:
    """Make `mount` hold just these. Returns why, for each that could not be copied. `scratch` is a file beside it."""
    faults = {}
    _keep_only(mount, {*skills, *ALIASES, LIBRARY})
    _update_kit(mount / LIBRARY, scratch)
    for name, contents in skills.items():
        try:
            _update_skill(mount / name, contents.files, scratch)
        except OSError as error:
            shutil.rmtree(mount / name, ignore_errors=True)
            faults[name] = printable(f"its files cannot be copied for the sandbox: {error.strerror}.")
    _update_aliases(mount, {name: contents for name, contents in skills.items() if name not in faults})
    return faults


def _update_kit(library: Path, scratch: Path) -> None:
    make_folder(library)
    make_folder(library / "skills")
    _update_skill(library / "skills" / KIT.name, folders.listed(KIT)[0], scratch)


def _update_skill(folder: Path, files: Mapping[str, File], scratch: Path) -> None:
    parents = {name[:at] for name in files for at, character in enumerate(name) if character == "/"}
    if not folder.is_dir():
        make_folder(folder)
    current, waiting = set(), [""]
    while waiting:
        prefix = waiting.pop()
        for entry in list(os.scandir(f"{folder}/{prefix}")):
            name = prefix + entry.name
            if name in parents and entry.is_dir(follow_symlinks=False):
                waiting.append(f"{name}/")
                current.add(name)
            elif name not in files or not entry.is_file(follow_symlinks=False):
                _remove(entry)
            elif (entry.stat().st_mtime_ns, entry.stat().st_size) == (stamp(files[name]), files[name].status.st_size):
                current.add(name)
    for name in sorted(parents - current):
        make_folder(folder / name)
    for name in files.keys() - current:
        file = files[name]
        settled = has_settled(file)
        folders.copy(file, scratch)
        if settled:
            os.utime(scratch, ns=(stamp(file), stamp(file)))
        scratch.replace(folder / name)


def has_settled(file: File) -> bool:
    return abs(time.time_ns() - file.status.st_ctime_ns) > _SETTLING_NS


def stamp(file: File) -> int:
    """The change time, which no copying tool can preserve. The inode tells apart files written in the same tick."""
    if file.source.startswith(_OURS):
        return _digest(file.source, file.status.st_ino, file.status.st_ctime_ns) * 1_000_000_000
    return file.status.st_ctime_ns - 1 - file.status.st_ino % 1_000_000


@lru_cache(maxsize=4096)
def _digest(source: str, *_version: int) -> int:
    """Each replica has its own copy of our files, with other times, and they must not take turns to copy them."""
    return zlib.crc32(Path(source).read_bytes()) >> 2


def _update_aliases(mount: Path, skills: Mapping[str, Contents]) -> None:
    """One folder of links, and not a link to `.`, in which a recursive search would go round for ever."""
    first, *others = ALIASES
    links = {contents.folder.name: name for name, contents in skills.items()} | {name: name for name in skills}
    make_folder(mount / first)
    _keep_only(mount / first, set(links))
    for alias, name in links.items():
        _link(f"{mount}/{first}/{alias}", f"../{name}")
    for alias in others:
        _link(f"{mount}/{alias}", first)


def _link(path: str, target: str) -> None:
    link = Path(path)
    if not (link.is_symlink() and str(link.readlink()) == target):
        link.unlink(missing_ok=True)
        link.symlink_to(target)


def _keep_only(folder: Path, names: set[str]) -> None:
    for entry in list(os.scandir(folder)):
        if entry.name not in names:
            _remove(entry)


def _remove(entry: os.DirEntry[str]) -> None:
    if entry.is_dir(follow_symlinks=False):
        shutil.rmtree(entry)
    else:
        Path(entry).unlink()
