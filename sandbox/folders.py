"""A thread's files, as the host reads and writes them.

A command can turn any name in these folders into a link or a pipe at any moment. So a path is never handed to the
system whole: it is walked one name at a time from an open folder, and no step follows a link.
"""

import errno
import io
import itertools
import os
import posixpath
import secrets
import shutil
import stat
import time
import unicodedata
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

USER_DATA = "/mnt/user-data"
WORKSPACE = f"{USER_DATA}/workspace"
UPLOADS = f"{USER_DATA}/uploads"
OUTPUTS = f"{USER_DATA}/outputs"
AREAS = (WORKSPACE, UPLOADS, OUTPUTS)
PACKAGES = "/mnt/packages"
"""What the agent installs. The host never reads it."""
NOTES = f"{WORKSPACE}/.hartline"
"""Where text is put that is too long for the model's window."""

# Who commands run as when Hartline itself is root.
NOBODY = 65534

MAX_LISTED = 1000
"""How many names a listing looks at, folders and links included."""

_JOBS = "has-jobs"
_JOBS_FRESH_SECONDS = 5
_MAX_PATH_BYTES = 1024
_MAX_STEM_BYTES = 180
_MAX_SUFFIX_BYTES = 20
_FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW


def guest_ids() -> tuple[int, int]:
    """The user and group that commands run as."""
    return (os.geteuid(), os.getegid()) if os.geteuid() else (NOBODY, NOBODY)


def absolute(path: str) -> str:
    return posixpath.normpath(posixpath.join(WORKSPACE, path))


class FolderError(Exception):
    """A file cannot be used. The message is for the model, and holds no host path."""


class ThreadFolders:
    def __init__(self, root: Path) -> None:
        self.root = root

    def prepare(self) -> dict[str, Path]:
        """Make the folders that a sandbox mounts, and return each one's host path by its sandbox path."""
        # This folder is not mounted, so no command can open what lies below it to the host's other users.
        self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
        mounts = {area: self.root / posixpath.basename(area) for area in (*AREAS, PACKAGES)}
        for folder in mounts.values():
            folder.mkdir(exist_ok=True)
            if folder.is_symlink():
                raise OSError(errno.ELOOP, "a thread's folder is a link")
            folder.chmod(0o755)
            hand_over(folder)
        return mounts

    def open(self, path: str) -> BinaryIO:
        """Open a regular file for reading. It can be of any size, and can grow: bound what you read."""
        *parents, name = _names(path)
        with _explained("read", path), self._folder(parents, create=False) as folder:
            return _open_regular(name, folder)

    def write(self, path: str, data: bytes) -> None:
        """Create or replace a file in one step, making the folders above it."""
        *parents, name = _names(path)
        with _explained("write", path), self._folder(parents, create=True) as folder:
            mode = 0o644
            with suppress(FileNotFoundError):
                existing = os.stat(name, dir_fd=folder, follow_symlinks=False)
                _require_regular(existing.st_mode)
                mode = existing.st_mode & 0o777
            with self._staged(io.BytesIO(data), mode) as staged:
                os.replace(staged, name, dst_dir_fd=folder)

    def make(self, path: str) -> None:
        """Make a folder, and those above it."""
        with _explained("make", path), self._folder(_names(path), create=True):
            pass

    def add_upload(self, name: str, source: Path) -> str:
        """Copy in a file that someone sent, and return its sandbox path. Adding it again only renews its age."""
        stem, suffix = _upload_name(name)
        with (
            _explained("store", f"{UPLOADS}/{stem}{suffix}"),
            self._folder([posixpath.basename(UPLOADS)], create=True) as folder,
            source.open("rb") as content,
            self._staged(content, 0o644) as staged,
        ):
            for copy in itertools.count(1):
                candidate = f"{stem}{suffix}" if copy == 1 else f"{stem}-{copy}{suffix}"
                try:
                    os.link(staged, candidate, dst_dir_fd=folder)
                    break
                except FileExistsError:
                    if _same_bytes(candidate, folder, source):
                        os.utime(candidate, dir_fd=folder, follow_symlinks=False)
                        break
        return f"{UPLOADS}/{candidate}"

    def discard(self, path: str) -> None:
        """Remove a file, if it is there."""
        *parents, name = _names(path)
        with suppress(OSError), self._folder(parents, create=False) as folder:
            os.unlink(name, dir_fd=folder)

    def note_jobs(self) -> None:
        """While the thread has jobs, its process renews a mark. Any other process stops them by taking that away."""
        with suppress(OSError):
            (self.root / _JOBS).touch()

    def are_jobs_wanted(self) -> bool:
        try:
            os.utime(self.root / _JOBS)
        except FileNotFoundError:
            return False
        return True

    def stop_jobs(self) -> bool:
        """Returns whether it had any."""
        with suppress(OSError):
            age = time.time() - (self.root / _JOBS).stat().st_mtime
            (self.root / _JOBS).unlink()
            return age < _JOBS_FRESH_SECONDS
        return False

    def listing(self, area: str) -> list[tuple[str, int]]:
        """The sandbox path and size of each regular file in a folder. Of too many, the deepest are left out."""
        found, waiting, budget = [], deque([area]), MAX_LISTED
        while waiting and budget:
            parent = waiting.popleft()
            # What vanishes meanwhile, or has a name that `open` would refuse, is not listed.
            with (
                suppress(OSError),
                self._folder(parent.removeprefix(f"{USER_DATA}/").split("/"), create=False) as folder,
                os.scandir(folder) as entries,
            ):
                for entry in itertools.islice(entries, budget):
                    budget -= 1
                    with suppress(OSError, FolderError):
                        _names(path := f"{parent}/{entry.name}")
                        if entry.is_dir(follow_symlinks=False):
                            waiting.append(path)
                        elif entry.is_file(follow_symlinks=False):
                            found.append((path, entry.stat(follow_symlinks=False).st_size))
        return sorted(found)

    @contextmanager
    def _folder(self, names: Sequence[str], *, create: bool) -> Iterator[int]:
        if create:
            self.prepare()
        folder = os.open(self.root, os.O_RDONLY | os.O_DIRECTORY)
        try:
            for name in names:
                if create:
                    with suppress(FileExistsError):
                        os.mkdir(name, dir_fd=folder)
                # Only for the clearer message: O_NOFOLLOW is what holds in a race.
                if stat.S_ISLNK(os.stat(name, dir_fd=folder, follow_symlinks=False).st_mode):
                    raise OSError(errno.ELOOP, "link")
                parent, folder = folder, os.open(name, _FOLDER, dir_fd=folder)
                os.close(parent)
                if create:
                    hand_over(folder)
            yield folder
        finally:
            os.close(folder)

    @contextmanager
    def _staged(self, content: BinaryIO, mode: int) -> Iterator[Path]:
        """A complete copy on the same disk, out of the sandbox's sight."""
        staged = self.root / f"staged-{secrets.token_hex(8)}"
        try:
            with staged.open("xb") as file:
                shutil.copyfileobj(content, file)
                file.flush()
                os.fchmod(file.fileno(), mode)
                os.fsync(file.fileno())
                hand_over(file.fileno())
            yield staged
        finally:
            staged.unlink(missing_ok=True)


