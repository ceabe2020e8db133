"""The scopes of memory and knowledge, as the operator or an admin writes them."""

from adapters.terminal.adapter import OPERATOR
from bots.platforms import is_id
from bots.problem import Problem
from core.policy.audience import TEAM, of_person
from core.wording import one_line

FORMS = "team, me, channel:PLATFORM:ID or person:PLATFORM:ID"


def scope_given(written: str, me: str = OPERATOR) -> str:
    kind, _, who = (scope := written.strip()).partition(":")
    if scope.lower() == TEAM:
        return TEAM
    if scope.lower() == "me":
        return of_person(me)
    if scope == of_person(OPERATOR) or (kind in ("channel", "person") and is_id(who)):
        return scope
    raise Problem(f"{one_line(written, 60)!r} is no scope. Write {FORMS}, like channel:slack:C012.")


def scopes_given(written: list[str] | None) -> list[str] | None:
    """None, for all of them, if none is named."""
    return list(map(scope_given, written)) if written else None
