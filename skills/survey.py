"""Every skill that is built in or in the operator's folder, usable or not."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from skills import BUILTIN, folders
from skills.document import FILE, canonical
from skills.errors import SkillError, printable
from skills.folders import Contents

_MISPLACED = (".md", ".zip", ".skill", ".tar.gz", ".tgz", ".tar")


@dataclass(frozen=True)
class Found:
    name: str
    """Its folder's, if it cannot be read."""
    folder: Path
    builtin: bool
    contents: Contents | None
    fault: str = ""
    """Why it has no contents."""

    @property
    def problems(self) -> tuple[str, ...]:
        return self.contents.left_out if self.contents else (self.fault,)


def own_folder(home: Path) -> Path:
    return home / "skills"


def examine(folder: Path, *, builtin: bool = False, named: bool = True) -> Found:
    try:
        contents = folders.read(folder, named=named)
    except SkillError as error:
        return Found(printable(folder.name), folder, builtin, None, str(error))
    return Found(contents.document.name, folder, builtin, contents)


def survey(home: Path, *, builtin: bool = True) -> list[Found]:
    """Sorted by name. A built-in skill that the operator has replaced is left out."""
    root = own_folder(home)
    taken: dict[str, Path] = {}
    found = []
    # Of two with one name, the one that `install` would have made is used.
    for skill in sorted(_own(root), key=lambda skill: skill.folder != root / skill.name):
        if skill.contents and (first := taken.setdefault(skill.name, skill.folder)) != skill.folder:
            both = f"{skill.folder.relative_to(root)} has the same name as {first.relative_to(root)}, which is used"
            skill = replace(skill, contents=None, fault=printable(f"the folder {both}. Rename or remove one."))
        found.append(skill)
    ours = [examine(folder, builtin=True) for folder in folders.find(BUILTIN)] if builtin else []
    return sorted([*found, *(skill for skill in ours if skill.name not in taken)], key=lambda skill: skill.name)


def named(found: list[Found], name: str) -> list[Found]:
    return [skill for skill in found if canonical(skill.name) == canonical(name)]


def _own(root: Path) -> Iterator[Found]:
    try:
        entries = sorted(root.iterdir())
    except FileNotFoundError:
        return
    except OSError as error:
        yield Found(root.name, root, False, None, f"the folder of skills cannot be read: {error.strerror}.")
        return
    for entry in entries:
        if entry.name.startswith(".") or entry.name in folders.LITTER or entry.name == "README.md":
            continue
        try:
            yield from _within(entry)
        except OSError as error:
            yield Found(printable(entry.name), entry, False, None, f"it cannot be read: {error.strerror}.")


def _within(entry: Path) -> Iterator[Found]:
    """The operator's own link is followed here, so a skill can be kept in a checkout elsewhere."""
    if entry.is_file():
        if entry.name.endswith(_MISPLACED):
            advice = f"a skill is a folder with a {FILE} in it. Add this one with `hartline skills install`."
            yield Found(printable(entry.name), entry, False, None, advice)
    elif inside := list(folders.find(entry)):
        yield from map(examine, inside)
    elif any(not child.name.startswith(".") for child in entry.iterdir()):
        yield examine(entry)
