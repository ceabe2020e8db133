"""Wake-ups within one process. They only save time: other processes are heard by polling the database."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass, field

IDLE_SECONDS = 30.0
"""For a loop that the heartbeat wakes each second while anything is owed."""


class Bell:
    def __init__(self) -> None:
        self._rung = asyncio.Event()

    def ring(self) -> None:
        self._rung.set()

    async def wait(self, at_most: float) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(at_most):
                await self._rung.wait()
        self._rung.clear()


@dataclass(frozen=True)
class Signals:
    work: Bell = field(default_factory=Bell)
    delivery: Bell = field(default_factory=Bell)
    leases: Bell = field(default_factory=Bell)
    signs: Bell = field(default_factory=Bell)
    schedules: Bell = field(default_factory=Bell)
    firings: Bell = field(default_factory=Bell)
    warden: Bell = field(default_factory=Bell)

    def everyone(self) -> None:
        """After a command or the like, which may have ended a run, queued a reply and asked for work."""
        for bell in (self.leases, self.work, self.delivery, self.signs, self.schedules, self.warden):
            bell.ring()


def backoff(failures: int, longest: float) -> float:
    return min(0.5 * 2.0 ** min(failures, 20), longest)
