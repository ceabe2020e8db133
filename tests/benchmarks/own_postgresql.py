"""A PostgreSQL server for one benchmark alone, so that all that it counts and all the time that it takes are ours."""

import asyncio
import re
from collections import defaultdict
from contextlib import asynccontextmanager, suppress

import asyncpg
import psutil

from tests.cluster.postgresql_server import PostgresqlServer

SETTINGS = {
    "shared_preload_libraries": "pg_stat_statements",
    "max_connections": 400,
    "log_line_prefix": "%n %p ",
}
_COUNTS = """
    SELECT coalesce(sum(calls) FILTER (WHERE query !~* '^(begin|commit|rollback)'), 0) AS statements,
        coalesce(sum(calls) FILTER (WHERE query ~* '^commit'), 0) AS transactions,
        coalesce(sum(wal_bytes), 0) / 1024 AS wal_kb
    FROM pg_stat_statements JOIN pg_database ON oid = dbid WHERE datname = 'hartline'
"""
_UNSENT = "SELECT count(*) FROM outbox WHERE state IN ('pending', 'sending')"
_LOGGED = re.compile(r"^([\d.]+) (\d+) LOG:  (?:statement|execute \S+): (.*)", re.MULTILINE)


class Watched:
    def __init__(self, url, admin, pid, log):
        self.url, self.admin, self._server, self._log = url, admin, psutil.Process(pid), log

    async def counts(self):
        """Since its start. The processor's time, unlike the clock's, is not stretched by a busy machine."""
        seconds = sum(self._server.cpu_times()[:4])
        for child in self._server.children():
            with suppress(psutil.NoSuchProcess):
                seconds += sum(child.cpu_times()[:2])
        counted = await self.admin.fetchrow(_COUNTS)
        return {name: float(value) for name, value in counted.items()} | {"database_ms": 1000 * seconds}

    async def connections(self):
        return await self.admin.fetchval("SELECT count(*) FROM pg_stat_activity WHERE datname = 'hartline'")

    async def until_sent(self):
        """Cards follow their answers only as fast as the platform allows."""
        connection = await asyncpg.connect(self.url)
        async with asyncio.timeout(300):
            while await connection.fetchval(_UNSENT):  # noqa: ASYNC110
                await asyncio.sleep(0.5)
        await connection.close()

    async def holds_during(self, work):
        """The milliseconds and the statements from each taking of the budgets' lock to its commit."""
        await self._set("log_statement", "all")
        await work
        await self._set("log_statement", "none")
        holding, holds = defaultdict(list), []
        for at, pid, statement in _LOGGED.findall(self._log.read_text()):
            if pid in holding or "pg_advisory_xact_lock" in statement:
                holding[pid].append(float(at))
            if statement.startswith(("COMMIT", "ROLLBACK")) and (times := holding.pop(pid, None)):
                holds.append((1000 * (times[-1] - times[0]), len(times) - 1))
        return holds

    async def _set(self, name, value):
        await self.admin.execute(f"ALTER SYSTEM SET {name} = '{value}'")
        await self.admin.execute("SELECT pg_reload_conf()")


@asynccontextmanager
async def own_postgresql():
    async with PostgresqlServer(**SETTINGS) as server:
        admin = await asyncpg.connect(server.url)
        await admin.execute("CREATE EXTENSION pg_stat_statements")
        await admin.execute("CREATE DATABASE hartline")
        yield Watched(f"{server.root}/hartline", admin, server.process.pid, server.log)
        await admin.close()
