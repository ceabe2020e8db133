"""`hartline backup` and `hartline restore`. Each imports what it needs when it runs."""

import os
from pathlib import Path
from typing import Annotated

import typer

from bots.problem import Problem


def backup(
    file: Annotated[
        str, typer.Argument(help="A new file, or a folder in which one is named for the time.", show_default=False)
    ] = ".",
) -> None:
    """Copy the database and the data folder into one file, even while a server runs."""
    from bots import settings
    from bots.backup import taking

    # A Path forgets the slash, and the backup would take the folder's name.
    if file.endswith("/") and not os.path.lexists(file):
        raise Problem(f"There is no folder {file}. Make it, or name a new file.")
    print(taking.take(settings.load(), Path(file)))


def restore(
    file: Annotated[Path, typer.Argument(help="What `hartline backup` wrote.")],
    check: Annotated[bool, typer.Option("--check", help="Only verify the file.")] = False,
) -> None:
    """Verify a backup, and restore it into an empty data folder and database."""
    from bots import settings
    from bots.backup import restoring

    print(restoring.check(file) if check else restoring.restore(settings.load(), file))
