"""`hartline access`, `approvals`, `usage` and `audit`. Each imports what it needs when it runs."""

from datetime import datetime
from enum import StrEnum
from typing import Annotated, Literal

import typer

from bots.options import Json

access = typer.Typer(rich_markup_mode=None)
approvals = typer.Typer(rich_markup_mode=None)

Subject = Annotated[str, typer.Argument(help="A person, a channel or a server, such as slack:U012.")]
Number = Annotated[int, typer.Argument(min=1, max=10**15, help="Its number.")]
Role = Literal["guest", "member", "admin"]
_TIMES = ["%Y-%m-%d", "%Y-%m-%dT%H:%M", "%Y-%m-%d %H:%M"]


class Action(StrEnum):
    ASKED = "asked"
    COMMANDED = "commanded"
    RAN = "ran"
    ENDED = "ended"
    CONNECTED = "connected"
    LINKED = "linked"
    OPENED = "opened"
    REFUSED = "refused"
    PROPOSED = "proposed"
    APPROVED = "approved"
    DENIED = "denied"
    EXPIRED = "expired"
    UNCHECKED = "unchecked"
    GRANTED = "granted"
    CHANGED = "changed"
    REMEMBERED = "remembered"
    FORGOT = "forgot"
    ADDED = "added"
    REMOVED = "removed"
    ERASED = "erased"


@access.callback(invoke_without_command=True)
def access_(context: typer.Context, as_json: Json = False) -> None:
    """Pair strangers, and give or take roles."""
    if context.invoked_subcommand is None:
        list_access(as_json)


@access.command("list")
def list_access(as_json: Json = False) -> None:
    """List every role, and the strangers who have a pairing code."""
    from bots.policy import roles

    roles.show(as_json=as_json)


@access.command()
def accept(
    code: Annotated[str, typer.Argument(help="The code that the stranger was given.")],
    role: Annotated[Role, typer.Option(help="The role that they get.")] = "member",
) -> None:
    """Admit the stranger who has this pairing code."""
    from bots.policy import roles

    roles.change(lambda registrar: registrar.accept(code, role))


@access.command()
def grant(subject: Subject, role: Annotated[Role, typer.Argument(help="The role.")] = "member") -> None:
    """Give a role, whatever the allow-lists say."""
    from bots.policy import roles

    roles.change(lambda registrar: registrar.grant(subject, role))


@access.command()
def revoke(subject: Subject) -> None:
    """Shut someone out, whatever the allow-lists say. Their work stops."""
    from bots.policy import roles

    roles.change(lambda registrar: registrar.grant(subject, "revoked"))


@access.command()
def clear(subject: Subject) -> None:
    """Undo a grant or a revocation, so that the settings decide again."""
    from bots.policy import roles

    roles.change(lambda registrar: registrar.clear(subject))


@approvals.callback(invoke_without_command=True)
def approvals_(context: typer.Context, as_json: Json = False) -> None:
    """Decide requests for approval, and see what is always allowed."""
    if context.invoked_subcommand is None:
        list_approvals(as_json)


@approvals.command("list")
def list_approvals(as_json: Json = False) -> None:
    """List the open requests with their arguments, and what is always allowed."""
    from bots.policy import requests

    requests.show(as_json=as_json)


@approvals.command()
def approve(
    number: Number, always: Annotated[bool, typer.Option("--always", help="Allow it for good in that channel.")] = False
) -> None:
    """Approve a call, or raise a budget."""
    from bots.policy import requests

    requests.decide(number, "always" if always else "approve")


@approvals.command()
def deny(number: Number) -> None:
    """Deny a request."""
    from bots.policy import requests

    requests.decide(number, "deny")


@approvals.command()
def forget(number: Number) -> None:
    """Take back an "Always allow here"."""
    from bots.policy import requests

    requests.forget(number)


def usage(
    since: Annotated[datetime | None, typer.Option(formats=_TIMES[:1], help="By default, the month's first.")] = None,
    until: Annotated[datetime | None, typer.Option(formats=_TIMES[:1], help="The last day. By default, today.")] = None,
    person: Annotated[str | None, typer.Option(help="Only this one's, such as slack:U012.")] = None,
    limit: Annotated[int, typer.Option("--limit", "-n", min=1, max=100_000, help="Rows in each list.")] = 10,
    as_json: Json = False,
) -> None:
    """Report what has been spent, by whom and on what."""
    from bots.policy import spending

    spending.show(since.date() if since else None, until.date() if until else None, person, limit, as_json=as_json)


def audit(
    words: Annotated[list[str] | None, typer.Argument(help="Words that an entry must hold.")] = None,
    actor: Annotated[str | None, typer.Option(help="Who did it, such as slack:U012.")] = None,
    action: Annotated[list[Action] | None, typer.Option(help="Repeat for more.")] = None,
    channel: Annotated[str | None, typer.Option(help="Where, such as slack:C012.")] = None,
    run: Annotated[int | None, typer.Option(min=1, max=10**15, help="A run's number.")] = None,
    since: Annotated[datetime | None, typer.Option(formats=_TIMES, help="In the installation's time zone.")] = None,
    until: Annotated[datetime | None, typer.Option(formats=_TIMES, help="Up to then. A day is included.")] = None,
    limit: Annotated[int, typer.Option("--limit", "-n", min=1, max=100_000, help="How many of the newest.")] = 50,
    export: Annotated[Literal["jsonl", "csv"] | None, typer.Option(help="Print every match, oldest first.")] = None,
    as_json: Json = False,
) -> None:
    """Search and export the audit log."""
    from bots.policy import trail
    from storage.audit import Search

    search = Search(words or (), actor, [each.value for each in action or ()], channel, run)
    trail.show(search, since, until, limit, export, as_json=as_json)
