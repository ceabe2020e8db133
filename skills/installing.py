"""Adding skills to the operator's folder, and taking them out. A run sees all of a change or none of it."""

import shutil
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from skills import folders
from skills.document import FILE, canonical
from skills.errors import SkillError, printable
from skills.library import lock
from skills.survey import Found, named, own_folder, survey


def install(home: Path, skills: Sequence[Found], *, force: bool) -> None:
    if faults := [f"{skill.name}: {problem}" for skill in skills for problem in skill.problems]:
        advice = ["Choose the others with --skill NAME."] * (not all(skill.problems for skill in skills))
        raise SkillError("\n".join(["Nothing was installed.", *faults, *advice]))
    if twice := [name for name, count in Counter(skill.name for skill in skills).items() if count > 1]:
        raise SkillError(f"The source has more than one skill called {twice[0]}. Choose a folder with --path.")
    root = own_folder(home)
    with _changing(home) as aside:
        present = survey(home)
        replaced = [folder for skill in skills for folder in _in_the_way(skill, present, root, force=force)]
        for skill in skills:
            assert skill.contents
            for name, file in skill.contents.files.items():
                (target := aside / "new" / skill.name / name).parent.mkdir(parents=True, exist_ok=True)
                folders.copy(file, target)
        moves = [(folder, aside / str(number)) for number, folder in enumerate(replaced)]
        _move_all([*moves, *((aside / "new" / skill.name, root / skill.name) for skill in skills)])


def remove(home: Path, skill: Found) -> None:
    if skill.builtin:
        raise SkillError(f"{skill.name} is built in. Turn it off with `hartline skills disable {skill.name}`.")
    with _changing(home) as aside:
        _ours(skill, own_folder(home)).rename(aside / "removed")


def rewrite(home: Path, skill: Found, new: Found) -> None:
    """Give it the SKILL.md of `new`, and keep its other files."""
    assert new.contents
    if canonical(new.name) != canonical(skill.name):
        raise SkillError(f"The name must stay {skill.name}. For another name, add a new skill.")
    with _changing(home) as aside:
        folders.copy(new.contents.files[FILE], aside / FILE)
        (aside / FILE).replace(folders.main_file(skill.folder))


def is_editable(home: Path, skill: Found) -> bool:
    """What is behind a link belongs to a folder somewhere else."""
    return skill.folder.is_dir() and skill.folder.resolve().parent.is_relative_to(own_folder(home).resolve())


def _in_the_way(skill: Found, present: list[Found], root: Path, *, force: bool) -> list[Path]:
    same = [other for other in named(present, skill.name) if not other.builtin]
    target = root / skill.name
    if target.is_dir() and target not in [other.folder for other in same] and any(target.iterdir()):
        raise SkillError(printable(f"{target} holds something else. Rename that folder first."))
    if any(not other.folder.is_symlink() and other.folder.resolve() == skill.folder for other in same):
        raise SkillError(f"That is the installed copy of {skill.name}. Edits to it take effect as they are.")
    if same and not force:
        raise SkillError(f"{skill.name} is already installed, so nothing was changed. Add --force to replace it.")
    return [_ours(other, root) for other in same]


def _ours(skill: Found, root: Path) -> Path:
    """A link to a skill can be taken away. What is behind a link belongs to a folder somewhere else."""
    if not skill.folder.parent.resolve().is_relative_to(root.resolve()):
        raise SkillError(
            printable(f"{skill.name} is kept in {skill.folder.resolve()}. Change it there, or disable it.")
        )
    return skill.folder


def _move_all(moves: list[tuple[Path, Path]]) -> None:
    with ExitStack() as undo:
        for old, new in moves:
            old.rename(new)
            undo.callback(new.rename, old)
        undo.pop_all()


@contextmanager
def _changing(home: Path) -> Iterator[Path]:
    """Gives a hidden folder beside the skills, so that moving one is a rename."""
    aside = own_folder(home) / ".changing"
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        with lock(home):
            shutil.rmtree(aside, ignore_errors=True)
            aside.mkdir(parents=True)
            try:
                yield aside
            finally:
                shutil.rmtree(aside, ignore_errors=True)
    except OSError as error:
        raise SkillError(printable(f"{aside.parent} could not be changed: {error.strerror}.")) from None
