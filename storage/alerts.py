"""Which thread each subject of a webhook has, and how much has been posted there. They last as long as its headline."""

import zlib
from dataclasses import asdict, dataclass, replace
from typing import Literal

from sqlalchemy import Boolean, Column, Double, ForeignKey, Index, Integer, Table, Text, func, insert, select, update

from storage.queries import Queries, record
from storage.schema import Id, metadata, outbox

_ADVISORY_LOCK = 0x48415257

alert_threads = Table(
    "alert_threads",
    metadata,
    Column("headline_id", ForeignKey("outbox.id", ondelete="CASCADE"), primary_key=True),
    Column("webhook", Text, nullable=False),
    Column("is_storm", Boolean, nullable=False),
    Column("opened_at", Double, nullable=False),
    Column("active_at", Double, nullable=False),
    Column("counted_since", Double, nullable=False),
    Column("posts", Integer, nullable=False),
    Column("tally_id", Id),
    Index(None, "webhook", "active_at"),
)

alerts = Table(
    "alerts",
    metadata,
    Column("webhook", Text, primary_key=True),
    Column("subject", Text, primary_key=True),
    Column("headline_id", ForeignKey("outbox.id", ondelete="CASCADE"), nullable=False, index=True),
    Column("title", Text, nullable=False),
    Column("state", Text, nullable=False),
    Column("digest", Text, nullable=False),
    Column("events", Integer, nullable=False),
    Column("updated_at", Double, nullable=False),
)


@dataclass(frozen=True)
class Alert:
    """A subject, as of its newest event."""

    subject: str
    headline_id: int
    title: str
    state: Literal["firing", "resolved", "news"]
    digest: str
    events: int
    updated_at: float


@dataclass(frozen=True)
class AlertThread:
    headline_id: int
    conversation_id: int
    message_id: str
    """Its headline's. Empty until that is posted."""
    has_failed: bool
    is_storm: bool
    counted_since: float
    posts: int
    tally_id: int | None
    """The outbox row that is edited in place of more posts."""
    is_new: bool = False


@dataclass(frozen=True)
class Tally:
    title: str
    firing: int
    resolved: int
    events: int


class Alerts(Queries):
    async def lock(self, webhook: str) -> None:
        """One event of a webhook at a time, on any replica. SQLite has one writer."""
        if self._db.dialect.name != "sqlite":
            await self._db.execute(
                select(func.pg_advisory_xact_lock(_ADVISORY_LOCK, zlib.crc32(webhook.encode()) >> 1))
            )

    async def find(self, webhook: str, subject: str) -> Alert | None:
        row = (await self._db.execute(select(alerts).filter_by(webhook=webhook, subject=subject))).first()
        return record(Alert, row) if row else None

    async def keep(self, webhook: str, alert: Alert) -> None:
        query = self._insert(alerts).values(webhook=webhook, **asdict(alert))
        await self._db.execute(query.on_conflict_do_update(index_elements=["webhook", "subject"], set_=asdict(alert)))

    async def thread(self, headline_id: int) -> AlertThread | None:
        """With its headline locked, so that what is added now is not missed as the thread gets its place."""
        c = outbox.c
        message_id = func.coalesce(c.message_id, "").label("message_id")
        query = select(alert_threads, c.conversation_id, message_id, (c.state == "failed").label("has_failed"))
        query = query.join(outbox).where(c.id == headline_id).with_for_update(of=outbox, key_share=True)
        row = (await self._db.execute(query)).first()
        return record(AlertThread, row, is_new=False) if row else None

    async def open(self, webhook: str, headline_id: int, *, is_storm: bool) -> AlertThread:
        times = dict.fromkeys(("opened_at", "active_at", "counted_since"), self._now)
        values = {"webhook": webhook, "headline_id": headline_id, "is_storm": is_storm, "posts": 0, **times}
        await self._db.execute(insert(alert_threads).values(values))
        thread = await self.thread(headline_id)
        assert thread
        return replace(thread, is_new=True)

    async def note(self, thread: AlertThread) -> None:
        query = update(alert_threads).filter_by(headline_id=thread.headline_id)
        counts = {"counted_since": thread.counted_since, "posts": thread.posts, "tally_id": thread.tally_id}
        await self._db.execute(query.values(counts))

    async def prolong(self, storm: AlertThread) -> None:
        query = update(alert_threads).filter_by(headline_id=storm.headline_id)
        await self._db.execute(query.values(active_at=self._now))

    async def opened_since(self, webhook: str, since: float) -> int:
        c = alert_threads.c
        query = select(func.count()).where(c.webhook == webhook, c.active_at > since, c.opened_at > since, ~c.is_storm)
        return await self._db.scalar(query) or 0

    async def storm(self, webhook: str, since: float) -> AlertThread | None:
        c = alert_threads.c
        query = select(func.max(c.headline_id)).where(c.webhook == webhook, c.active_at > since, c.is_storm)
        return await self.thread(found) if (found := await self._db.scalar(query)) else None

    async def tallies(self, headline_id: int) -> list[Tally]:
        """By title, with those that have most firing first, and then the newest."""
        c = alerts.c
        firing, resolved = (func.count().filter(c.state == state) for state in ("firing", "resolved"))
        query = select(c.title, firing, resolved, func.sum(c.events)).where(c.headline_id == headline_id)
        query = query.group_by(c.title).order_by(firing.desc(), func.max(c.updated_at).desc())
        return [Tally(*row) for row in await self._db.execute(query)]
