"""`hartline ask`, `hartline chat`, and the first run."""

import asyncio
import json
import os
import sys
from collections.abc import AsyncIterator, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import asdict
from pathlib import Path
from typing import Literal

from rich.console import Console
from rich.text import Text

from adapters.terminal.screen import Screen
from bots.problem import Problem
from bots.serve import HOW_TO_CONNECT
from bots.session import Session, open_session
from bots.settings import Configuration
from core.messages import Attachment
from storage.records import Ending

SAMPLE_FILE = Path(__file__).parent / "samples" / "seattle-weather.csv"
SAMPLE_GOAL = "Which year had the most precipitation, and how much? Draw a bar chart of the total for each year."
Status = Ending | Literal["unmet", "waiting"]
EXIT_STATUS: dict[Status, int] = {"done": 0, "failed": 1, "unmet": 3, "waiting": 4, "stopped": 130}

console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=not sys.stderr.isatty())


async def ask(config: Configuration, goal: str, files: Sequence[Path], out: Path, *, as_json: bool) -> int:
    async with _session(config, out, quiet=as_json) as session:
        ending = await _carry_out(session, goal, files)
    if as_json:
        shown = session.screen.shown
        answer, paths = "\n\n".join(shown.texts), [str(path) for path in shown.files]
        met = ending == "done" and all(check.state == "met" for check in shown.checks)
        checked = {"objective": shown.goal, "met": met, "checks": list(map(asdict, shown.checks))}
        result = {"status": ending, "answer": answer, "files": paths, "steps": shown.steps}
        print(json.dumps({**result, "goal": checked if shown.goal else None}, indent=2))
    return EXIT_STATUS[ending]


async def chat(config: Configuration, files: Sequence[Path], out: Path) -> int:
    async with _session(config, out) as session:
        attachments = [await session.attach(path) for path in files]
        if await session.join():
            console.print("Finishing the chat that was interrupted.", style="dim")
            await session.settle()
            _offer(session)
        await _converse(session, attachments)
    return 0


async def first_run(config: Configuration, goal: str | None, files: Sequence[Path], out: Path) -> int:
    if goal is None:
        goal, files = SAMPLE_GOAL, [SAMPLE_FILE]
        console.print("No chat platform is connected yet, so here is a sample of what Hartline does.\n")
    console.print(Text.assemble(("Goal: ", "bold"), goal))
    for path in files:
        console.print(Text.assemble(("File: ", "bold"), path.name))
    console.print()
    async with _session(config, out) as session:
        ending = await _carry_out(session, goal, files)
        if not config.has_token:
            console.print(f"\n{HOW_TO_CONNECT}\n", soft_wrap=True)
        if sys.stdin.isatty() and sys.stdout.isatty() and ending != "stopped":
            await _converse(session, [])
    return EXIT_STATUS[ending]


def _session(config: Configuration, out: Path, *, quiet: bool = False) -> AbstractAsyncContextManager[Session]:
    nearest = next(folder for folder in (out.absolute(), *out.absolute().parents) if folder.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise Problem(f"Files cannot be saved in {out}: {nearest} is not a folder that you can write to.")
    # On one screen they must share a console, or an answer would be printed into the spinner's line.
    answers = console if sys.stdout.isatty() and console.is_terminal and not quiet else Console(quiet=quiet)
    return open_session(config, Screen(answers, console, out), console)


async def _carry_out(session: Session, goal: str, files: Sequence[Path]) -> Status:
    if not goal.strip():
        raise Problem("The goal is empty. Say what you want done.")
    attachments = [await session.attach(path) for path in files]
    if await session.join(goal, *(f"{each.name} {each.ref}" for each in attachments)):
        console.print("This request was interrupted earlier. Carrying on from there.", style="dim")
    else:
        await session.submit(goal, attachments)
    ending = await session.settle()
    if session.screen.shown.requests and sys.stdin.isatty():
        ending = await _ask_for_decisions(session, ending)
    if session.screen.shown.requests:
        console.print("Decide with `hartline approvals approve NUMBER` or `deny NUMBER`, then ask again.", style="dim")
    if not all(request.is_optional for request in session.screen.shown.requests):
        return "waiting" if ending == "done" else ending
    return "unmet" if ending == "done" and session.screen.shown.is_unmet else ending


async def _ask_for_decisions(session: Session, ending: Ending) -> Ending:
    _offer(session)
    async for line in _lines():
        if reply := await session.decide(line):
            console.print(reply, style="dim")
            ending = await session.settle()
        if not session.screen.shown.requests:
            break
        _offer(session)
    return ending


def _offer(session: Session) -> None:
    if requests := session.screen.shown.requests:
        console.print(f"To decide, type: {', '.join(requests[-1].actions)}", style="bold")


async def _converse(session: Session, attachments: list[Attachment]) -> None:
    console.print("Type a message. /attach PATH adds a file, Ctrl-C stops a run, and Ctrl-D leaves.", style="dim")
    async for line in _lines():
        command, _, argument = line.partition(" ")
        if command == "/attach":
            try:
                attachments.append(await session.attach(Path(argument.strip().strip("'\"")).expanduser()))
                console.print(f"{attachments[-1].name} will go with your next message.", style="dim")
            except Problem as problem:
                console.print(str(problem), style="red")
        elif line:
            if reply := await session.decide(line):
                console.print(reply, style="dim")
            else:
                await session.submit(line, attachments)
                attachments = []
            await session.settle()
            _offer(session)


async def _lines() -> AsyncIterator[str]:
    if not sys.stdin.isatty():
        while line := await asyncio.to_thread(sys.stdin.readline):
            yield line.strip()
        return
    from prompt_toolkit import PromptSession

    prompt: PromptSession[str] = PromptSession("\n> ", interrupt_exception=EOFError)
    try:
        while True:
            yield (await prompt.prompt_async()).strip()
    except EOFError:
        return
