"""What of the data folder belongs in a backup. That is everything, but for what is named here."""

from fnmatch import fnmatchcase
from itertools import dropwhile

from bots.home import RESTORING, TOKEN_FILE
from bots.sources import CONFIG, EXTENSIONS
from sandbox.scratch import SCRATCH

Names = tuple[str, ...]
"""The way from the data folder to a file."""

DEEPEST = 100
"""A command can nest folders without end, and each level is an open folder."""
SETTINGS = (".env", CONFIG, EXTENSIONS, TOKEN_FILE)
_BACKUPS = ("hartline-*.tar.zst", ".hartline-*.partial")
_PASSING = [
    pattern.split("/")
    for pattern in (
        *("hartline.db*", "*.lock", "server*.port", "processes", "terminals", "mounted-skills*", "sandbox-check"),
        *("lost+found", RESTORING, "blobs/partial-*", "blobs/*.lock", "skills/.changing"),
        *(f"threads/{SCRATCH}*", "threads/*/staged-*", "threads/*/has-jobs"),
    )
]


def is_wanted(names: Names) -> bool:
    """Not the database's files, earlier backups, what is made again, or what only a running process needs."""
    if names[0] != "threads" and any(fnmatchcase(names[-1], pattern) for pattern in _BACKUPS):
        return False
    return not any(len(each) == len(names) and all(map(fnmatchcase, names, each)) for each in _PASSING)


def is_a_sandboxes(names: Names) -> bool:
    """Whether commands can write there. The host follows no link in such a place."""
    return names[0] == "threads" and len(names) > 3


def is_the_operators(names: Names) -> bool:
    """Where Hartline follows a link, to a bigger disk or a skill's checkout. A backup has what that leads to."""
    return len(names) == 1 or (len(names) == 2 and names[0] == "skills")


def is_safe_link(names: Names, target: str) -> bool:
    if is_a_sandboxes(names):
        return True
    if names[0] in ("threads", "blobs") or is_the_operators(names) or target.startswith("/"):
        return False
    # After another link, `..` could lead anywhere.
    steps = target.split("/")
    onward = list(dropwhile("..".__eq__, steps))
    return ".." not in onward and len(steps) - len(onward) <= len(names) - 2
