"""The cap on live sandboxes. Work waits its turn for a place, and a sandbox that is not in use gives up its own."""

import asyncio
from collections.abc import Callable, Hashable, Iterable
from typing import Generic, TypeVar

Tenant = TypeVar("Tenant", bound=Hashable)


class Room(Generic[Tenant]):
    def __init__(
        self, places: Callable[[], int], idle: Callable[[], Iterable[Tenant]], evict: Callable[[Tenant], object]
    ) -> None:
        """`idle` gives those that may be evicted, the first to go first."""
        self._places, self._idle, self._evict = places, idle, evict
        self._placed: set[Tenant] = set()
        self._leaving: set[Tenant] = set()
        self._queue: list[Tenant] = []
        self._changed = asyncio.Event()

    @property
    def census(self) -> tuple[int, int]:
        """How many have a place, and how many wait for one."""
        return len(self._placed), len(self._queue)

    async def enter(self, tenant: Tenant, waiting: Callable[[], None], *, is_brief: bool) -> None:
        """A brief one has a place to spare and goes first, since its thread may hold a place while it waits for it."""
        self._queue.insert(0 if is_brief else len(self._queue), tenant)
        has_told = False
        try:
            while tenant not in self._placed:
                lacking = len(self._placed) + self._queue.index(tenant) + 1 - self._places() - is_brief
                if lacking <= 0:
                    self._placed.add(tenant)
                    break
                for other in list(self._idle()):
                    if other in self._placed and lacking > len(self._leaving):
                        self._evict(other)
                if lacking > len(self._leaving) and not has_told:
                    has_told = True
                    waiting()
                await self._changed.wait()
        finally:
            self._queue.remove(tenant)
            self.stir()

    def leaving(self, tenant: Tenant) -> None:
        self._leaving |= self._placed & {tenant}

    def left(self, tenant: Tenant) -> None:
        self._placed.discard(tenant)
        self._leaving.discard(tenant)
        self.stir()

    def stir(self) -> None:
        """Have those who wait look again."""
        self._changed.set()
        self._changed = asyncio.Event()
