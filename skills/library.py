"""The skills that a run may use, and the folder in which sandboxes find them."""

import difflib
import posixpath
import threading
import time
from collections.abc import Collection
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import BinaryIO

import structlog
from filelock import FileLock

from skills import mirror
from skills.document import FILE, canonical
from skills.errors import SkillError, printable
from skills.folders import ALIASES
from skills.survey import Found, own_folder, survey

__all__ = ["MOUNT", "Catalogue", "Library", "Skill", "SkillError", "lock"]

log = structlog.get_logger()

MOUNT = "/mnt/skills"
TRUSTED_SECONDS = 60.0
"""For this long, the built-in skills and the copies in the mount are taken to be as they were."""
_MAX_LISTED = 200


@dataclass(frozen=True)
class Skill:
    name: str
    description: str
    """One line."""
    path: str
    """Of its SKILL.md, in the sandbox."""
    body: str


@dataclass(frozen=True)
class Catalogue:
    skills: tuple[Skill, ...] = ()
    """Those that are enabled, by name."""
    problems: tuple[str, ...] = ()
    """Plain text, fit for a chat: each names a skill and a cause, and no path of the host."""

    def get(self, name: str) -> Skill | None:
        """The skill that someone means by `name`, in any case and with `_` for `-`."""
        return next((skill for skill in self.skills if skill.name == canonical(name)), None)

    def only(self, patterns: Collection[str]) -> "Catalogue":
        kept = (skill for skill in self.skills if any(fnmatchcase(skill.name, pattern) for pattern in patterns))
        return Catalogue(tuple(kept), self.problems)


@dataclass(frozen=True)
class _Reading:
    state: object
    catalogue: Catalogue
    until: float


def _stamps(skill: Found) -> object:
    files = skill.contents.files if skill.contents else {}
    return {name: mirror.stamp(file) if mirror.has_settled(file) else object() for name, file in files.items()}


def lock(home: Path) -> FileLock:
    """Held while skills are copied, installed or removed."""
    return FileLock(home / "skills.lock")


class Library:
    def __init__(self, home: Path) -> None:
        self._home = home.resolve()
        self._turn = threading.Lock()
        self._logged: tuple[str, ...] = ()
        self._last: _Reading | None = None
        self.mount = self._home / "mounted-skills"
        self._home.mkdir(mode=0o700, parents=True, exist_ok=True)
        mirror.make_folder(self.mount)

    def unchanged(self, disabled: Collection[str]) -> Catalogue | None:
        """What `refresh` would give, if a glance can tell. It can while the operator has no skills of their own."""
        return None if own_folder(self._home).exists() else self._still((set(map(canonical, disabled)), []))

    def _still(self, state: object) -> Catalogue | None:
        last = self._last
        return last.catalogue if last and last.state == state and time.monotonic() < last.until else None

    def refresh(self, disabled: Collection[str]) -> Catalogue:
        """Read the skills as they are now, and bring `mount` into line. It blocks."""
        off = set(map(canonical, disabled))
        with self._turn:
            if catalogue := self._still(state := self._state(off)):
                return catalogue
            self._last = None
            try:
                with lock(self._home):
                    catalogue = self._refresh(off, state)
            except OSError as error:
                catalogue = Catalogue(problems=(f"No skill can be used: {MOUNT} cannot be made: {error.strerror}.",))
            for problem in catalogue.problems:
                if problem not in self._logged:
                    log.warning("skill_problem", problem=problem)
            self._logged = catalogue.problems
        return catalogue

    def _state(self, off: set[str]) -> object:
        """What is equal for as long as the operator changes nothing."""
        return off, [(skill.folder, skill.problems, _stamps(skill)) for skill in survey(self._home, builtin=False)]

    def _refresh(self, off: set[str], state: object) -> Catalogue:
        found = [skill for skill in survey(self._home) if canonical(skill.name) not in off]
        usable = {skill.name: skill.contents for skill in found if skill.contents}
        mirror.make_folder(self.mount)
        faults = mirror.update(self.mount, usable, self.mount.with_suffix(".part"))
        problems = [
            f"{skill.name} {'is incomplete' if skill.contents else 'was skipped'}: {skill.problems[0]}"
            for skill in found
            if skill.problems
        ]
        problems += [f"{name} was skipped: {fault}" for name, fault in faults.items()]
        skills = tuple(
            Skill(name, contents.document.description, f"{MOUNT}/{name}/{FILE}", contents.document.body)
            for name, contents in usable.items()
            if name not in faults
        )
        catalogue = Catalogue(skills, tuple(problems))
        self._last = None if faults else _Reading(state, catalogue, time.monotonic() + TRUSTED_SECONDS)
        return catalogue

    def open(self, path: str) -> BinaryIO:
        """Open a file by its path in the sandbox. It blocks."""
        path = posixpath.normpath(path)
        if not f"{path}/".startswith(f"{MOUNT}/"):
            raise SkillError(f"{path} is not under {MOUNT}.")
        # The only links in there are ours, and they stay inside.
        target = self.mount / path.removeprefix(MOUNT).lstrip("/")
        try:
            if target.is_dir():
                raise SkillError(f"{path} is a folder. {self._listing(target)}")
            return target.open("rb")
        except (FileNotFoundError, NotADirectoryError):
            raise SkillError(f"{path} does not exist. {self._nearest(target)}") from None
        except OSError as error:
            raise SkillError(f"{path} cannot be read: {error.strerror}.") from None
        except ValueError:
            raise SkillError(f"{printable(path)} is not a valid path.") from None

    def _nearest(self, missing: Path) -> str:
        while missing.parent != self.mount and not missing.parent.is_dir():
            missing = missing.parent
        if missing.parent == self.mount or missing.parent in [self.mount / alias for alias in ALIASES]:
            near = difflib.get_close_matches(missing.name, self._names(self.mount), n=3)
            return f"No enabled skill is called {missing.name}." + (f" Nearest: {', '.join(near)}" if near else "")
        return f"{MOUNT}/{missing.parent.relative_to(self.mount)} does. {self._listing(missing.parent)}"

    def _listing(self, folder: Path) -> str:
        names = self._names(folder)
        more = f", and {len(names) - _MAX_LISTED} more" * (len(names) > _MAX_LISTED)
        return f"It holds: {', '.join(names[:_MAX_LISTED])}{more}" if names else "It is empty."

    def _names(self, folder: Path) -> list[str]:
        hidden = (*ALIASES, mirror.LIBRARY) if folder == self.mount else ()
        children = [child for child in sorted(folder.glob("*")) if child.name not in hidden]
        return [printable(child.name) + "/" * child.is_dir() for child in children]
