"""Immutable files, named by their SHA-256."""

import fcntl
import hashlib
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from storage.records import Blob

_KEEPING = "backup.lock"


class TooLarge(Exception):
    """The content is longer than the caller allows."""


class Blobs:
    """Its methods block, so call them in a thread."""

    def __init__(self, root: Path) -> None:
        self._root = root

    def path(self, digest: str) -> Path:
        return self._root / digest[:2] / digest

    def put(self, source: BinaryIO, limit: int) -> Blob:
        """Copy the content, and return once it would survive a power cut, so that a row may refer to it."""
        self._root.mkdir(parents=True, exist_ok=True)
        digest, size = hashlib.sha256(), 0
        with tempfile.TemporaryDirectory(dir=self._root, prefix="partial-") as folder:
            partial = Path(folder, "blob")
            with partial.open("wb") as copy:
                while chunk := source.read(2**20):
                    if (size := size + len(chunk)) > limit:
                        raise TooLarge
                    digest.update(chunk)
                    copy.write(chunk)
            path = self.path(digest.hexdigest())
            path.parent.mkdir(exist_ok=True)
            sync(partial)
            with self._locked(fcntl.LOCK_SH):
                partial.replace(path)
        sync(path.parent)
        sync(self._root)
        return Blob(path.name, size)

    def stored_before(self, moment: float) -> set[str]:
        """Storing the same content again counts as storing it anew."""
        return {path.name for path in self._root.glob("??/" + "[0-9a-f]" * 64) if _is_older(path, moment)}

    def remove(self, digest: str, stored_before: float) -> bool:
        """False means that it is gone, or has been stored again, by someone who is about to refer to it.

        Raises BlockingIOError while they are being `kept`.
        """
        path = self.path(digest)
        with suppress(FileNotFoundError), self._locked(fcntl.LOCK_EX):
            if _is_older(path, stored_before):
                with suppress(FileNotFoundError), (self._root / _KEEPING).open("r+b") as lock:
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                path.unlink()
                return True
        return False

    @contextmanager
    def kept(self) -> Iterator[None]:
        """No process removes a blob meanwhile. Storing goes on."""
        made = [path for path in (self._root, self._root / _KEEPING) if not os.path.lexists(path)]
        self._root.mkdir(exist_ok=True)
        with (self._root / _KEEPING).open("a+b") as lock:
            # After a backup by root, the server must still be able to store and to remove.
            if os.geteuid() == 0:
                owner = self._root.parent.stat()
                for path in made:
                    os.lchown(path, owner.st_uid, owner.st_gid)
            fcntl.flock(lock, fcntl.LOCK_SH)
            yield

    def remove_partial(self, begun_before: float) -> None:
        """The copies that a kill cut short."""
        for folder in self._root.glob("partial-*"):
            if _is_older(folder, begun_before):
                shutil.rmtree(folder, ignore_errors=True)

    @contextmanager
    def _locked(self, how: int) -> Iterator[None]:
        """Keeps a new copy from arriving between the look at a blob's age and its removal."""
        descriptor = os.open(self._root, os.O_RDONLY)
        try:
            # Some network file systems lock no folders. Storing must work there all the same.
            with suppress(OSError):
                fcntl.flock(descriptor, how)
            yield
        finally:
            os.close(descriptor)


def _is_older(path: Path, moment: float) -> bool:
    try:
        return path.stat().st_mtime < moment
    except FileNotFoundError:
        return False


def sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
