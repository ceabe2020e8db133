"""Writing a backup's files into the data folder. Each is made anew in an open folder, so no link is followed."""

import os
import tarfile
from contextlib import suppress
from pathlib import Path
from types import TracebackType

from bots.backup.archive import CHUNK
from bots.backup.verifying import Entry
from sandbox.folders import hand_over

_FOLDER = os.O_RDONLY | os.O_DIRECTORY


class Unpacker:
    def __init__(self, home: Path) -> None:
        self._home = os.open(home, _FOLDER)
        self._open: list[tuple[int, Entry]] = []
        """The folders that lead to the last entry. Each gets its mode and time once it is full."""

    def __enter__(self) -> "Unpacker":
        return self

    def __exit__(self, kind: object, error: object, trace: TracebackType | None) -> None:
        try:
            self._leave(0)
        finally:
            os.close(self._home)

    def add(self, entry: Entry) -> None:
        self._leave(len(entry.names) - 1)
        parent, name, member = self._open[-1][0] if self._open else self._home, entry.names[-1], entry.member
        if member.issym():
            os.symlink(member.linkname, name, dir_fd=parent)
            os.utime(name, _times(member), dir_fd=parent, follow_symlinks=False)
        elif member.isdir():
            # At the top, it may be an empty one that the operator has mounted or linked there.
            with suppress(FileExistsError):
                os.mkdir(name, 0o700, dir_fd=parent)
            self._open.append((os.open(name, _FOLDER | (os.O_NOFOLLOW if self._open else 0), dir_fd=parent), entry))
        else:
            with os.fdopen(os.open(name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=parent), "wb") as file:
                while chunk := entry.content.read(CHUNK):
                    # A file that was mostly holes must not fill the disk now.
                    if chunk == bytes(len(chunk)):
                        file.seek(len(chunk), os.SEEK_CUR)
                    else:
                        file.write(chunk)
                file.truncate()
                _finish(file.fileno(), entry)

    def _leave(self, depth: int) -> None:
        while len(self._open) > depth:
            folder, entry = self._open.pop()
            try:
                # A mounted volume's own folder may be another user's.
                with suppress(PermissionError):
                    _finish(folder, entry)
            finally:
                os.close(folder)


def _finish(descriptor: int, entry: Entry) -> None:
    os.fchmod(descriptor, entry.member.mode & 0o777)
    os.utime(descriptor, _times(entry.member))
    if entry.names[0] == "threads" and len(entry.names) > 2:
        hand_over(descriptor)


def _times(member: tarfile.TarInfo) -> tuple[float, float]:
    """A command can give a file a time that another system cannot."""
    moment = max(-(2**31), min(2**33, member.mtime))
    return moment, moment
