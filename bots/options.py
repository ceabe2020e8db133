"""What several commands' options have in common. It imports nothing of ours, so that `--help` is quick."""

from typing import Annotated

import typer

SCOPES = "team, me, channel:slack:C012 or person:slack:U012"
Json = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
