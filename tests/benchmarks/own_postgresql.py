"""A PostgreSQL server for one benchmark alone, so that all that it counts and all the time that it takes are ours."""

import asyncio
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from collections import defaultdict
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import asyncpg
import psutil

from tests.deploy.nginx import free_port
from tests.emulators.base import until

SETTINGS = {
    "listen_addresses": "127.0.0.1",
    "unix_socket_directories": "",
    "shared_preload_libraries": "pg_stat_statements",
    "max_connections": 400,
    "log_line_prefix": "%n %p ",
    "lc_messages": "C",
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
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    programs = Path(found or sys.exit("This needs PostgreSQL's server. Put its initdb on the PATH.")).resolve().parent
    user, port = "nobody" if os.geteuid() == 0 else None, free_port()
    with tempfile.TemporaryDirectory() as folder, (log := Path(folder, "log")).open("w") as output:
        if user:
            shutil.chown(folder, user)
        how = {"user": user, "cwd": folder, "stdout": output, "stderr": output}
        initdb = [programs / "initdb", "--no-sync", "--auth=trust", "--username=postgres", "--encoding=UTF8", "data"]
        if (await asyncio.to_thread(subprocess.run, initdb, **how)).returncode:
            sys.exit(log.read_text())
        options = [f"--{name}={value}" for name, value in (SETTINGS | {"port": port}).items()]
        server = await asyncio.create_subprocess_exec(programs / "postgres", "-D", "data", *options, **how)
        try:
            await until(lambda: "ready to accept" in log.read_text(), timeout=120, what=log.read_text)
            admin = await asyncpg.connect(f"{(root := f'postgresql://postgres@127.0.0.1:{port}')}/postgres")
            await admin.execute("CREATE EXTENSION pg_stat_statements")
            await admin.execute("CREATE DATABASE hartline")
            yield Watched(f"{root}/hartline", admin, server.pid, log)
            await admin.close()
        finally:
            with suppress(ProcessLookupError):
                server.send_signal(signal.SIGQUIT)
            await server.wait()
