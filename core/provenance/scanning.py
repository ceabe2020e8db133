"""Looking at the names and times in a thread's folders, without reading a file or following a link. It all blocks."""

import os
import posixpath
import stat
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from core.provenance.records import Form, How
from sandbox.folders import AREAS, USER_DATA, ThreadFolders

MOST_NAMES = 20_000
"""In each of the three folders. Of more, the deepest are not seen."""
LONGEST_PATH = 500
CACHES = frozenset({"__pycache__", ".pytest_cache"})
_TICK_NS = 10_000_000
"""File times lag the clock by up to this."""


class Status(NamedTuple):
    form: Form
    size: int = 0
    changed_ns: int = 0
    """The change time, which a command cannot set."""
    inode: int = 0
    target: str = ""

    @property
    def stamp(self) -> int:
        return (self.changed_ns + self.inode + self.size) % 2**63


@dataclass
class Scan:
    at_ns: int = field(default_factory=time.time_ns)
    files: dict[str, Status] = field(default_factory=dict)
    """With links, and with the folders that are empty."""
    listed: set[str] = field(default_factory=set)
    """The folders whose every name was seen."""
    partial: bool = False

    def since(self, earlier: "Scan") -> dict[str, How]:
        """What merely moved into or out of a partial scan's reach has not changed."""
        changes: dict[str, How] = {}
        for path, status in self.files.items():
            if before := earlier.files.get(path):
                if before != status:
                    changes[path] = "changed"
            elif earlier.lacks(path) or status.changed_ns > earlier.at_ns - _TICK_NS:
                changes[path] = "created"
        return changes | {path: "removed" for path in earlier.files.keys() - self.files.keys() if self.lacks(path)}

    def lacks(self, path: str) -> bool:
        return path not in self.files and (not self.partial or posixpath.dirname(path) in self.listed)


def scan(folders: ThreadFolders) -> Scan:
    found = Scan()
    for area in AREAS:
        waiting, budget = deque([area]), MOST_NAMES
        while waiting and budget > 0:
            # A folder may vanish meanwhile, or become a link.
            with suppress(OSError):
                budget -= _list(folders, waiting.popleft(), budget, found, waiting)
        found.partial |= bool(waiting)
    return found


def status_of(details: os.stat_result) -> Status:
    """Of a regular file."""
    form: Form = "program" if details.st_mode & stat.S_IXUSR else "file"
    return Status(form, details.st_size, details.st_ctime_ns, details.st_ino)


def _list(folders: ThreadFolders, parent: str, budget: int, found: Scan, waiting: deque[str]) -> int:
    """Returns how many names it looked at."""
    count = 0
    with _opened(folders, parent) as folder, os.scandir(folder) as entries:
        for count, entry in enumerate(entries, 1):
            if count > budget:
                found.partial = True
                return count
            if entry.name in CACHES or not _storable(path := f"{parent}/{entry.name}"):
                continue
            with suppress(OSError):
                details = entry.stat(follow_symlinks=False)
                if stat.S_ISREG(details.st_mode):
                    found.files[path] = status_of(details)
                elif stat.S_ISDIR(details.st_mode):
                    waiting.append(path)
                elif stat.S_ISLNK(details.st_mode) and _storable(target := os.readlink(entry.name, dir_fd=folder)):
                    found.files[path] = Status("link", 0, details.st_ctime_ns, details.st_ino, target)
    found.listed.add(parent)
    if not count and parent not in AREAS:
        found.files[parent] = Status("folder")
    return count


def _storable(path: str) -> bool:
    """A name that is not UTF-8 comes with surrogates."""
    return len(path) <= LONGEST_PATH and (path.isascii() or path.encode(errors="replace").decode() == path)


@contextmanager
def _opened(folders: ThreadFolders, path: str) -> Iterator[int]:
    folder = os.open(folders.root, os.O_RDONLY | os.O_DIRECTORY)
    try:
        for name in path.removeprefix(f"{USER_DATA}/").split("/"):
            parent, folder = folder, os.open(name, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=folder)
            os.close(parent)
        yield folder
    finally:
        os.close(folder)
