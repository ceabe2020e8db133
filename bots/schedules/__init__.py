"""`hartline schedules`. Each command imports what it needs when it runs, so that `--help` is quick."""

from pathlib import Path
from typing import Annotated

import typer

from bots.options import Json

app = typer.Typer(rich_markup_mode=None)

Id = Annotated[int, typer.Argument(help="A schedule's number.")]
Cron = Annotated[str | None, typer.Option(help="Five fields, such as '0 9 * * 1-5'.")]
Every = Annotated[str | None, typer.Option(help="An interval, such as 15m, 2h or 1d.")]
At = Annotated[str | None, typer.Option(help="One time, such as 2031-03-09T14:30. With --every, the first.")]
Zone = Annotated[str | None, typer.Option(help="An IANA zone, such as Europe/Berlin.")]
Channel = Annotated[str | None, typer.Option(help="Where it posts, such as slack:C012.")]
Title = Annotated[str | None, typer.Option(help="The start of each headline.")]
Files = Annotated[
    list[Path] | None,
    typer.Option("--file", "-f", exists=True, dir_okay=False, help="A file to keep a copy of. Repeat for more."),
]
Skill = Annotated[str | None, typer.Option(help="A skill that each run must use.")]
Criteria = Annotated[list[str] | None, typer.Option(help="What a result must meet, in words. Repeat for more.")]
Charts = Annotated[int | None, typer.Option(help="How many charts a result must have.")]
Check = Annotated[str | None, typer.Option(help="A command. A run is skipped while its output stays the same.")]
Late = Annotated[str | None, typer.Option(help="If its time has passed: run, skip, or a deadline such as 2h.")]


@app.callback(invoke_without_command=True)
def schedules(context: typer.Context, as_json: Json = False) -> None:
    """Make and manage goals that run by themselves."""
    if context.invoked_subcommand is None:
        list_(as_json)


@app.command("list")
def list_(as_json: Json = False) -> None:
    """List every schedule."""
    from bots.schedules import managing

    managing.order("list", as_json=as_json)


@app.command()
def add(
    goal: Annotated[str, typer.Argument(help="What each run should do.")],
    cron: Cron = None,
    every: Every = None,
    at: At = None,
    timezone: Zone = None,
    channel: Channel = None,
    owner: Annotated[str, typer.Option(help="Whose it is, such as slack:U012. By default, the operator's.")] = "",
    title: Title = None,
    file: Files = None,
    skill: Skill = None,
    criteria: Criteria = None,
    min_charts: Charts = None,
    check: Check = None,
    late: Late = None,
    as_json: Json = False,
) -> None:
    """Make a schedule. Give one of --cron, --every or --at."""
    given = dict(locals())
    from bots.schedules import managing

    managing.order("create", given=given, paths=file, owner=owner, as_json=as_json)


@app.command()
def edit(
    id: Id,
    goal: Annotated[str | None, typer.Option(help="What each run should do.")] = None,
    cron: Cron = None,
    every: Every = None,
    at: At = None,
    timezone: Zone = None,
    channel: Channel = None,
    title: Title = None,
    file: Files = None,
    no_files: Annotated[bool, typer.Option("--no-files", help="Take its files away.")] = False,
    skill: Skill = None,
    criteria: Criteria = None,
    min_charts: Charts = None,
    check: Check = None,
    late: Late = None,
    as_json: Json = False,
) -> None:
    """Change what you name. Files and criteria replace those that it had."""
    given = dict(locals())
    from bots.schedules import managing

    managing.order("edit", id, given=given, paths=file or ([] if no_files else None), as_json=as_json)


@app.command()
def show(id: Id, as_json: Json = False) -> None:
    """Show a schedule's terms and its next three times."""
    from bots.schedules import managing

    managing.order("show", id, as_json=as_json)


@app.command()
def history(
    id: Id,
    limit: Annotated[int, typer.Option("--limit", "-n", min=1, max=100_000, help="How many of the newest.")] = 20,
    as_json: Json = False,
) -> None:
    """Show what came of each due time."""
    from bots.schedules import managing

    managing.history(id, limit, as_json=as_json)


@app.command()
def pause(id: Id) -> None:
    """Pause a schedule, and stop its run."""
    from bots.schedules import managing

    managing.order("pause", id)


@app.command()
def resume(
    id: Annotated[int | None, typer.Argument(help="A schedule's number.")] = None,
    failed: Annotated[bool, typer.Option("--failed", help="All that were paused by a failure.")] = False,
) -> None:
    """Go on from now. The times that passed are not made up."""
    from bots.schedules import managing

    managing.resume_failed() if failed and id is None else managing.order("resume", id)


@app.command()
def run(id: Id) -> None:
    """Have the server run it now, besides its own times."""
    from bots.schedules import managing

    managing.order("run", id)


@app.command()
def delete(id: Id) -> None:
    """Delete a schedule, and stop its run."""
    from bots.schedules import managing

    managing.order("delete", id)
