"""Wake-ups, which Redis carries to other replicas. They only save time: the database is polled as well."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from functools import partial

IDLE_SECONDS = 30.0
"""For a loop that the heartbeat wakes each second while anything is owed."""
_THREAD = "thread:"


class Bell:
    def __init__(self, tell_others: Callable[[], None] = lambda: None) -> None:
        self._rung = asyncio.Event()
        self._tell_others = tell_others

    def ring(self) -> None:
        self.ring_here()
        self._tell_others()

    def ring_here(self) -> None:
        self._rung.set()

    async def wait(self, at_most: float) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(at_most):
                await self._rung.wait()
        self._rung.clear()


class Signals:
    def __init__(self, tell: Callable[[str], None] = lambda _: None) -> None:
        """`tell` takes a word to the `hear` of every other process."""
        self._tell = tell
        self._bells: dict[str, Bell] = {}
        self.work = self._bell("work")
        self.delivery = self._bell("delivery")
        self.leases = self._bell("leases")
        self.signs = self._bell("signs")
        self.schedules = self._bell("schedules")
        self.firings = self._bell("firings")
        self.warden = self._bell("warden")
        self.on_news: Callable[[str], None] = lambda _: None
        """It is given the id of a web thread that has changed."""

    def _bell(self, word: str) -> Bell:
        return self._bells.setdefault(word, Bell(partial(self._tell, word)))

    def everyone(self) -> None:
        """After a command or the like, which may have ended a run, queued a reply and asked for work."""
        for bell in (self.leases, self.work, self.delivery, self.signs, self.schedules, self.warden):
            bell.ring()

    def news(self, thread_id: str) -> None:
        """For whoever reads that web thread, on any replica."""
        self.on_news(thread_id)
        self._tell(f"{_THREAD}{thread_id}")

    def hear(self, word: str) -> None:
        """A word that only a newer release knows is passed over."""
        if word.startswith(_THREAD):
            self.on_news(word.removeprefix(_THREAD))
        elif bell := self._bells.get(word):
            bell.ring_here()


def backoff(failures: int, longest: float) -> float:
    return min(0.5 * 2.0 ** min(failures, 20), longest)
