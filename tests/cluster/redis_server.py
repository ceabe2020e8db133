"""A real Redis on loopback, which a test may kill and start again."""

import asyncio
import shutil
import socket
from subprocess import DEVNULL

from tests.deploy.nginx import free_port
from tests.emulators.base import until
from tests.needs import missing

PASSWORD = "password-of-the-tests-redis"


class RedisServer:
    def __init__(self):
        self.port = free_port()
        self.url = f"redis://:{PASSWORD}@127.0.0.1:{self.port}/0"

    async def __aenter__(self):
        await self.start()
        return self

    async def __aexit__(self, *exc):
        await self.kill()

    async def start(self):
        program = shutil.which("redis-server") or missing("Redis: apt-get install redis-server")
        options = ["--bind", "127.0.0.1", "--port", str(self.port), "--save", "", "--requirepass", PASSWORD]
        self.process = await asyncio.create_subprocess_exec(program, *options, stdout=DEVNULL)
        await until(self._listens)

    async def kill(self):
        if self.process.returncode is None:
            self.process.kill()
        await self.process.wait()

    def _listens(self):
        with socket.socket() as trial:
            return trial.connect_ex(("127.0.0.1", self.port)) == 0
