"""Deciding which runs go next, and looking after them."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from contextlib import suppress

import structlog

from core.gateway.leases import Leases
from core.gateway.rota import Rota
from core.gateway.signals import IDLE_SECONDS, Signals
from core.gateway.waitlist import Waitlist
from storage.database import LEASE_SECONDS, Database
from storage.records import LeaseLost, Run, Scope, StorageUnavailable, Waiting

log = structlog.get_logger()

CLAIM_BATCH = 4
"""Each claim waits its turn among the runs' own writes. So in a crowd, the first are answered while others begin."""
SUSPECT_AFTER = 5
"""Runs with this many crashes go one at a time until they get further, so that only the one at fault is failed."""


def choose(
    waiting: Sequence[Waiting],
    running: Iterable[Run],
    room: int,
    places: Mapping[str, int],
    *,
    suspect_is_running: bool,
) -> list[Waiting]:
    """Fill the room fairly: whoever has the fewest runs goes first, then interrupted work, then people in turn."""
    load = Counter(run.principal for run in running)
    ranked = []
    for work in waiting:
        if work.crashes >= SUSPECT_AFTER:
            if suspect_is_running:
                continue
            suspect_is_running = True
        ranked.append(((load[work.principal], work.run_id is None, places[work.principal]), work))
        load[work.principal] += 1
    return [work for _, work in sorted(ranked, key=lambda pair: pair[0])[:room]]


class Worker:
    def __init__(
        self,
        database: Database,
        leases: Leases,
        signals: Signals,
        execute: Callable[[Run], Awaitable[None]],
        capacity: Callable[[], int],
        waitlist: Waitlist,
    ) -> None:
        self._database = database
        self._leases = leases
        self._signals = signals
        self._execute = execute
        self._capacity = capacity
        self._waitlist = waitlist
        self._rota = Rota()
        self._running: dict[asyncio.Task[None], Run] = {}

    async def work(self, scope: Scope) -> None:
        while True:
            # The heartbeat reports an unavailable database.
            with suppress(StorageUnavailable):
                await self._claim(scope)
                if len(self._running) >= self._capacity():
                    await self._waitlist.tell()
            await self._signals.work.wait(IDLE_SECONDS)

    async def drain(self, grace: float) -> None:
        """Give the runs a moment to end, then leave them for the next process."""
        if self._running:
            await asyncio.wait(self._running, timeout=grace)
        for task in self._running:
            task.cancel()
        await asyncio.gather(*self._running, return_exceptions=True)
        with suppress(StorageUnavailable):
            async with self._database.write() as work:
                count = await work.runs.hand_over(self._leases.owner)
            if count:
                log.info("Unfinished runs will resume on another worker, or at the next start", runs=count)
                self._signals.work.ring()

    async def _claim(self, scope: Scope) -> None:
        room = min(self._capacity() - len(self._running), CLAIM_BATCH)
        if room <= 0:
            return
        async with self._database.read() as work:
            waiting = [
                each
                for each in await work.runs.waiting(scope, self._leases.owner)
                if each.run_id not in self._leases.runs
            ]
            suspects = any(each.crashes >= SUSPECT_AFTER for each in waiting)
            suspect_is_running = suspects and await work.runs.most_crashes_running() >= SUSPECT_AFTER
        places = self._rota.places(each.principal for each in waiting)
        if not (chosen := choose(waiting, self._running.values(), room, places, suspect_is_running=suspect_is_running)):
            return
        async with self._database.write() as work:
            claimed = [await work.runs.claim(each, self._leases.owner, LEASE_SECONDS) for each in chosen]
        for run in filter(None, claimed):
            self._rota.served(run.principal)
            task = asyncio.create_task(self._attend(run), name=f"run-{run.id}")
            self._running[task], self._leases.runs[run.id] = run, task
            task.add_done_callback(self._forget)
        if any(claimed) and len(waiting) > len(chosen):
            self._signals.work.ring_here()

    async def _attend(self, run: Run) -> None:
        structlog.contextvars.bind_contextvars(run=run.id)
        try:
            await self._execute(run)
        except LeaseLost:
            log.info("The run was stopped, or moved to another process")
        except StorageUnavailable as error:
            log.error("The run will resume when its lease runs out", error=str(error))
        except Exception:
            log.exception("The run could not be finished, and will resume when its lease runs out")

    def _forget(self, task: asyncio.Task[None]) -> None:
        del self._leases.runs[self._running.pop(task).id]
        # A worker that is stopping leaves the thread's next message to the others.
        self._signals.work.ring()
