"""Finding the skills under a folder, and what each one holds."""

import os
import stat
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from skills import document
from skills.document import FILE, Document
from skills.errors import SkillError, printable

MAX_FILES = 2000
MAX_BYTES = 50 << 20
MAX_DEPTH = 5
"""How far below a folder skills are looked for."""
LITTER = frozenset([".git", "__pycache__", "__MACOSX", ".DS_Store"])
ALIASES = ("public", "custom", "user")
"""Skills written for other agents name their own files as /mnt/skills/ALIAS/NAME/..."""


@dataclass(frozen=True)
class File:
    source: str
    status: os.stat_result


@dataclass(frozen=True)
class Contents:
    folder: Path
    document: Document
    files: dict[str, File]
    """By their paths within the skill."""
    left_out: tuple[str, ...]
    """A sentence for each thing in the folder that a sandbox does not get."""


def is_skill(folder: Path) -> bool:
    return os.path.lexists(main_file(folder))


def main_file(folder: Path) -> Path:
    """Its SKILL.md, however that is spelt."""
    return next((path for name in (FILE, FILE.lower()) if os.path.lexists(path := folder / name)), folder / FILE)


def find(folder: Path, depth: int = MAX_DEPTH) -> Iterator[Path]:
    """The folder if it is a skill, or else the skills below it. Links are not followed."""
    if is_skill(folder):
        yield folder
    elif depth and os.access(folder, os.R_OK | os.X_OK) and folder.is_dir():
        for child in sorted(folder.iterdir()):
            if child.name not in LITTER and not child.is_symlink():
                yield from find(child, depth - 1)


def read(folder: Path, *, named: bool = True) -> Contents:
    """Raises SkillError, with no path from outside the folder, if the skill cannot be used.

    The top of an archive or of a repository is not `named`, so the skill's name need not match it.
    """
    try:
        files, left_out = listed(folder)
        if FILE not in files and FILE.lower() in files:
            files[FILE] = files.pop(FILE.lower())
        if FILE not in files:
            raise SkillError(next((line for line in left_out if line.startswith(FILE)), f"there is no {FILE}."))
        if files[FILE].status.st_size > document.MAX_BYTES:
            raise SkillError(f"{FILE} is over {document.MAX_BYTES >> 10} KB. Move the detail to files beside it.")
        parsed = _parse(Path(files[FILE].source).read_bytes(), folder.name if named else None)
    except OSError as error:
        what = Path(error.filename or folder).name
        raise SkillError(printable(f"{what} cannot be read: {error.strerror}.")) from None
    if parsed.name in ALIASES:
        raise SkillError(f"the name {parsed.name} is taken by a folder of /mnt/skills. Choose another.")
    return Contents(folder, parsed, files, tuple(map(printable, sorted(left_out))))


# Every run reads every skill, and YAML is the slow part of that.
_parse = lru_cache(maxsize=2048)(document.parse)


def listed(folder: Path) -> tuple[dict[str, File], list[str]]:
    files: dict[str, File] = {}
    left_out: list[str] = []
    waiting, count, size = [""], 0, 0
    while waiting:
        prefix = waiting.pop()
        with os.scandir(f"{folder}/{prefix}") as entries:
            for entry in entries:
                if entry.name in LITTER:
                    continue
                name, count = prefix + entry.name, count + 1
                if entry.is_dir(follow_symlinks=False):
                    waiting.append(f"{name}/")
                elif file := _regular(entry, folder):
                    files[name], size = file, size + file.status.st_size
                elif entry.is_symlink():
                    left_out.append(f"{name} is a link, and not to a file of this skill. Put a copy in its place.")
                else:
                    left_out.append(f"{name} is not a regular file. Remove it.")
                if count > MAX_FILES:
                    raise SkillError(f"it holds over {MAX_FILES} files and folders. Remove what it does not need.")
                if size > MAX_BYTES:
                    raise SkillError(f"it holds over {MAX_BYTES >> 20} MB. Remove what it does not need.")
    return files, left_out


def _regular(entry: os.DirEntry[str], folder: Path) -> File | None:
    if not entry.is_symlink():
        return File(entry.path, status) if stat.S_ISREG((status := entry.stat()).st_mode) else None
    target, root = Path(os.path.realpath(entry.path)), folder.resolve()
    if target.is_relative_to(root) and LITTER.isdisjoint(target.relative_to(root).parts) and target.is_file():
        return File(str(target), target.stat())
    return None


def copy(file: File, target: Path) -> None:
    """Make a copy that anyone can read. What has become a link or has grown since it was listed is not followed."""
    with os.fdopen(os.open(file.source, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as source:
        target.write_bytes(source.read(file.status.st_size))
        # Archives made on Windows lose the mode of a script.
        source.seek(0)
        runs = file.status.st_mode & 0o100 or source.read(2) == b"#!"
    target.chmod(0o755 if runs else 0o644)
