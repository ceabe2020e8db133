"""Which replica listens to each bot, and what webhooks have brought for it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from sqlalchemy import Column, Double, Integer, Table, Text, delete, func, insert, or_, select, update

from storage.queries import Queries, record
from storage.schema import Id, metadata

seats = Table(
    "seats",
    metadata,
    Column("name", Text, primary_key=True),
    Column("owner", Text, nullable=False),
    Column("state", Text, nullable=False),
    Column("lease_until", Double, nullable=False),
)

arrivals = Table(
    "arrivals",
    metadata,
    Column("id", Id, primary_key=True),
    Column("addressee", Text, nullable=False),
    Column("sealed", Text, nullable=False),
    Column("failures", Integer, nullable=False),
    Column("received_at", Double, nullable=False),
)

ORPHAN_SECONDS = 7 * 86_400
"""Nobody reads what came for a token that has since been replaced."""


class Seats(Queries):
    async def state(self, name: str) -> str | None:
        """How its holder's connection is doing. None if nobody holds it."""
        query = select(seats.c.state).where(seats.c.name == name, seats.c.lease_until >= self._now)
        state: str | None = await self._db.scalar(query)
        return state

    async def take(self, name: str, owner: str, state: str, lease: float) -> bool:
        """Take or renew it. False means that another holds it."""
        values = {"owner": owner, "state": state, "lease_until": self._now + lease}
        is_free = or_(seats.c.owner == owner, seats.c.lease_until < self._now)
        query = self._insert(seats).values(name=name, **values)
        query = query.on_conflict_do_update(index_elements=["name"], set_=values, where=is_free)
        return await self._db.scalar(query.returning(seats.c.name)) is not None

    async def leave(self, name: str, owner: str) -> None:
        await self._db.execute(delete(seats).filter_by(name=name, owner=owner))

    async def recover(self, dead_owners: Collection[str]) -> None:
        await self._db.execute(delete(seats).where(seats.c.owner.in_(dead_owners)))


@dataclass(frozen=True)
class Arrival:
    id: int
    sealed: str
    failures: int


class Arrivals(Queries):
    async def add(self, addressee: str, sealed: str) -> None:
        await self._db.execute(
            insert(arrivals).values(addressee=addressee, sealed=sealed, failures=0, received_at=self._now)
        )

    async def oldest(self, addressee: str, most: int) -> list[Arrival]:
        query = select(arrivals).where(arrivals.c.addressee == addressee).order_by(arrivals.c.id).limit(most)
        return [record(Arrival, row) for row in await self._db.execute(query)]

    async def count_others(self, addressee: str, prefix: str) -> int:
        """Those for any other addressee whose name begins so."""
        c = arrivals.c
        query = select(func.count()).where(c.addressee.startswith(prefix), c.addressee != addressee)
        return await self._db.scalar(query) or 0

    async def count_failure(self, rows: Sequence[Arrival]) -> None:
        query = update(arrivals).where(arrivals.c.id.in_([row.id for row in rows]))
        await self._db.execute(query.values(failures=arrivals.c.failures + 1))

    async def remove(self, addressee: str, rows: Sequence[Arrival]) -> None:
        c = arrivals.c
        is_orphan = (c.addressee != addressee) & (c.received_at < self._now - ORPHAN_SECONDS)
        await self._db.execute(delete(arrivals).where(or_(c.id.in_([row.id for row in rows]), is_orphan)))
