"""The record of who did what. Each entry is written in the transaction of its act."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta
from typing import Literal
from zoneinfo import ZoneInfo

from sqlalchemy import Text, cast, exists, insert, or_, select

from storage.policy_schema import audit
from storage.queries import Queries, record
from storage.records import Json

AuditAction = Literal[
    "asked",
    "commanded",
    "ran",
    "ended",
    "connected",
    "linked",
    "opened",
    "refused",
    "proposed",
    "approved",
    "denied",
    "expired",
    "unchecked",
    "granted",
    "changed",
    "remembered",
    "forgot",
    "added",
    "removed",
    "erased",
]
_ADD = insert(audit)


@dataclass(frozen=True)
class AuditEntry:
    id: int
    at: float
    actor: str
    """A principal. Empty for what Hartline does by itself."""
    action: AuditAction
    subject: str
    place: str
    run_id: int | None
    detail: Json


@dataclass(frozen=True)
class Search:
    """Whatever is given must hold."""

    words: Sequence[str] = ()
    actor: str | None = None
    actions: Sequence[str] = ()
    place: str | None = None
    run_id: int | None = None
    since: float | None = None
    until: float | None = None

    def between(self, since: datetime | None, until: datetime | None, zone: str) -> "Search":
        """Times that name no zone are in `zone`. An `until` that is only a day includes that day."""
        if until and not until.tzinfo and until.time() == time():
            until = until + timedelta(1) if until.date() < date.max else None
        start, stop = (
            each.replace(tzinfo=each.tzinfo or ZoneInfo(zone)).timestamp() if each else None for each in (since, until)
        )
        return replace(self, since=start, until=stop)


class Audit(Queries):
    async def add(
        self,
        actor: str,
        action: AuditAction,
        subject: str,
        place: str = "",
        run_id: int | None = None,
        **detail: object,
    ) -> None:
        values = {"actor": actor, "action": action, "subject": subject, "place": place, "run_id": run_id}
        given = {name: value for name, value in detail.items() if value is not None}
        await self._db.execute(_ADD, {**values, "at": self._now, "detail": given})

    async def has_lately(self, actor: str, action: AuditAction, subject: str, seconds: float) -> bool:
        c = audit.c
        # With `|| ''`, SQLite looks by the time and not by the actor.
        same = (c.actor + "" == actor, c.action == action, c.subject == subject)
        return bool(await self._db.scalar(select(exists().where(c.at > self._now - seconds, *same))))

    async def page(self, search: Search, limit: int, *, beyond: int | None = None, oldest: bool) -> list[AuditEntry]:
        """The newest first, or the `oldest`. The next page is the one `beyond` the last id of this."""
        c = audit.c
        equal = ((c.actor, search.actor), (c.place, search.place), (c.run_id, search.run_id))
        query = select(audit).where(*(column == value for column, value in equal if value is not None))
        for word in search.words:
            places = {c.actor: word, c.subject: word, c.place: word, cast(c.detail, Text): json.dumps(word)[1:-1]}
            query = query.where(or_(*(text.icontains(spelt, autoescape=True) for text, spelt in places.items())))
        if search.actions:
            query = query.where(c.action.in_(search.actions))
        if search.since is not None:
            query = query.where(c.at >= search.since)
        if search.until is not None:
            query = query.where(c.at < search.until)
        if beyond is not None:
            query = query.where(c.id > beyond if oldest else c.id < beyond)
        rows = await self._db.execute(query.order_by(c.id if oldest else c.id.desc()).limit(limit))
        return [record(AuditEntry, row) for row in rows]
