"""The threads of every platform, as a list for people."""

from dataclasses import dataclass
from typing import Literal

from sqlalchemy import exists, func, select

from storage.queries import ADDRESS, Queries, record
from storage.records import Address, Ending, Json
from storage.schema import conversations, inbox, runs


@dataclass(frozen=True)
class ListedThread:
    thread_id: str
    address: Address
    request: Json | None
    """The inbox's payload of the first that is still kept."""
    principal: str
    """Who began it."""
    runs: int
    state: Literal["queued", "running"] | Ending
    """Of its last run."""
    created_at: float
    """Likewise."""


class ThreadList(Queries):
    async def page(
        self, limit: int, offset: int = 0, *, platform: str = "", begun_by: str = "", thread_id: str = ""
    ) -> list[ListedThread]:
        """Those with a run, the latest first."""
        other = runs.alias()
        siblings = (other.c.thread_id == runs.c.thread_id, other.c.parent_id.is_(None))
        first = select(other.c.principal).where(*siblings).order_by(other.c.id).limit(1).scalar_subquery()
        asked = select(inbox.c.payload).join(other, other.c.id == inbox.c.run_id).correlate(runs)
        asked = asked.where(*siblings, inbox.c.state.in_(["taken", "read"])).order_by(other.c.id, inbox.c.id)
        query = select(
            *(runs.c.thread_id, runs.c.state, runs.c.created_at, first.label("principal")),
            asked.limit(1).scalar_subquery().label("request"),
            select(func.count()).where(*siblings).scalar_subquery().label("runs"),
            *ADDRESS,
        ).join(conversations, conversations.c.id == runs.c.conversation_id)
        query = query.where(runs.c.parent_id.is_(None), ~exists().where(*siblings, other.c.id > runs.c.id))
        wanted = ((conversations.c.platform, platform), (first, begun_by), (runs.c.thread_id, thread_id))
        query = query.where(*(column == value for column, value in wanted if value))
        rows = await self._db.execute(query.order_by(runs.c.id.desc()).limit(limit).offset(offset))
        return [record(ListedThread, row, address=Address._make(row[-4:])) for row in rows]
