"""Several servers in this process, with one database and one data folder, behind a balancer."""

import asyncio
from dataclasses import dataclass

import aiohttp

from bots.current import port_file
from bots.home import make_home
from bots.roles import EVERY_ROLE, Role
from bots.serve import serve_until
from bots.settings import load
from tests.core.bot import Bot
from tests.emulators.base import until


async def health(port):
    async with aiohttp.request("GET", f"http://127.0.0.1:{port}/health") as answer:
        return await answer.json()


async def until_state(port, platform, state, timeout=30):
    """Wait for /health to give the platform that state, and return it whole."""
    async with asyncio.timeout(timeout):
        while (found := await health(port))["platforms"][platform] != state:
            await asyncio.sleep(0.05)
    return found


@dataclass
class Replica:
    port: int
    stopping: asyncio.Event
    task: asyncio.Task


class Replicas(Bot):
    def __init__(self, emulator, model, home, database_url, balancer):
        super().__init__(emulator, model, home, database_url)
        self.env = {name: value for name, value in self.env.items() if name not in emulator.env}
        self.balancer, self._running = balancer, []

    def by_http(self, wanted=True):
        self.chat.deliver_by_http(self.balancer.url if wanted else None)

    async def start(self, *roles, state="connected", **env):
        config, stopping = load(self.env | self.chat.env | env, self.home), asyncio.Event()
        roles = {Role(role) for role in roles} or EVERY_ROLE
        make_home(config)
        (noted := port_file(config)).write_text("")
        task = asyncio.create_task(serve_until(config, stopping, roles=roles))
        await until(lambda: noted.read_text() or (task.done() and task.result()))
        self._running.append(replica := Replica(int(noted.read_text()), stopping, task))
        self.balancer.ports += [replica.port] * (Role.INGRESS in roles)
        await self.reaches(replica, state)
        return replica

    async def reaches(self, replica, state):
        return await until_state(replica.port, self.chat.platform, state)

    async def stop(self, replica):
        self.balancer.ports = [port for port in self.balancer.ports if port != replica.port]
        self._running.remove(replica)
        replica.stopping.set()
        await replica.task

    async def stop_all(self):
        await asyncio.gather(*map(self.stop, self._running[:]))
