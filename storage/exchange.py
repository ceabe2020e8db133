"""What was said in a thread as its people saw it: the inbox's and the outbox's rows together."""

import math
from dataclasses import dataclass
from typing import Literal

from sqlalchemy import ColumnElement, select

from storage.queries import Queries, record
from storage.records import InboxRow, OutboxRow
from storage.schema import inbox, outbox, runs


@dataclass(frozen=True)
class Heard:
    row: InboxRow
    at: float


@dataclass(frozen=True)
class Posted:
    row: OutboxRow
    at: float
    state: Literal["pending", "sending", "sent", "failed"]


class Exchange(Queries):
    async def of_thread(self, thread_id: str, most: int, before: float = math.inf) -> list[Heard | Posted]:
        """Without commands and their replies, which belong to no run and may hold someone's private link."""
        its = select(runs.c.id).where(runs.c.thread_id == thread_id)
        return await self._newest(inbox.c.run_id.in_(its), outbox.c.run_id.in_(its), most, before)

    async def of_conversation(self, number: int, most: int, before: float = math.inf) -> list[Heard | Posted]:
        return await self._newest(inbox.c.conversation_id == number, outbox.c.conversation_id == number, most, before)

    async def post(self, row_id: int) -> OutboxRow | None:
        row = (await self._db.execute(select(outbox).where(outbox.c.id == row_id))).first()
        return record(OutboxRow, row) if row else None

    async def _newest(
        self, heard: ColumnElement[bool], posted: ColumnElement[bool], most: int, before: float
    ) -> list[Heard | Posted]:
        """The oldest first."""
        said = select(inbox).where(heard, inbox.c.state != "withdrawn")
        shown = select(outbox).where(posted, outbox.c.kind.not_in(["discarded", "fetch"]), outbox.c.state != "dropped")
        if before < math.inf:
            said, shown = said.where(inbox.c.received_at < before), shown.where(outbox.c.created_at < before)
        lines: list[Heard | Posted] = [
            Heard(record(InboxRow, row, people=()), row.received_at)
            for row in await self._db.execute(said.order_by(inbox.c.id.desc()).limit(most))
        ]
        lines += [
            Posted(record(OutboxRow, row), row.created_at, row.state)
            for row in await self._db.execute(shown.order_by(outbox.c.id.desc()).limit(most))
        ]
        return sorted(lines, key=lambda line: (line.at, isinstance(line, Posted), line.row.id))[-most:]
