"""Threads that were begun in the console or through the API. Each has a conversation whose channel is its id."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from sqlalchemy import ColumnElement, case, cast, delete, exists, func, insert, or_, select, update
from sqlalchemy.dialects.postgresql import JSONB

from storage.anonymising import ERASED
from storage.conversations import Conversations
from storage.queries import Queries, record
from storage.records import Address, Json
from storage.schema import conversations, inbox, links, outbox, runs, threads
from storage.web_runs import IS_OPEN
from storage.web_schema import web_threads

ThreadStatus = Literal["idle", "busy", "interrupted", "error"]
ThreadOrder = Literal["thread_id", "status", "created_at", "updated_at"]

_LAST_RUN = select(runs.c.state).where(runs.c.thread_id == threads.c.id, runs.c.parent_id.is_(None))
_LAST_RUN = _LAST_RUN.order_by(runs.c.id.desc()).limit(1)
_HEARD = inbox.c.conversation_id == conversations.c.id
_STATUS = case(
    (
        or_(exists().where(_HEARD, inbox.c.state == "pending"), _LAST_RUN.scalar_subquery().in_(["queued", "running"])),
        "busy",
    ),
    (exists().where(outbox.c.conversation_id == conversations.c.id, IS_OPEN), "interrupted"),
    (_LAST_RUN.scalar_subquery() == "failed", "error"),
    else_="idle",
)


@dataclass(frozen=True)
class WebThread:
    id: str
    conversation_id: int
    owner: str
    """The principal who began it. Nobody else writes in it."""
    details: Json
    """A client's own metadata."""
    unsent: Sequence[str]
    """The sandbox paths of the uploads that will go with the next message."""
    created_at: float


@dataclass(frozen=True)
class ThreadSummary:
    thread_id: str
    conversation_id: int
    details: Json
    status: ThreadStatus
    opening: Json | None
    """The inbox's payload of the first request that is still kept."""
    created_at: float
    updated_at: float


@dataclass(frozen=True)
class ThreadSearch:
    """Whatever is given must hold."""

    owner: str = ""
    ids: Sequence[str] = ()
    details: Json = field(default_factory=dict)
    """Values that are neither lists nor objects."""
    status: ThreadStatus | None = None
    order: ThreadOrder = "created_at"
    is_descending: bool = True


class WebThreads(Queries):
    async def add(self, address: Address, owner: str, details: Json) -> bool:
        """False means that a thread has that id already."""
        thread_id = address.channel
        query = self._insert(threads).values(id=thread_id, created_at=self._now).on_conflict_do_nothing()
        if not await self._db.scalar(query.returning(threads.c.id)):
            return False
        conversation = await Conversations(self._db, self._now).add(address)
        mine = update(conversations).where(conversations.c.id == conversation.id)
        await self._db.execute(mine.values(thread_id=thread_id, active_at=self._now))
        await self._db.execute(insert(web_threads).values(id=thread_id, owner=owner, details=details, unsent=[]))
        return True

    async def get(self, thread_id: str, *, lock: bool = False) -> WebThread | None:
        query = select(web_threads, threads.c.created_at, conversations.c.id.label("conversation_id"))
        query = query.join_from(web_threads, threads).join(conversations).where(web_threads.c.id == thread_id)
        row = (await self._db.execute(query.with_for_update(of=web_threads) if lock else query)).first()
        return record(WebThread, row) if row else None

    async def change_unsent(self, thread_id: str, *, add: Sequence[str] = (), drop: Sequence[str] = ()) -> None:
        if thread := await self.get(thread_id, lock=True):
            paths = [path for path in dict.fromkeys([*thread.unsent, *add]) if path not in drop]
            await self._db.execute(update(web_threads).where(web_threads.c.id == thread_id).values(unsent=paths))

    async def set_details(self, thread_id: str, details: Json) -> None:
        await self._db.execute(update(web_threads).where(web_threads.c.id == thread_id).values(details=details))

    async def search(self, wanted: ThreadSearch, limit: int = 1, offset: int = 0) -> list[ThreadSummary]:
        opening = select(inbox.c.payload).where(_HEARD, inbox.c.state.in_(["pending", "taken", "read"]))
        ended = select(func.max(runs.c.finished_at)).where(runs.c.thread_id == threads.c.id).scalar_subquery()
        active = func.coalesce(conversations.c.active_at, threads.c.created_at)
        query = select(
            *(threads.c.id.label("thread_id"), threads.c.created_at, web_threads.c.details, _STATUS.label("status")),
            conversations.c.id.label("conversation_id"),
            opening.order_by(inbox.c.id).limit(1).scalar_subquery().label("opening"),
            case((ended > active, ended), else_=active).label("updated_at"),
        )
        given = (
            (wanted.owner, web_threads.c.owner == wanted.owner),
            (wanted.ids, threads.c.id.in_(wanted.ids)),
            (wanted.details, self._holds(wanted.details)),
            (wanted.status, _STATUS.in_([wanted.status])),
        )
        query = query.join_from(web_threads, threads).join(conversations).where(*(test for has, test in given if has))
        order = query.selected_columns[wanted.order]
        query = query.order_by(order.desc() if wanted.is_descending else order, threads.c.id)
        return [record(ThreadSummary, row) for row in await self._db.execute(query.limit(limit).offset(offset))]

    def _holds(self, details: Json) -> ColumnElement[bool]:
        if self._db.dialect.name != "sqlite":
            return cast(web_threads.c.details, JSONB).contains(details)
        has, wanted = (
            func.json_each(each).table_valued("key", "type", "atom")
            for each in (web_threads.c.details, json.dumps(details))
        )
        same = (has.c.type == wanted.c.type, has.c.atom.is_not_distinct_from(wanted.c.atom))
        matches = select(func.count()).select_from(has.join(wanted, has.c.key == wanted.c.key)).where(*same)
        return matches.scalar_subquery() == len(details)

    async def vacate(self, conversation_id: int) -> None:
        """Empty the conversation of a thread that is gone, and free its id. Schedules may still refer to the row."""
        for table in (inbox, outbox, links):
            await self._db.execute(delete(table).where(table.c.conversation_id == conversation_id))
        mine = update(conversations).where(conversations.c.id == conversation_id)
        await self._db.execute(mine.values(channel=f"{ERASED}-{conversation_id}", active_at=None, learn_at=None))
