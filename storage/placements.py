"""Which replica has each thread's sandbox, under a lease."""

from collections.abc import Collection
from dataclasses import asdict, dataclass

from sqlalchemy import Boolean, Column, ColumnElement, Double, Integer, Table, Text, delete, exists, or_, select

from storage.queries import Queries, record
from storage.schema import metadata, runs

placements = Table(
    "placements",
    metadata,
    Column("thread_id", Text, primary_key=True),
    Column("owner", Text, nullable=False),
    Column("host", Text, nullable=False),
    Column("port", Integer),
    Column("takes_runs", Boolean, nullable=False),
    Column("lease_until", Double, nullable=False),
)


@dataclass(frozen=True)
class Holder:
    owner: str
    host: str
    port: int | None
    """None if it does not listen."""
    takes_runs: bool


class Placements(Queries):
    async def keep(self, holder: Holder, thread_ids: Collection[str], lease: float) -> set[str]:
        """Say that it has those sandboxes and no others. Returns the ones that it may keep.

        A thread's sandbox stays with whoever had it first, until another replica has the thread's run.
        """
        c = placements.c
        await self._drop(or_(c.lease_until < self._now, (c.owner == holder.owner) & c.thread_id.not_in(thread_ids)))
        if not thread_ids:
            return set()
        values = {**asdict(holder), "lease_until": self._now + lease}
        at_work = select(runs.c.thread_id).where(runs.c.state == "running", runs.c.owner == holder.owner)
        is_free = or_(c.owner == holder.owner, c.lease_until < self._now, c.thread_id.in_(at_work))
        query = self._insert(placements).values([{"thread_id": each, **values} for each in sorted(thread_ids)])
        query = query.on_conflict_do_update(index_elements=["thread_id"], set_=values, where=is_free)
        return set(await self._db.scalars(query.returning(c.thread_id)))

    async def recover(self, dead_owners: Collection[str]) -> None:
        await self._drop(placements.c.owner.in_(dead_owners))

    async def _drop(self, which: ColumnElement[bool]) -> None:
        gone = select(placements.c.thread_id).where(which).with_for_update(skip_locked=True)
        await self._db.execute(delete(placements).where(placements.c.thread_id.in_(gone)))

    async def holder(self, thread_id: str) -> Holder | None:
        query = select(placements).where(placements.c.thread_id == thread_id, placements.c.lease_until >= self._now)
        row = (await self._db.execute(query)).first()
        return record(Holder, row) if row else None


def with_another_worker(thread_id: ColumnElement[str], owner: str, now: ColumnElement[float]) -> ColumnElement[bool]:
    c = placements.c
    return exists().where(c.thread_id == thread_id, c.owner != owner, c.takes_runs, c.lease_until >= now)
