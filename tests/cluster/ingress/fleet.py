"""Replicas of one platform's bot, which come and go behind a balancer."""

import asyncio
from contextlib import AsyncExitStack

from structlog.testing import capture_logs

from tests.cluster.replicas import replica
from tests.core.bot import Bot


class Fleet(Bot):
    def __init__(self, emulator, model, home, database_url, balancer):
        super().__init__(emulator, model, home, database_url)
        self.env = {name: value for name, value in self.env.items() if name not in emulator.env}
        self.balancer, self._running = balancer, {}

    def by_http(self, wanted=True):
        self.chat.deliver_by_http(self.balancer.url if wanted else None)

    async def start(self, *roles, state="connected"):
        stack = AsyncExitStack()
        self._running[started := await stack.enter_async_context(replica(self, *roles, **self.chat.env))] = stack
        if "ingress" in roles or not roles:
            self.balancer.ports.append(started.port)
        await self.reaches(started, state)
        return started

    async def reaches(self, started, state):
        """Wait for /health to give the platform that state, and return its status."""
        return await started.becomes(platforms={self.chat.platform: state})

    async def stop(self, started):
        self.balancer.ports = [port for port in self.balancer.ports if port != started.port]
        await self._running.pop(started).aclose()

    async def stop_all(self):
        await asyncio.gather(*map(self.stop, list(self._running)))

    async def lose_the_lease(self, holder):
        with capture_logs() as logs:
            await self.sql("UPDATE seats SET owner = 'another', state = 'connected', lease_until = lease_until + 600")
            await self.reaches(holder, "standby")
        assert "no longer has the lease" in str(logs)
