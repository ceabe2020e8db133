"""Runs as a client of the API sees them. Each is a request in the inbox, which a run of ours may since have taken."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from sqlalchemy import ColumnElement, Select, Text, and_, case, cast, exists, func, insert, or_, select, update

from storage.policy_schema import approvals, audit
from storage.queries import Queries, record
from storage.records import Entry, InboxRow, Json, OutboxRow
from storage.schema import conversations, inbox, outbox, runs, transcript
from storage.web_schema import web_runs

RunStatus = Literal["pending", "running", "success", "error", "interrupted"]

_AWAITED = and_(
    outbox.c.approval_id.is_not(None), ~cast(outbox.c.payload, Text).contains('"is_optional"', autoescape=True)
)
IS_OPEN = or_(
    outbox.c.kind == "question",
    and_(_AWAITED, exists().where(approvals.c.id == outbox.c.approval_id, approvals.c.state == "pending")),
)
"""Of a post: work waits for its answer."""
_HAS_ASKED = exists().where(outbox.c.run_id == runs.c.id, or_(outbox.c.kind.in_(["question", "answered"]), _AWAITED))
_STATUS = case(
    (inbox.c.state == "pending", "pending"),
    (and_(runs.c.id.is_not(None), runs.c.finished_at.is_(None)), "running"),
    (inbox.c.state == "refused", "error"),
    # A run that a budget has stopped has failed, but asks for more.
    (or_(runs.c.id.is_(None), runs.c.state == "stopped", _HAS_ASKED), "interrupted"),
    (runs.c.state == "failed", "error"),
    else_="success",
)
UNFINISHED: tuple[RunStatus, ...] = ("pending", "running")


@dataclass(frozen=True)
class WebRun:
    request: InboxRow
    thread_id: str
    status: RunStatus
    details: Json
    """What its client gave besides the message. Empty for one that was begun in another way."""
    created_at: float
    updated_at: float
    is_withheld: bool
    """Moderation has held its answer back."""


class WebRuns(Queries):
    async def note(self, thread_id: str, key: str, details: Json) -> None:
        await self._db.execute(insert(web_runs).values(thread_id=thread_id, key=key, details=details))

    async def get(self, thread_id: str, row_id: int) -> WebRun | None:
        return next(iter(await self._rows(_of(thread_id).where(inbox.c.id == row_id))), None)

    async def by_key(self, thread_id: str, key: str) -> WebRun | None:
        return next(iter(await self._rows(_of(thread_id).where(inbox.c.key == key))), None)

    async def sharing(self, thread_id: str, run_id: int) -> list[WebRun]:
        """Those that one run of ours has taken, the oldest first."""
        return await self._rows(_of(thread_id).where(inbox.c.run_id == run_id).order_by(inbox.c.id))

    async def newest(
        self, thread_id: str, limit: int | None, offset: int = 0, *, statuses: Sequence[str] = (), before: int = 0
    ) -> list[WebRun]:
        query = _of(thread_id).order_by(inbox.c.id.desc()).limit(limit).offset(offset)
        query = query.where(_STATUS.in_(statuses)) if statuses else query
        return await self._rows(query.where(inbox.c.id < before) if before else query)

    async def cancel_pending(self, row_id: int) -> bool:
        """As a stop would, but for this one alone. False means that a run has taken it."""
        pending = update(inbox).where(inbox.c.id == row_id, inbox.c.state == "pending")
        return bool((await self._db.execute(pending.values(state="taken"))).rowcount)

    async def entries(self, run_ids: Collection[int], after: int = 0) -> list[Entry]:
        query = select(transcript).where(transcript.c.run_id.in_(run_ids), transcript.c.id > after)
        return [record(Entry, row) for row in await self._db.execute(query.order_by(transcript.c.id))]

    async def posts(self, run_ids: Collection[int]) -> list[OutboxRow]:
        """With the previews that were discarded."""
        return await self._posts(outbox.c.run_id.in_(run_ids))

    async def open_posts(self, conversation_id: int) -> list[OutboxRow]:
        asking = outbox.c.kind.in_(["question", "panel"])
        return await self._posts(outbox.c.conversation_id == conversation_id, asking, IS_OPEN)

    async def _posts(self, *conditions: ColumnElement[bool]) -> list[OutboxRow]:
        query = select(outbox).where(*conditions).order_by(outbox.c.id)
        return [record(OutboxRow, row) for row in await self._db.execute(query)]

    async def _rows(self, query: Select[*tuple[Any, ...]]) -> list[WebRun]:
        return [
            record(WebRun, row, request=record(InboxRow, row, people=()), details=row.details or {})
            for row in await self._db.execute(query)
        ]


def _of(thread_id: str) -> Select[*tuple[Any, ...]]:
    withheld = exists().where(audit.c.run_id == runs.c.id, audit.c.action == "refused", audit.c.subject == "output")
    query = select(
        *(inbox, conversations.c.thread_id, web_runs.c.details, _STATUS.label("status"), withheld.label("is_withheld")),
        inbox.c.received_at.label("created_at"),
        func.coalesce(runs.c.finished_at, inbox.c.received_at).label("updated_at"),
    )
    query = query.join_from(inbox, conversations).outerjoin(runs, runs.c.id == inbox.c.run_id)
    query = query.outerjoin(web_runs, and_(web_runs.c.thread_id == thread_id, web_runs.c.key == inbox.c.key))
    is_request = inbox.c.state.in_(["pending", "taken", "read", "refused"])
    return query.where(conversations.c.thread_id == thread_id, conversations.c.platform == "web", is_request)
