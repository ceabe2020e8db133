"""Removing a thread's files, while a command may be changing them.

As in `folders`, each step goes from an open folder and follows no link. A command can also nest folders without end,
and take away their owner's rights. Everything here blocks.
"""

import os
import posixpath
import secrets
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from sandbox.folders import AREAS, USER_DATA

Doomed = Callable[[str, float], bool]
"""Is given a path as a sandbox would see it, and the time of its last change, which no command can set."""

DEEPEST = 40
"""A folder this deep is judged as one file."""


def remove(root: Path) -> int:
    """Remove a thread's folder and all in it. Returns how many files that was. Raises OSError if any is left."""
    try:
        parent = os.open(root.parent, os.O_RDONLY | os.O_DIRECTORY)
    except FileNotFoundError:
        return 0
    try:
        return _remove(root.name, parent)
    finally:
        os.close(parent)


def clear(root: Path, doomed: Doomed) -> int:
    """Remove those of a thread's files, and the folders that this empties. Returns how many files that was."""
    try:
        folder = os.open(root, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    except FileNotFoundError:
        return 0
    try:
        return _clear(folder, USER_DATA, doomed, 0)
    finally:
        os.close(folder)


def _clear(folder: int, path: str, doomed: Doomed, depth: int) -> int:
    count = 0
    for name in os.listdir(folder):
        # What a command removes or swaps meanwhile is left for the next time.
        with suppress(FileNotFoundError, NotADirectoryError, IsADirectoryError):
            inner, status = posixpath.join(path, name), os.stat(name, dir_fd=folder, follow_symlinks=False)
            is_doomed = doomed(inner, status.st_ctime)
            if not stat.S_ISDIR(status.st_mode) or depth == DEEPEST:
                count += _remove(name, folder) if is_doomed else 0
                continue
            with _opened(name, folder) as below:
                count += (removed := _clear(below, inner, doomed, depth + 1))
            # A sandbox that is alive has these mounted.
            if (removed or is_doomed) and inner not in (*AREAS, f"{USER_DATA}/packages"):
                with suppress(OSError):
                    os.rmdir(name, dir_fd=folder)
    return count


def _remove(name: str, parent: int) -> int:
    """Folders are moved up to the top and emptied there, so that no depth needs more than two of them open."""
    try:
        if not _is_folder(name, parent):
            os.unlink(name, dir_fd=parent)
            return 1
    except FileNotFoundError:
        return 0
    count = 0
    with _opened(name, parent) as top:
        waiting = os.listdir(top)  # noqa: PTH208
        while waiting:
            with suppress(FileNotFoundError):
                if not _is_folder(each := waiting.pop(), top):
                    os.unlink(each, dir_fd=top)
                    count += 1
                    continue
                with _opened(each, top) as folder:
                    for inner in os.listdir(folder):  # noqa: PTH208
                        with suppress(FileNotFoundError):
                            _unlock(inner, folder)
                            os.rename(inner, moved := secrets.token_hex(16), src_dir_fd=folder, dst_dir_fd=top)
                            waiting.append(moved)
                os.rmdir(each, dir_fd=top)
    with suppress(FileNotFoundError):
        os.rmdir(name, dir_fd=parent)
    return count


def _is_folder(name: str, parent: int) -> bool:
    return stat.S_ISDIR(os.stat(name, dir_fd=parent, follow_symlinks=False).st_mode)


def _unlock(name: str, parent: int) -> None:
    """Give a folder's owner back the rights that it takes to move and to empty it."""
    mode = os.stat(name, dir_fd=parent, follow_symlinks=False).st_mode
    if stat.S_ISDIR(mode) and mode & stat.S_IRWXU != stat.S_IRWXU:
        # Python raises these where the name has become a link.
        with suppress(NotImplementedError, ValueError):
            os.chmod(name, stat.S_IMODE(mode) | stat.S_IRWXU, dir_fd=parent, follow_symlinks=False)


@contextmanager
def _opened(name: str, parent: int) -> Iterator[int]:
    _unlock(name, parent)
    folder = os.open(name, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=parent)
    try:
        yield folder
    finally:
        os.close(folder)
