"""Requests that wait for a place among the runs, and the notices that say so."""

from typing import NamedTuple

from sqlalchemy import and_, case, exists, func, select

from storage.queries import Queries, within
from storage.records import UNPOSTED, Scope
from storage.schema import conversations, inbox, outbox, runs

_IS_NOTICE = outbox.c.kind == "queued"
_COULD_START = and_(
    inbox.c.state == "pending",
    ~exists().where(runs.c.thread_id == conversations.c.thread_id, runs.c.state.in_(["queued", "running"])),
)


class Request(NamedTuple):
    conversation_id: int
    message_id: str
    platform: str


class Waitlist(Queries):
    async def untold(self, scope: Scope, waited: float, covered: float, most: int) -> list[Request]:
        """Each person's newest that has `waited`, unless one from the `covered` seconds before it has a notice."""
        c, last, near = inbox.c, inbox.alias().c, inbox.alias().c
        newest = (
            select(func.max(c.id))
            .join(conversations)
            .where(_COULD_START, c.received_at <= self._now - waited, ~c.from_bot, c.account != UNPOSTED, within(scope))
            .group_by(c.principal)
        )
        has_notice = exists().where(
            _IS_NOTICE, outbox.c.conversation_id == near.conversation_id, outbox.c.reply_to == near.message_id
        )
        # In a flood, a message may come in long after it was written.
        written_at = case((last.sent_at < last.received_at, last.sent_at), else_=last.received_at)
        was_told = exists().where(
            near.principal == last.principal,
            near.state.in_(["pending", "taken", "read"]),
            near.received_at > written_at - covered,
            has_notice,
        )
        query = select(last.conversation_id, last.message_id, last.platform).where(last.id.in_(newest), ~was_told)
        return [Request(*row) for row in await self._db.execute(query.order_by(last.id).limit(most))]

    async def was_told(self, request: Request) -> bool:
        there = and_(outbox.c.conversation_id == request.conversation_id, outbox.c.reply_to == request.message_id)
        return bool(await self._db.scalar(select(exists().where(_IS_NOTICE, there))))

    async def holds(self, conversation_id: int) -> bool:
        query = select(inbox.c.id).join(conversations).where(conversations.c.id == conversation_id, _COULD_START)
        return await self._db.scalar(query.limit(1)) is not None
