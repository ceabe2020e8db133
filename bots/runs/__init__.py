"""`hartline runs`. Each command imports what it needs when it runs, so that `--help` is quick."""

import json
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer(rich_markup_mode=None)


class State(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"
    STOPPED = "stopped"


Run = Annotated[str, typer.Argument(help="A run's number, or 'last'.")]
Limit = Annotated[int, typer.Option("--limit", "-n", min=1, max=10_000, help="How many of the newest.")]
States = Annotated[list[State] | None, typer.Option("--state", help="Only those in this state. Repeat for more.")]
Json = Annotated[bool, typer.Option("--json", help="Print them as one JSON array.")]


@app.callback(invoke_without_command=True)
def runs(context: typer.Context, limit: Limit = 20, state: States = None, as_json: Json = False) -> None:
    """List runs, show or export all that one did, and make its files again."""
    if context.invoked_subcommand is None:
        list_(limit, state, as_json)


@app.command("list")
def list_(limit: Limit = 20, state: States = None, as_json: Json = False) -> None:
    """List the newest runs, with their tokens and cost."""
    from bots.runs import reading, showing

    found = reading.newest(limit, [each.value for each in state or ()])
    print(json.dumps(found, indent=2) if as_json else showing.table(found))


@app.command()
def show(
    run: Run,
    call: Annotated[str | None, typer.Argument(help="One call of the tree, such as m12, to see whole.")] = None,
) -> None:
    """Show a run's calls as a tree, and its goal, files and sources."""
    from bots.runs import reading, results, showing

    trace = reading.whole(run)
    if call is None:
        print("\n\n".join([showing.tree(trace), *results.sections(trace["run"])]))
    else:
        print(showing.call(trace, call))


@app.command()
def export(run: Run) -> None:
    """Print a run's whole trace as JSON."""
    from bots.runs import reading

    print(json.dumps(reading.whole(run)))


@app.command()
def replay(
    run: Run,
    out: Annotated[Path | None, typer.Option("--out", "-o", help="A folder in which to save what comes out.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the result as one JSON object.")] = False,
) -> None:
    """Run its commands again, and say which files differ.

    They run in a fresh sandbox, with the recorded inputs and no model. It exits with 0 if the files are reproduced.
    """
    from bots.runs import replaying

    result = replaying.replay(run, out)
    print(json.dumps(result, indent=2) if as_json else replaying.report(result))
    raise typer.Exit(0 if result["reproduced"] else 1)
