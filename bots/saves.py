"""Noticing that a file was saved, and whether the editor may still be writing it."""

import os
import re
import stat
from collections import Counter
from pathlib import Path

from bots import documents
from bots.problem import Problem

SETTLE_SECONDS = 2.0
"""A file that has not changed for this long is whole."""

_ITEM = re.compile(r"^[ \t]*(?:export )?([\w.-]+(?= *[:=])|- )", re.MULTILINE)


class Followed:
    def __init__(self, path: Path, text: str) -> None:
        self.path, self._name = path, str(path)
        self.content: str | Problem = text
        self.settled = False
        self._stamp: tuple[int, ...] | None = None
        self._since = 0.0

    def look(self, now: float) -> bool:
        """Whether its content changed or came to rest. At rest, this costs one stat."""
        try:
            status = os.stat(self._name)  # noqa: PTH116 - every use of a setting comes by here
        except OSError:
            stamp, written = tuple[int, ...](), now
        else:
            if stat.S_ISFIFO(status.st_mode):
                return False  # Password managers serve .env as a pipe, and reading one may block.
            stamp, written = (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns), status.st_ctime
        if stamp == self._stamp and self.settled:
            return False
        # Until then it is read each time, since two quick saves can leave the same stamp.
        before = str(self.content), self.settled
        try:
            self.content = documents.read(self.path)
        except Problem as problem:
            self.content = problem
        if stamp != self._stamp:
            self._stamp, self._since = stamp, min(now, written)
        elif str(self.content) != before[0]:
            self._since = now
        self.settled = abs(now - self._since) >= SETTLE_SECONDS and self._is_still(stamp)
        return (str(self.content), self.settled) != before

    def _is_still(self, stamp: tuple[int, ...]) -> bool:
        """A save may have begun between the stat and the read."""
        try:
            return self.path.stat().st_ctime_ns in stamp[-1:]
        except OSError:
            return not stamp

    def may_be_cut_short(self, old: str) -> bool:
        """Part of a YAML or .env file is often valid, and would take away whatever the rest sets."""
        new = self.content
        if self.settled or isinstance(new, Problem):
            return False
        if self.path.suffix == ".json":
            return not new.strip()
        lost_its_end = old.startswith(new) or (old.endswith("\n") and not new.endswith("\n"))
        return lost_its_end or bool(Counter(_ITEM.findall(old)) - Counter(_ITEM.findall(new)))
