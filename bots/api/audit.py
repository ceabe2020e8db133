"""The API's route for the audit log."""

from datetime import datetime

from pydantic import BaseModel, Field

from bots.api.shapes import Given, Number, moment
from bots.http.calls import Call
from bots.http.routing import Routes
from core.policy import secrets
from storage.audit import AuditAction, AuditEntry, Search
from storage.records import Json

routes = Routes("audit")


class AuditQuery(Given):
    q: str = Field("", max_length=200, description="Words that must all occur, in any case.")
    actor: str | None = Field(None, max_length=200, description="As PLATFORM:ID.")
    action: list[AuditAction] = Field([], max_length=30, description="Any of these.")
    channel: str | None = Field(None, max_length=200, description="As PLATFORM:ID.")
    run: Number | None = None
    since: datetime | None = Field(None, description="A day or a time. Without an offset, in the settings' zone.")
    until: datetime | None = Field(None, description="Likewise. A day is included.")
    before: Number | None = Field(None, description="The `next_before` of the page before.")
    limit: int = Field(50, ge=1, le=200)


class AuditRecord(BaseModel):
    id: int
    at: datetime
    actor: str = Field(description="Empty for what Hartline did by itself.")
    action: AuditAction
    subject: str
    channel: str
    run: int | None
    detail: Json = Field(description="Its fields depend on the action.")


class AuditPage(BaseModel):
    items: list[AuditRecord]
    next_before: int | None = Field(description="The `before` of the next page, which new entries do not shift.")


@routes.on("GET /api/audit")
async def search_audit(call: Call, query: AuditQuery) -> AuditPage:
    """Search the audit log, newest first."""
    search = Search(query.q.split(), query.actor, query.action, query.channel, query.run)
    search = search.between(query.since, query.until, call.settings.timezone)
    async with call.database.read() as work:
        found = await work.audit.page(search, query.limit + 1, beyond=query.before, oldest=False)
    items = list(map(_described, found[: query.limit]))
    return AuditPage(items=items, next_before=items[-1].id if len(found) > query.limit else None)


def _described(entry: AuditEntry) -> AuditRecord:
    return AuditRecord(
        id=entry.id,
        at=moment(entry.at),
        actor=entry.actor,
        action=entry.action,
        subject=secrets.scrubbed(entry.subject),
        channel=entry.place,
        run=entry.run_id,
        detail=secrets.scrubbed(entry.detail),
    )
