"""The servers that are running on this database."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from sqlalchemy import JSON, Column, ColumnElement, Double, Integer, Table, Text, delete, func, or_, select, text

from storage.queries import Queries, record, unlocked
from storage.schema import metadata

servers = Table(
    "servers",
    metadata,
    Column("id", Text, primary_key=True),
    Column("roles", JSON, nullable=False),
    Column("port", Integer),
    Column("started_at", Double, nullable=False),
    Column("lease_until", Double),
)

APPLICATION = "hartline"
"""The name that our connections give to PostgreSQL."""
_EVICT = text(
    "SELECT pg_terminate_backend(pid) FROM pg_stat_activity"
    " WHERE datname = current_database() AND usename = current_user AND application_name = :name"
    " AND state = 'active' AND wait_event = 'ClientRead' AND state_change < now() - make_interval(secs => :seconds)"
)


@dataclass(frozen=True)
class Server:
    id: str
    """The owner that its leases name."""
    roles: Sequence[str]
    port: int | None


class Servers(Queries):
    async def announce(self, server: Server, lease: float | None) -> None:
        """Without a lease it is the only one, and stays until it leaves or the next one comes."""
        until, c = lease and self._now + lease, servers.c
        await self._drop(or_(c.lease_until.is_(None), c.lease_until < self._now) if lease else c.id != server.id)
        query = self._insert(servers).values(**vars(server), started_at=self._now, lease_until=until)
        await self._db.execute(query.on_conflict_do_update(index_elements=["id"], set_={"lease_until": until}))

    async def leave(self, ids: Collection[str]) -> None:
        await self._drop(servers.c.id.in_(ids))

    async def _drop(self, which: ColumnElement[bool]) -> None:
        await self._db.execute(delete(servers).where(unlocked(servers, which)))

    async def running(self) -> list[Server]:
        """The oldest first."""
        query = select(servers).where(func.coalesce(servers.c.lease_until, self._now) >= self._now)
        rows = await self._db.execute(query.order_by(servers.c.started_at, servers.c.id))
        return [record(Server, row) for row in rows]

    async def evict_the_paused(self, seconds: float) -> None:
        """PostgreSQL ends a transaction that is idle, but not one whose client has stopped within a statement."""
        await self._db.execute(_EVICT, {"name": APPLICATION, "seconds": seconds})