def _names(path: str) -> list[str]:
    """The names that lead from the thread's root to a file."""
    if any(unicodedata.category(char) == "Cs" or char == "\0" for char in path):
        raise FolderError(f"{path[:200]!r} has a character that a path cannot hold.")
    if len(path.encode()) > _MAX_PATH_BYTES:
        raise FolderError(f"That path is longer than {_MAX_PATH_BYTES} bytes. Use a shorter one.")
    full = absolute(path)
    if full in AREAS:
        raise FolderError(f"{full} is a folder. Name a file in it.")
    if not full.startswith(tuple(f"{area}/" for area in AREAS)):
        raise FolderError(f"{path} is outside this thread's folders. Use {WORKSPACE}, {UPLOADS} or {OUTPUTS}.")
    return full.removeprefix(f"{USER_DATA}/").split("/")


def _upload_name(name: str) -> tuple[str, str]:
    """A stem and suffix that stay close to what the sender called the file."""
    last = unicodedata.normalize("NFC", name).replace("\\", "/").rpartition("/")[2]
    visible = "".join("_" if unicodedata.category(char) in ("Cc", "Cf", "Cs", "Zl", "Zp") else char for char in last)
    # A leading dot would hide the file, and a leading dash would make it an option.
    stem, suffix = posixpath.splitext(visible.lstrip(" .-").rstrip() or "file")
    if len(suffix.encode()) > _MAX_SUFFIX_BYTES:
        stem, suffix = stem + suffix, ""
    return stem.encode()[:_MAX_STEM_BYTES].decode(errors="ignore"), suffix


def _require_regular(mode: int) -> None:
    if stat.S_ISLNK(mode):
        raise OSError(errno.ELOOP, "link")
    if not stat.S_ISREG(mode):
        raise OSError(errno.EISDIR if stat.S_ISDIR(mode) else errno.ENXIO, "not a regular file")


def _open_regular(name: str, folder: int) -> BinaryIO:
    descriptor = os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK | os.O_NOCTTY, dir_fd=folder)
    try:
        _require_regular(os.fstat(descriptor).st_mode)
    except OSError:
        os.close(descriptor)
        raise
    return os.fdopen(descriptor, "rb")


def _same_bytes(name: str, folder: int, source: Path) -> bool:
    try:
        existing = _open_regular(name, folder)
    except OSError:
        return False
    with existing, source.open("rb") as original:
        while chunk := original.read(1 << 20):
            if existing.read(len(chunk)) != chunk:
                return False
        return not existing.read(1)


def hand_over(target: Path | int) -> None:
    if os.geteuid() == 0:
        # Where root may not give files away, no back end passes its check, and the host is the only user.
        with suppress(OSError):
            os.chown(target, NOBODY, NOBODY)


@contextmanager
def _explained(verb: str, path: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        reasons = {
            errno.ENOENT: "there is no such file",
            errno.ELOOP: "it is a link or lies behind one, and links are not followed. Use the real file, or a copy",
            errno.EISDIR: "it is a folder",
            errno.ENOTDIR: "part of that path is not a folder",
            errno.ENXIO: "it is not a regular file",
        }
        code = error.errno or errno.EIO
        raise FolderError(f"Cannot {verb} {path}: {reasons.get(code, os.strerror(code).lower())}.") from error
