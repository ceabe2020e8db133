"""`hartline sandbox`. Each command imports what it needs when it runs, so that `--help` is quick."""

import importlib
import json
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bots.problem import Problem
from sandbox.parts import Part, PartError

if TYPE_CHECKING:
    from sandbox.pool import Sandboxes

app = typer.Typer(rich_markup_mode=None)


class Name(StrEnum):
    BROWSER = "browser"
    EDITOR = "editor"

    @property
    def part(self) -> Part:
        return importlib.import_module(f"sandbox.parts.{self}")


@app.callback(invoke_without_command=True)
def sandbox(
    context: typer.Context, as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False
) -> None:
    """Show the sandbox's limits and optional parts, or install those."""
    import asyncio

    if context.invoked_subcommand is None:
        asyncio.run(_show(as_json=as_json))


@app.command()
def install(names: Annotated[list[Name] | None, typer.Argument(help="By default, both.")] = None) -> None:
    """Install the browser and the editor. A running server needs no restart."""
    import asyncio

    asyncio.run(_install(names or list(Name)))


async def _show(*, as_json: bool) -> None:
    async with _opened() as (sandboxes, _):
        parts = {str(name): await name.part.version(sandboxes) or None for name in Name}
        if as_json:
            print(json.dumps({"backend": sandboxes.backend, "limits": sandboxes.limits, "parts": parts}, indent=2))
            return
        states = {name: version or f"none: hartline sandbox install {name}" for name, version in parts.items()}
        for name, words in {"back end": sandboxes.backend, **sandboxes.limits, **states}.items():
            print(f"{name:11}{words}")


async def _install(names: list[Name]) -> None:
    problems = []
    async with _opened() as (sandboxes, parts):
        for name in dict.fromkeys(names):
            try:
                await name.part.install(parts / name, sandboxes, _say)
                print(f"The {name} is ready: {await name.part.version(sandboxes)}")
            except PartError as error:
                problems.append(f"The {name} was not installed. {error}")
    if problems:
        raise Problem("\n".join(problems))


@asynccontextmanager
async def _opened() -> AsyncIterator[tuple["Sandboxes", Path]]:
    """Also gives the folder of the parts."""
    from bots import home, logs, settings
    from sandbox.pool import open_sandboxes
    from skills.library import Library

    config = settings.load()
    logs.configure("warning", config.secrets)
    home.make_home(config)
    skills = Library(config.home).mount
    sandboxes = await open_sandboxes(config.settings, home=config.home, cache=config.cache, skills=skills, report=_say)
    try:
        if not sandboxes.backend:
            raise Problem(sandboxes.advice)
        yield sandboxes, config.cache / "parts"
    finally:
        await sandboxes.close()


def _say(line: str) -> None:
    print(line, file=sys.stderr)
