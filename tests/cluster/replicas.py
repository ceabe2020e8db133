"""Several whole servers in this process, on one PostgreSQL database and one data folder."""

import asyncio
from contextlib import asynccontextmanager

import httpx

from bots.home import make_home
from bots.roles import Role
from bots.serve import serve_until
from bots.settings import load
from tests.bots.web.site import TOKEN
from tests.deploy.nginx import free_port


class Replica:
    def __init__(self, port, api, task, stopping):
        self.port, self.url, self.api = port, f"http://127.0.0.1:{port}", api
        self.task, self.stopping = task, stopping

    async def becomes(self, probe="", **expected):
        """Wait until /health says that, and return its status."""
        async with asyncio.timeout(60):
            while not self.task.done():
                try:
                    response = await self.api.get("/health", params={"probe": probe})
                    if expected.items() <= response.json().items():
                        return response.status_code
                except httpx.ConnectError:
                    pass
                await asyncio.sleep(0.05)
        raise AssertionError(f"It has ended, with {self.task.result()}")


@asynccontextmanager
async def replica(bot, *roles, **env):
    """Yields once it listens."""
    port, stopping = free_port(), asyncio.Event()
    bot.config = load(bot.env | {"HARTLINE_PORT": str(port), "HARTLINE_API_TOKEN": TOKEN} | env, bot.home)
    make_home(bot.config)
    task = asyncio.create_task(serve_until(bot.config, stopping, roles=frozenset(map(Role, roles or Role))))
    headers = {"Authorization": f"Bearer {TOKEN}"}
    try:
        async with httpx.AsyncClient(
            base_url=f"http://127.0.0.1:{port}", headers=headers, verify=False, timeout=60
        ) as api:
            await (started := Replica(port, api, task, stopping)).becomes("live")
            yield started
    finally:
        stopping.set()
        await task
