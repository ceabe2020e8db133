"""Which scopes of memory and knowledge a request means."""

from typing import Annotated

from pydantic import Field

from bots.api.shapes import Given
from bots.http.calls import Call
from bots.scopes import FORMS, scope_given
from core.policy.audience import TEAM

ALL = "all"
Scope = Annotated[str, Field(max_length=200)]


class Scoped(Given):
    scope: list[Scope] = Field(
        [], max_length=20, description=f"One of {FORMS}, or {ALL}. Repeat it for more. By default, me and {TEAM}."
    )

    def scopes(self, call: Call) -> list[str] | None:
        """None is every scope. What is private to others is reached only by asking for it."""
        return None if ALL in self.scope else [scope_of(call, each) for each in self.scope or ("me", TEAM)]


def scope_of(call: Call, written: str) -> str:
    return scope_given(written, me=call.caller.principal)
