"""How much disk a thread's files take. No file system can be relied on to have quotas, so they are counted."""

import os
import stat
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

ENTRY_BYTES = 4096
"""What a name counts at least, since a disk also runs out of those."""
SLACK_BYTES = 1 << 20
"""What a command may still write once the limit is passed, so that it can tidy up."""
_RECOUNT_SECONDS = 2
_IDLE_SHARE = 20
_LONGEST_PATH = 3500


class Disk:
    def __init__(self, folders: list[str], limit: int) -> None:
        self._folders, self.limit = folders, limit
        self._used = 0
        self._free = 0
        self._due = 0.0
        self._is_excused = True

    @property
    def is_full(self) -> bool:
        return self._used > self.limit

    def is_suspect(self, written_bytes: int = 0) -> bool:
        """Counting is slow, and asking the file system is not. But that also feels what other threads write or free."""
        if time.monotonic() > self._due:
            return True
        lost = self._free - self._free_now()
        return abs(lost) > SLACK_BYTES if self.is_full else self._used + max(lost, written_bytes) > self.limit

    def has_overgrown(self, pids: Iterable[int]) -> bool:
        """Whether it is over the limit, and more so than at the last count."""
        began, before, self._free = time.monotonic(), self._used, self._free_now()
        self._used = self._count(pids)
        self._due = time.monotonic() + max(_RECOUNT_SECONDS, _IDLE_SHARE * (time.monotonic() - began))
        is_excused, self._is_excused = self._is_excused, False
        return not is_excused and self._used > (before + SLACK_BYTES if before > self.limit else self.limit)

    def excuse(self) -> None:
        """A writer has been ended. What it wrote since the count is nobody else's fault."""
        self._is_excused, self._due = True, 0

    def _free_now(self) -> int:
        system = os.statvfs(self._folders[0])
        return system.f_bfree * system.f_frsize + system.f_ffree * ENTRY_BYTES

    def _count(self, pids: Iterable[int]) -> int:
        total, seen, device = 0, set(), Path(self._folders[0]).stat().st_dev
        for status in self._entries():
            if status is None:
                return self.limit + 1 + total
            if status.st_nlink == 1 or status.st_ino not in seen:
                total += max(status.st_blocks * 512, ENTRY_BYTES)
            if status.st_nlink > 1:
                seen.add(status.st_ino)
        nameless = {each.st_ino: each for each in _open_files(pids) if not each.st_nlink and each.st_dev == device}
        return total + sum(each.st_blocks * 512 for each in nameless.values())

    def _entries(self) -> Iterator[os.stat_result | None]:
        """None stands for a folder that lies too deep to be looked into."""
        waiting = list(self._folders)
        while waiting:
            if len(os.fsencode(folder := waiting.pop())) > _LONGEST_PATH:
                yield None
            with suppress(OSError):
                if not os.access(folder, os.R_OK | os.X_OK):
                    Path(folder).chmod(Path(folder).stat().st_mode | stat.S_IRUSR | stat.S_IXUSR)
                with os.scandir(folder) as entries:
                    for entry in entries:
                        with suppress(OSError):
                            yield (status := entry.stat(follow_symlinks=False))
                            if stat.S_ISDIR(status.st_mode):
                                waiting.append(entry.path)


def _open_files(pids: Iterable[int]) -> Iterator[os.stat_result]:
    for pid in pids:
        with suppress(OSError), os.scandir(f"/proc/{pid}/fd") as entries:
            for entry in entries:
                with suppress(OSError):
                    yield entry.stat()
