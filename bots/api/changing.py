"""What the routes that change the agent's settings share."""

from collections.abc import Callable
from typing import Annotated

from pydantic import Field

from bots.api.shapes import Paging
from bots.http.calls import Call
from bots.rewriting import Draft
from storage.audit import AuditAction

Name = Annotated[str, Field(min_length=1, max_length=300)]
Text = Annotated[str, Field(max_length=8192)]


class Whole(Paging):
    """For a list that is whole unless a page is asked for."""

    limit: int = Field(10_000, ge=1, le=10_000)


async def rewrite(
    call: Call, change: Callable[[Draft], None], action: AuditAction, subject: str, **detail: object
) -> None:
    """`change` runs in a thread, under the lock of the files. When this returns, it is in effect."""
    if await call.setup.rewrite(change):
        await record(call, action, subject, **detail)


async def record(call: Call, action: AuditAction, subject: str, **detail: object) -> None:
    async with call.database.write() as work:
        await work.audit.add(call.caller.principal, action, subject, "", None, **detail)
