"""The servers that are running on a PostgreSQL database."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from sqlalchemy import JSON, Column, ColumnElement, Double, Table, Text, delete, select, text

from storage.queries import Queries, record, unlocked
from storage.schema import metadata

servers = Table(
    "servers",
    metadata,
    Column("id", Text, primary_key=True),
    Column("roles", JSON, nullable=False),
    Column("host", Text, nullable=False),
    Column("lease_until", Double, nullable=False),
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
    host: str


class Servers(Queries):
    async def announce(self, server: Server, lease: float) -> None:
        await self._drop(servers.c.lease_until < self._now)
        until = {"lease_until": self._now + lease}
        query = self._insert(servers).values(**vars(server), **until)
        await self._db.execute(query.on_conflict_do_update(index_elements=["id"], set_=until))

    async def leave(self, ids: Collection[str]) -> None:
        await self._drop(servers.c.id.in_(ids))

    async def _drop(self, which: ColumnElement[bool]) -> None:
        await self._db.execute(delete(servers).where(unlocked(servers, which)))

    async def running(self) -> list[Server]:
        rows = await self._db.execute(select(servers).where(servers.c.lease_until >= self._now))
        return [record(Server, row) for row in rows]

    async def evict_the_paused(self, seconds: float) -> None:
        """PostgreSQL ends a transaction that is idle, but not one whose client has stopped within a statement."""
        await self._db.execute(_EVICT, {"name": APPLICATION, "seconds": seconds})
