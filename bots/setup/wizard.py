"""The steps in their order. Each saves its own settings when it is finished."""

import asyncio
import os
import shlex
import shutil
from pathlib import Path

from bots import asking, logs
from bots.home import is_served
from bots.platforms import PLATFORMS
from bots.problem import Problem
from bots.setup import Flags, chats, people, service
from bots.setup.dialogue import Dialogue
from bots.setup.files import Files
from bots.setup.limits import choose_budgets, choose_sandbox
from bots.setup.model import choose_model
from bots.setup.model_entry import plain
from core.checkup import Finding

INTERRUPTED = 130


def walk(flags: Flags, *, prompts: bool) -> int:
    if prompts and not asking.can_ask():
        raise Problem("There is no terminal to ask on. To go by flags and the environment alone, add --yes.")
    files = Files(os.environ)
    logs.configure("error", plain(files).secrets)
    with asyncio.Runner() as runner:
        talk = Dialogue(runner, prompts=prompts)
        try:
            return _steps(talk, files, flags)
        except (KeyboardInterrupt, EOFError):
            program = "docker compose run --rm hartline" if _is_in_compose() else _program()
            talk.console.print(f"\n\nStopped. The finished steps are saved. To go on, run: {program} setup")
            return INTERRUPTED
        finally:
            for warning in files.overridden():
                talk.say(warning, style="yellow")


def _steps(talk: Dialogue, files: Files, flags: Flags) -> int:
    people.check_flags(talk, files, flags)
    talk.console.print("Setting up Hartline", style="bold")
    talk.explain("Enter takes the answer in brackets. Ctrl-C stops, and keeps the steps that are finished.")
    choose_model(talk, files, flags)
    choose_sandbox(talk, files, flags)
    unmended: list[Finding] = []
    for platform in PLATFORMS:
        before = files.written(platform.token_variable)
        if not (checkup := chats.connect(talk, files, platform)):
            continue
        unmended += chats.failures(checkup)
        if checkup.bot:
            is_new = files.get(platform.token_variable) != before
            # First, so that a colleague who writes while the code is awaited is not turned away.
            people.choose_members(talk, files, flags, platform, checkup.bot, is_new=is_new)
            people.choose_admin(talk, files, flags, platform, checkup.bot, is_new=is_new)
    choose_budgets(talk, files, flags)
    _conclude(talk, files, service.offer_service(talk, files, flags), unmended)
    return int(bool(unmended))


def _conclude(talk: Dialogue, files: Files, started: str, unmended: list[Finding]) -> None:
    config, program = files.config, _program()
    if unmended:
        talk.heading("Still to be mended")
        talk.show(unmended)
    talk.heading("Next")
    talk.say(f"The settings are in {', '.join(str(path) for path, text in config.sources.texts.items() if text)}.")
    if started:
        talk.say(started)
    elif is_served(config):
        talk.say(
            "Hartline is running. Restart it if you changed a platform's token or the sandbox. The rest holds already."
        )
    else:
        talk.say("docker compose up -d" if _is_in_compose() else f"{program} serve", "Start it: ")
    if config.platforms:
        *others, last = (platform.name.title() for platform in config.platforms)
        names = f"{', '.join(others)} or {last}" if others else last
        talk.say(f"write to the bot on {names}, or add it to a channel and mention it", "Try it:   ")
    else:
        talk.say(f'{program} ask "What can you do?"', "Try it:   ")
    talk.say(f"{program} doctor", "Check it: ")


def _is_in_compose() -> bool:
    """Our docker-compose.yml says so. The next command is then typed outside the container."""
    return os.environ.get("STARTED_BY") == "compose"


def _program() -> str:
    """As it can be typed here."""
    if _is_in_compose():
        return "docker compose exec hartline hartline"
    ours, found = service.command(), shutil.which("hartline")
    if found and Path(found).resolve() == ours.resolve():
        return "hartline"
    return shlex.quote(str(ours.relative_to(Path.cwd()) if ours.parent.parent.is_relative_to(Path.cwd()) else ours))
