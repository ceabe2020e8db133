"""What is under test: the installed command alone on SQLite, or three replicas with PostgreSQL, Redis and nginx."""

import asyncio
import os
import shutil
import signal
import socket
import struct
import subprocess
from contextlib import AsyncExitStack, suppress
from itertools import cycle
from pathlib import Path

import asyncpg
import psutil

from tests.cluster.postgresql_server import PostgresqlServer
from tests.cluster.redis_server import RedisServer
from tests.deploy.nginx import nginx
from tests.forks import Origin
from tests.installed import Installation

INSIDE = Path(__file__).with_name("inside")
DISK_MB = 200
START_SECONDS = 300
SETTINGS = {
    "HARTLINE_EMBEDDING_MODEL": "none",
    "HARTLINE_MEMORY_MODEL": "none",
    "HARTLINE_MAX_MESSAGES_A_MINUTE": "100000",
    "HARTLINE_MAX_SCHEDULES": "1000",
    "HARTLINE_MODEL_CONTEXT_TOKENS": "200000",
    "HARTLINE_MODEL_TIMEOUT_SECONDS": "15",
    "HARTLINE_SANDBOX_IDLE_SECONDS": "30",
}


class Replica:
    """One place for a server, which process after process fills."""

    def __init__(self, installation, origins, port):
        self.address = f"replica-{port}"
        self._installation, self._origins, self.port = installation, origins, port
        self.server = None
        self.is_struck = self.is_cold = False

    @property
    def pid(self):
        return self.server.process.pid

    @property
    def has_ended(self):
        return self.server.process.returncode is not None

    def signal(self, number):
        self.is_struck |= number in (signal.SIGKILL, signal.SIGTERM)
        with suppress(ProcessLookupError):
            os.kill(self.pid, number)

    async def start(self):
        self._installation.env |= {"HARTLINE_PORT": str(self.port), "HARTLINE_ADDRESS": self.address}
        self._installation.origin = next(self._origins)
        self.is_cold = self._installation.origin is None
        self.server, self.is_struck = await self._installation.start("serve"), False

    async def ready(self):
        async with asyncio.timeout(START_SECONDS):
            while not self.has_ended and "Ready" not in self.server.log:  # noqa: ASYNC110
                await asyncio.sleep(0.2)

    def children(self):
        with suppress(psutil.NoSuchProcess):
            return psutil.Process(self.pid).children(recursive=True)
        return []


class Deployment:
    def __init__(self, folder, plan):
        self.installation, self._plan = Installation(folder, SETTINGS), plan
        self.home, self.orders = self.installation.home, folder / "orders"
        self.replicas = []
        self.postgresql = self.redis = self.front = None

    async def __aenter__(self):
        plan, env = self._plan, self.installation.env
        self.home.mkdir(mode=0o700)
        self.orders.mkdir()
        (self.orders / "clock").write_bytes(bytes(8))
        env |= {"CHAOS_ORDERS": str(self.orders), "PYTHONPATH": os.pathsep.join(map(str, [INSIDE, *plan.path]))}
        env.pop("PYTHONDONTWRITEBYTECODE", None)
        origins = cycle([*[Origin(dict(env))] * (plan.cold_every - 1), None])
        async with AsyncExitStack() as stack:
            if plan.has_own_disk:
                await _run("mount", "-t", "tmpfs", "-o", f"size={DISK_MB}m,mode=700", "hartline-chaos", self.home)
                stack.push_async_callback(_run, "umount", "--lazy", self.home)
            for _ in range(3 if plan.is_cluster else 1):
                # Bound and not listening, it keeps the port from others while its server is down.
                keeper = stack.enter_context(socket.socket())
                keeper.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
                keeper.bind(("127.0.0.1", 0))
                self.replicas.append(Replica(self.installation, origins, keeper.getsockname()[1]))
            if plan.is_cluster:
                self.postgresql = await stack.enter_async_context(PostgresqlServer())
                self.redis = await stack.enter_async_context(RedisServer())
                env |= {"HARTLINE_DATABASE_URL": self.postgresql.url, "HARTLINE_REDIS_URL": self.redis.url}
            if plan.has_webhooks:
                self.front = await stack.enter_async_context(nginx([each.port for each in self.replicas]))
            stack.push_async_callback(self._kill_all)
            self._stack = stack.pop_all()
        return self

    async def __aexit__(self, *exc):
        await self._stack.aclose()

    async def _kill_all(self):
        for process in self.installation.processes:
            await process.kill()

    async def keep_queues(self):
        """Beside the logs, for whoever looks into a finding."""
        folder = self.installation.folder
        for path in self.home.glob("hartline.db*"):
            shutil.copy(path, folder)
        if self.postgresql and self.postgresql.process.returncode is None:
            sql = await asyncpg.connect(self.postgresql.url)
            for table in ("inbox", "runs", "transcript", "outbox"):
                await sql.copy_from_table(table, output=folder / f"{table}.csv", format="csv", header=True)
            await sql.close()

    def set_clock(self, seconds):
        """That far ahead of the platforms', the database's and ours."""
        with (self.orders / "clock").open("r+b") as file:
            file.write(struct.pack("d", seconds))

    def fill_disk(self):
        """Call again to take what has been freed since."""
        with suppress(OSError), (self.home / "ballast").open("ab", buffering=0) as ballast:
            while ballast.write(bytes(2**20)):
                pass

    def free_disk(self):
        (self.home / "ballast").unlink(missing_ok=True)

    def times_logged(self, *phrases):
        return sum(each.server.log.lower().count(phrase) for each in self.replicas for phrase in phrases)


async def _run(*command):
    await asyncio.to_thread(subprocess.run, command, check=True)
