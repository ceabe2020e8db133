"""`hartline skills`. Each command imports what it needs when it runs, so that `--help` is quick."""

import difflib
import json
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bots.problem import Problem
from skills.errors import SkillError, printable

if TYPE_CHECKING:
    from skills.survey import Found

app = typer.Typer(rich_markup_mode=None)

Name = Annotated[str, typer.Argument(help="The skill's name.")]
Json = Annotated[bool, typer.Option("--json", help="Print them as one JSON array.")]


@app.callback(invoke_without_command=True)
def skills(context: typer.Context, as_json: Json = False) -> None:
    """List, check, install and switch skills."""
    if context.invoked_subcommand is None:
        list_(as_json)


@app.command("list")
def list_(as_json: Json = False) -> None:
    """List every skill, and whether it is in use."""
    from skills.survey import survey

    home, disabled = _settings()
    found = survey(home)
    if as_json:
        print(json.dumps([_record(skill, disabled) for skill in found], indent=2))
        return
    width, columns = max((len(skill.name) for skill in found), default=0), shutil.get_terminal_size((10_000, 0)).columns
    for skill in found:
        line = f"{skill.name:{width}}  {_status(skill, disabled):8}  {_origin(skill):9}  "
        about, room = skill.contents.document.description if skill.contents else "", max(columns - len(line), 20)
        print(line + (" ".join(skill.problems) or (about if len(about) <= room else f"{about[: room - 3]}...")))


@app.command()
def check(
    target: Annotated[str | None, typer.Argument(metavar="[PATH|NAME]", help="By default, every skill.")] = None,
) -> None:
    """Check skills against the Agent Skills specification."""
    from skills import document, sources
    from skills.survey import survey

    if target is None:
        _report(survey(_settings()[0]))
    elif (path := Path(target)).exists() or "/" in target:
        with _explained(), sources.opened(str(path.parent) if path.name == document.FILE else target) as found:
            _report(found)
    else:
        _report(_pick(survey(_settings()[0]), target))


@app.command()
def install(
    source: Annotated[str, typer.Argument(help="A folder, a .zip, .skill or .tar.gz file, a SKILL.md, or a git URL.")],
    ref: Annotated[str, typer.Option(help="The git branch, tag or commit.")] = "",
    path: Annotated[str, typer.Option(help="Look only in this folder of the source.")] = "",
    only: Annotated[list[str] | None, typer.Option("--skill", help="Install only this one. Repeat for more.")] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace an installed skill of the same name.")] = False,
) -> None:
    """Install the skills that a source holds."""
    from skills import installing, sources
    from skills.survey import named, survey

    home, disabled = _settings()
    builtin = [skill for skill in survey(home) if skill.builtin]
    with _explained(), sources.opened(source, ref=ref, path=path) as found:
        if only:
            found = list({skill.folder: skill for name in only for skill in _pick(found, name)}.values())
        installing.install(home, found, force=force)
    for skill in found:
        count = len(skill.contents.files) if skill.contents else 0
        line = f"Installed {skill.name} ({count} file{'s' * (count != 1)})"
        line += ", in place of the built-in one." if named(builtin, skill.name) else "."
        print(line + f" It is disabled: run `hartline skills enable {skill.name}`." * bool(_keys(skill, disabled)))


@app.command()
def remove(name: Name) -> None:
    """Delete an installed skill's folder."""
    from skills import installing
    from skills.survey import named, survey

    home, _ = _settings()
    # Of two with one name, the spare goes first.
    skill = min(_pick(survey(home), name), key=lambda skill: (skill.builtin, bool(skill.contents)))
    with _explained():
        installing.remove(home, skill)
    left = "".join(f" The {_origin(other)} one remains." for other in named(survey(home), name)[:1])
    print(f"Removed {printable(str(skill.folder))}.{left}")


@app.command()
def enable(name: Name) -> None:
    """Put a disabled skill back in use."""
    _switch(name, enabled=True)


@app.command()
def disable(name: Name) -> None:
    """Keep a skill, but hide it from the agent."""
    _switch(name, enabled=False)


def _switch(name: str, *, enabled: bool) -> None:
    from bots import settings
    from bots.rewriting import rewriting
    from skills.survey import survey

    skill = max(_pick(survey(_settings()[0]), name), key=lambda skill: bool(skill.contents))
    with rewriting(settings.load().sources) as draft:
        draft.switch_skill(skill.name, enabled=enabled)
    fault = f" But it cannot be used: {skill.fault}" if enabled and skill.fault else ""
    print(f"{skill.name} is {'enabled' if enabled else 'disabled'}, from the next run on.{fault}")


def _settings() -> tuple[Path, frozenset[str]]:
    from bots import settings
    from bots.extensions import SKILLS

    config = settings.load()
    for warning in config.warnings:
        if f"`{SKILLS}" in warning:
            print(f"hartline: {warning}", file=sys.stderr)
    return config.home, config.extensions.disabled_skills


def _pick(found: "list[Found]", name: str) -> "list[Found]":
    from skills.survey import named

    if picked := named(found, name) or [skill for skill in found if skill.folder.name == name]:
        return picked
    names = [skill.name for skill in found]
    near = difflib.get_close_matches(name.lower(), names, n=1)
    hint = f"Did you mean {near[0]}?" if near else f"There are: {', '.join(names[:30])}{', ...' * (len(names) > 30)}"
    raise Problem(f"No skill is called {printable(name)}. {hint}")


def _report(found: "list[Found]") -> None:
    failed = 0
    for skill in found:
        lines = [f"error: {problem}" for problem in skill.problems]
        lines += [f"warning: {remark}" for remark in skill.contents.document.remarks] if skill.contents else []
        failed += bool(lines)
        for line in lines or ["ok"]:
            print(f"{skill.name}: {line}")
    if failed:
        raise Problem(f"{failed} of {len(found)} did not pass. A skill that has only warnings still loads.")


def _keys(skill: "Found", disabled: frozenset[str]) -> list[str]:
    """The entries that disable it, however they spell its name."""
    from skills.document import canonical

    return [key for key in disabled if canonical(key) == canonical(skill.name)]


def _status(skill: "Found", disabled: frozenset[str]) -> str:
    return "disabled" if _keys(skill, disabled) else "enabled" if skill.contents else "invalid"


def _origin(skill: "Found") -> str:
    return "built-in" if skill.builtin else "installed"


def _record(skill: "Found", disabled: frozenset[str]) -> dict[str, object]:
    return {
        "name": skill.name,
        "description": skill.contents.document.description if skill.contents else None,
        "status": _status(skill, disabled),
        "origin": _origin(skill),
        "folder": str(skill.folder),
        "problems": skill.problems,
    }


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except SkillError as error:
        raise Problem(str(error)) from None
