"""`hartline memory`. Each command imports what it needs when it runs, so that `--help` is quick."""

from pathlib import Path
from typing import Annotated

import typer

from bots.options import SCOPES, Json

app = typer.Typer(rich_markup_mode=None)

Scopes = Annotated[list[str] | None, typer.Option("--scope", help=f"Only this one: {SCOPES}. Repeat for more.")]
Preference = Annotated[
    bool | None, typer.Option("--preference/--fact", help="A preference is recalled whatever is asked.")
]


@app.callback(invoke_without_command=True)
def memory(context: typer.Context, as_json: Json = False) -> None:
    """List, edit, import and export what Hartline remembers."""
    if context.invoked_subcommand is None:
        list_(as_json=as_json)


@app.command("list")
def list_(
    words: Annotated[list[str] | None, typer.Argument(help="Only facts that have all of these.")] = None,
    scope: Scopes = None,
    as_json: Json = False,
) -> None:
    """List the facts."""
    from bots.memory import editing

    editing.show(" ".join(words or ()), scope, as_json=as_json)


@app.command()
def add(
    fact: Annotated[str, typer.Argument(help="One sentence.")],
    scope: Annotated[str, typer.Option(help=f"Who may know it: {SCOPES}.")] = "team",
    preference: Preference = None,
) -> None:
    """Add a fact."""
    from bots.memory import editing

    editing.add(fact, scope, is_preference=bool(preference))


@app.command()
def edit(
    id: Annotated[int, typer.Argument(help="A fact's number.")],
    fact: Annotated[str | None, typer.Argument(help="Its new words.")] = None,
    scope: Annotated[str | None, typer.Option(help=f"Who may know it: {SCOPES}.")] = None,
    preference: Preference = None,
) -> None:
    """Change a fact's words, scope or kind."""
    from bots.memory import editing

    editing.edit(id, fact, scope, is_preference=preference)


@app.command()
def forget(ids: Annotated[list[int], typer.Argument(help="The facts' numbers.")]) -> None:
    """Remove facts for good."""
    from bots.memory import editing

    editing.forget(ids)


@app.command()
def export(
    file: Annotated[Path | None, typer.Argument(dir_okay=False, help="By default, they are printed.")] = None,
    scope: Scopes = None,
) -> None:
    """Write the facts as JSON."""
    from bots.memory import transfer

    transfer.export(file, scope)


@app.command("import")
def import_(
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="JSON, or text with a fact on each line.")],
    scope: Annotated[str | None, typer.Option(help=f"For facts that name none: {SCOPES}.")] = None,
) -> None:
    """Add the facts of a file, all of them or none."""
    from bots.memory import transfer

    transfer.import_(file, scope)
