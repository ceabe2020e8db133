"""The `hartline` command. Each command imports what it needs when it runs, so that `--help` is quick."""

import atexit
import gc
from collections.abc import Coroutine, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bots import backup, doctor, knowledge, memory, policy, runs, sandbox, schedules, setup, skills
from bots.problem import Problem
from bots.roles import Role

if TYPE_CHECKING:
    from bots.settings import Configuration

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
app.add_typer(policy.access, name="access")
app.add_typer(policy.approvals, name="approvals")
app.add_typer(knowledge.app, name="knowledge")
app.add_typer(memory.app, name="memory")
app.add_typer(runs.app, name="runs")
app.add_typer(sandbox.app, name="sandbox")
app.add_typer(schedules.app, name="schedules")
app.add_typer(skills.app, name="skills")

Files = Annotated[
    list[Path] | None,
    typer.Option("--file", "-f", exists=True, dir_okay=False, help="A file to attach. Repeat for more."),
]
Out = Annotated[Path, typer.Option("--out", "-o", help="The folder in which finished files are saved.")]
OUT = Path("hartline-output")


@app.callback(invoke_without_command=True)
def hartline(
    context: typer.Context, version: Annotated[bool, typer.Option("--version", help="Show the version.")] = False
) -> None:
    """A self-hosted agent for Slack, Discord and Telegram. With no command, it serves."""
    if version:
        from importlib import metadata

        print(f"hartline {metadata.version('hartline')}")
        raise typer.Exit
    if context.invoked_subcommand is None:
        serve()


@app.command()
def serve(
    roles: Annotated[
        list[Role] | None, typer.Argument(help="The parts of the work that this replica does. By default, all.")
    ] = None,
) -> None:
    """Serve every platform whose token is set."""
    with _never_collected():
        from bots import serve, settings

    serve.serve(_prepared(settings.load(), serving=True), frozenset(roles or Role))


@app.command()
def ask(
    goal: Annotated[str, typer.Argument(help="What you want done.")],
    file: Files = None,
    out: Out = OUT,
    as_json: Annotated[bool, typer.Option("--json", help="Print the result as one JSON object.")] = False,
) -> None:
    """Carry out one goal, print the answer and save its files."""
    from bots import settings, terminal

    _run(terminal.ask(_prepared(settings.load(), serving=False), goal, file or [], out, as_json=as_json))


@app.command()
def chat(file: Files = None, out: Out = OUT) -> None:
    """Talk to the agent in this terminal."""
    from bots import settings, terminal

    _run(terminal.chat(_prepared(settings.load(), serving=False), file or [], out))


@app.command()
def start(
    goal: Annotated[str | None, typer.Option(help="A goal of your own, in place of the sample.")] = None,
    file: Files = None,
    out: Out = OUT,
) -> None:
    """Serve if a platform has a token, or else show a sample."""
    with _never_collected():
        from bots import serve, settings, terminal

    if file and goal is None:
        raise Problem('A file needs a goal: make run GOAL="..." FILE=...')
    config = settings.load()
    if goal is None and config.has_token:
        serve.serve(_prepared(config, serving=True))
    else:
        _run(terminal.first_run(_prepared(config, serving=False), goal, file or [], out))


@app.command()
def erase(
    person: Annotated[str, typer.Argument(help="A platform and an id, such as slack:U012.")],
    yes: Annotated[bool, typer.Option("--yes", help="Erase without asking.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the result as one JSON object.")] = False,
) -> None:
    """Erase a person's messages, threads, files, schedules and facts."""
    from bots import erasing

    raise typer.Exit(erasing.erase(person, yes=yes, as_json=as_json))


@app.command()
def console() -> None:
    """Print a link that signs you in to the running server's web console."""
    from bots.console.inviting import invitation
    from bots.policy.office import at_the_database

    print(at_the_database(lambda database, setup: invitation(setup, database)))


app.command()(setup.setup)
app.command()(doctor.doctor)
app.command()(policy.usage)
app.command()(policy.audit)
app.command()(backup.backup)
app.command()(backup.restore)


def _prepared(config: "Configuration", *, serving: bool) -> "Configuration":
    """Start the log and make the data folder."""
    import structlog

    from bots import home, logs

    level = config.settings.log_level
    logs.configure("warning" if level == "info" and not serving else level, config.secrets)
    if serving and config.settings.log_format == "json":
        logs.write_json()
    for warning in config.warnings:
        structlog.get_logger().warning(warning)
    home.make_home(config)
    return config


@contextmanager
def _never_collected() -> Iterator[None]:
    """For a server's imports. Searching what they make for cycles takes a seventh of its start."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def _run(command: Coroutine[None, None, int]) -> None:
    import asyncio

    raise typer.Exit(asyncio.run(command))


def main() -> None:
    # The libraries make many objects that never die. Searching them for cycles took a quarter of a short run.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    try:
        app(prog_name="hartline")
    except Problem as problem:
        from bots import logs

        logs.exit_with(str(problem))
