"""`hartline doctor`. It imports what it needs when it runs, so that `--help` is quick."""

from typing import Annotated

import typer


def doctor(
    as_json: Annotated[bool, typer.Option("--json", help="Print the findings as one JSON object.")] = False,
    strict: Annotated[bool, typer.Option("--strict", help="Exit with 1 for a warning too.")] = False,
) -> None:
    """Check the installation, and say how to mend each fault."""
    from bots.doctor.rounds import report

    raise typer.Exit(report(as_json=as_json, strict=strict))
