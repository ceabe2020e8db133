"""Outbox rows that need a person: those that failed, and those that an error has kept waiting."""

from dataclasses import dataclass

from sqlalchemy import ColumnElement, and_, func, or_, select, update

from storage.queries import ADDRESS, Queries, record
from storage.records import Address, OutboxRow
from storage.schema import conversations, outbox

LONG_WAIT_SECONDS = 300


@dataclass(frozen=True)
class Stuck:
    row: OutboxRow
    address: Address
    state: str
    error: str
    not_before: float

    @property
    def may_have_arrived(self) -> bool:
        return self.row.message_id is None and (self.row.unsure or self.row.repeat or self.row.doubts > 0)


class Undelivered(Queries):
    async def newest(self, limit: int, offset: int) -> list[Stuck]:
        c = outbox.c
        is_old = func.coalesce(c.sent_at, c.created_at) <= self._now - LONG_WAIT_SECONDS
        return await self._rows(or_(c.state == "failed", is_old), limit, offset)

    async def get(self, row_id: int) -> Stuck | None:
        """Also one that has not waited long yet."""
        return next(iter(await self._rows(outbox.c.id == row_id, 1, 0)), None)

    async def retry(self, stuck: Stuck) -> bool:
        """Make it due. False means that it is already, or that an attempt has begun since it was read.

        Where an earlier attempt may have arrived, the next looks for that first, as after any unknown outcome.
        """
        c = outbox.c
        is_idle = or_(c.state == "failed", and_(c.state == "pending", c.not_before > self._now))
        anew = {"state": "pending", "not_before": 0, "failures": 0, "doubts": 0, "unsure": stuck.may_have_arrived}
        query = update(outbox).where(c.id == stuck.row.id, c.fence == stuck.row.fence, ~c.dismissed, is_idle)
        return bool((await self._db.execute(query.values(anew))).rowcount)

    async def dismiss(self, row_id: int) -> bool:
        """It counts as failed from now on, since it never arrived. False means that it is being sent, or has been."""
        c = outbox.c
        query = update(outbox).where(c.id == row_id, c.state.in_(["failed", "pending"]), ~c.dismissed)
        return bool((await self._db.execute(query.values(state="failed", dismissed=True))).rowcount)

    async def _rows(self, which: ColumnElement[bool], limit: int, offset: int) -> list[Stuck]:
        c = outbox.c
        in_trouble = and_(c.state.in_(["failed", "pending", "sending"]), c.error.is_not(None), ~c.dismissed)
        # A preview's row becomes the answer, so it is not for anyone to give up.
        query = (
            select(outbox, *ADDRESS).join(conversations).where(which, in_trouble, c.kind.not_in(["preview", "queued"]))
        )
        rows = await self._db.execute(query.order_by(c.id.desc()).limit(limit).offset(offset))
        return [
            Stuck(record(OutboxRow, row), Address._make(row[-4:]), row.state, row.error, row.not_before) for row in rows
        ]
