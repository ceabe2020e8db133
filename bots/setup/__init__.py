"""`hartline setup`. It imports what it needs when it runs, so that `--help` is quick."""

from dataclasses import dataclass
from typing import Annotated

import typer


@dataclass(frozen=True)
class Flags:
    """Each is the answer to a question without prompts, and its default with them."""

    model: str | None
    model_base_url: str | None
    sandbox: str | None
    team: bool
    allow: list[str]
    admins: list[str]
    budgets: dict[str, str | None]
    service: bool


def setup(
    yes: Annotated[bool, typer.Option("--yes", help="Ask nothing. Keys and tokens come from the environment.")] = False,
    model: Annotated[str | None, typer.Option(help="A LiteLLM name such as openai/NAME, or `starter`.")] = None,
    model_base_url: Annotated[str | None, typer.Option(help="The address of a model server of your own.")] = None,
    sandbox: Annotated[str | None, typer.Option(help="auto, bubblewrap, docker or none.")] = None,
    team: Annotated[bool, typer.Option("--team", help="Admit all full members of the workspace or server.")] = False,
    allow: Annotated[list[str] | None, typer.Option(help="Admit an id, such as slack:C012. Repeat for more.")] = None,
    admin: Annotated[list[str] | None, typer.Option(help="Add an admin, such as slack:U012. Repeat for more.")] = None,
    run_budget: Annotated[str | None, typer.Option(help="Dollars for one run, or `none`.")] = None,
    person_budget: Annotated[str | None, typer.Option(help="Dollars a day for one person, or `none`.")] = None,
    total_budget: Annotated[str | None, typer.Option(help="Dollars a month for everything, or `none`.")] = None,
    service: Annotated[bool, typer.Option("--service", help="Install and start a systemd service.")] = False,
    show_service: Annotated[bool, typer.Option("--show-service", help="Only print that service's unit.")] = False,
) -> None:
    """Set up the model, the chats, access and budgets, step by step."""
    if show_service:
        from bots import settings
        from bots.setup.service import unit

        print(unit(settings.load()), end="")
        return
    from bots.setup.wizard import walk

    budgets = {"run": run_budget, "person": person_budget, "installation": total_budget}
    flags = Flags(model, model_base_url, sandbox, team, allow or [], admin or [], budgets, service)
    raise typer.Exit(walk(flags, prompts=not yes))
