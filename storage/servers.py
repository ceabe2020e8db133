"""The servers that are running on a PostgreSQL database."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from sqlalchemy import JSON, Column, ColumnElement, Double, Table, Text, delete, exists, select, text

from storage.queries import Queries, record, unlocked
from storage.schema import metadata

servers = Table(
    "servers",
    metadata,
    Column("id", Text, primary_key=True),
    Column("roles", JSON, nullable=False),
    Column("lease_until", Double, nullable=False),
)

APPLICATION = "hartline "
"""With its owner, the name that a process's connections give to PostgreSQL."""
SILENT_SECONDS = 5.0
"""A server with less than this left of its lease is taken to be paused or cut off."""
FORGOTTEN_SECONDS = 3600.0
_EVICT = text(
    "SELECT pg_terminate_backend(pid) FROM pg_stat_activity JOIN servers ON application_name = :name || servers.id"
    " WHERE lease_until < :soon AND usename = current_user AND xact_start < now() - interval '1 second'"
)


@dataclass(frozen=True)
class Server:
    id: str
    """The owner that its leases name."""
    roles: Sequence[str]


class Servers(Queries):
    async def announce(self, server: Server, lease: float) -> None:
        await self._drop(servers.c.lease_until < self._now - FORGOTTEN_SECONDS)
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

    async def evict_the_silent(self) -> None:
        """End their transactions. PostgreSQL would give each that waits for a lock its whole idle time in turn."""
        await self._db.execute(_EVICT, {"name": APPLICATION, "soon": self._now + SILENT_SECONDS})


def is_live(owner: ColumnElement[str], now: float | ColumnElement[float]) -> ColumnElement[bool]:
    return exists().where(servers.c.id == owner, servers.c.lease_until >= now)
