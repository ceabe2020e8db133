"""Reading the data folder into a backup, while commands may be changing it.

As in `sandbox.folders`, each step goes from an open folder, and none follows a link that a command could have made.
"""

import io
import os
import stat
import tarfile
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from bots.backup import scope
from bots.backup.archive import FILES, Writer
from bots.backup.scope import Names
from bots.problem import Problem
from core.wording import counted, one_line, size

MOST_REMARKS = 20
MOST_HOLES = 2**30
"""Bytes, in one thread's files. Holes cost a command nothing, and a backup has to read them."""


@dataclass
class Packer:
    writer: Writer
    is_wanted: Callable[[Names], bool]
    _remarks: list[str] = field(default_factory=list)
    _unsaid: int = 0
    _holes: Counter[str] = field(default_factory=Counter)

    @property
    def remarks(self) -> list[str]:
        return self._remarks + [f"The like goes for {counted(self._unsaid, 'more file')}."] * bool(self._unsaid)

    def pack(self, home: Path) -> None:
        folder = os.open(home, os.O_RDONLY | os.O_DIRECTORY)
        try:
            self._children(folder, ())
        finally:
            os.close(folder)

    def _children(self, folder: int, above: Names) -> None:
        for name in sorted(os.listdir(folder)):
            if self.is_wanted(names := (*above, name)) and (descriptor := self._open(folder, names)) is not None:
                try:
                    self._add(descriptor, names)
                finally:
                    os.close(descriptor)

    def _open(self, folder: int, names: Names) -> int | None:
        """A file or a folder. Anything else is dealt with here."""
        follows = scope.is_the_operators(names)
        try:
            status = os.stat(names[-1], dir_fd=folder, follow_symlinks=follows)
            if stat.S_ISREG(status.st_mode) or stat.S_ISDIR(status.st_mode):
                flags = os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY | (0 if follows else os.O_NOFOLLOW)
                return os.open(names[-1], flags, dir_fd=folder)
            target = os.readlink(names[-1], dir_fd=folder) if stat.S_ISLNK(status.st_mode) else None
        except FileNotFoundError:
            return None
        except OSError as error:
            # Otherwise one command could put an end to all backups.
            if not scope.is_a_sandboxes(names):
                raise Problem(f"{_shown(names)} in the data folder cannot be read: {error.strerror}.") from None
            self._remark(names, f"is left out: {error.strerror}")
            return None
        if target is None:
            self._remark(names, "is left out: it is a pipe, a socket or a device")
        elif scope.is_safe_link(names, target):
            member = _member(names, status, tarfile.SYMTYPE)
            member.linkname = target
            self.writer.add(member)
        else:
            self._remark(names, "is left out: it is a link that leads outside")
        return None

    def _add(self, descriptor: int, names: Names) -> None:
        status = os.fstat(descriptor)
        if stat.S_ISREG(status.st_mode):
            self._add_file(descriptor, names, status)
        elif len(names) >= scope.DEEPEST:
            self._remark(names, f"is left out: it lies {scope.DEEPEST} folders deep")
        elif stat.S_ISDIR(status.st_mode):
            self.writer.add(_member(names, status, tarfile.DIRTYPE))
            self._children(descriptor, names)

    def _add_file(self, descriptor: int, names: Names, status: os.stat_result) -> None:
        if scope.is_a_sandboxes(names) and (holes := _holes(descriptor, status)):
            if self._holes[names[1]] + holes > MOST_HOLES:
                self._remark(names, f"is left out: it is a sparse file of {size(status.st_size)}")
                return
            self._holes[names[1]] += holes
        member = _member(names, status, tarfile.REGTYPE)
        member.size = status.st_size
        self.writer.add(member, _Padded(descriptor, closefd=False))
        after = os.fstat(descriptor)
        if (after.st_size, after.st_mtime_ns) != (status.st_size, status.st_mtime_ns):
            self._remark(names, "changed while it was read")

    def _remark(self, names: Names, what: str) -> None:
        if len(self._remarks) < MOST_REMARKS:
            self._remarks.append(f"{_shown(names)} {what}.")
        else:
            self._unsaid += 1


class _Padded(io.FileIO):
    """A file may shrink after its size has been written down."""

    def read(self, count: Any = -1, /) -> bytes:
        return super().read(count).ljust(count, b"\0")


def _holes(descriptor: int, status: os.stat_result) -> int:
    """A file system that compresses also stores less than a file's size, so the file must have a real hole."""
    try:
        first = os.lseek(descriptor, 0, os.SEEK_HOLE)
    except OSError:
        return 0
    os.lseek(descriptor, 0, os.SEEK_SET)
    return max(0, status.st_size - status.st_blocks * 512) if first < status.st_size else 0


def _member(names: Names, status: os.stat_result, kind: bytes) -> tarfile.TarInfo:
    member = tarfile.TarInfo("/".join([FILES, *names]))
    member.type, member.mode, member.mtime = kind, status.st_mode & 0o777, int(status.st_mtime)
    return member


def _shown(names: Names) -> str:
    return one_line("/".join(names), 160)
