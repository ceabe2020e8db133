"""Keeping this process's leases alive, and freeing those of processes that died."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import structlog
from filelock import FileLock, Timeout

from core.gateway.signals import Signals
from core.gateway.vitals import Vitals
from storage.database import LEASE_SECONDS, Database
from storage.records import StorageUnavailable

log = structlog.get_logger()

HEARTBEAT_SECONDS = 1.0
"""A beat is also how another process is heard: the work that it has queued, and a stop that it was given."""


class Leases:
    """Each process holds a file lock named for it, which the kernel frees when it dies.

    That is how a restart or a neighbour takes over at once. One that is paused or cut off is given its whole lease.
    """

    def __init__(self, database: Database, folder: Path, signals: Signals, vitals: Vitals) -> None:
        self.owner = database.owner
        self.runs: dict[int, asyncio.Task[None]] = {}
        self.sends: set[int] = set()
        self._database = database
        self._folder = folder
        self._signals = signals
        self._vitals = vitals

    @contextmanager
    def alive(self) -> Iterator[None]:
        # Locked under another name first, so that no neighbour ever finds it unlocked and takes us for dead.
        self._folder.mkdir(parents=True, exist_ok=True)
        with FileLock(new := self._folder / f"{self.owner}.new"):
            new.rename(new.with_suffix(".lock"))
            yield

    def has_lock_of(self, owner: str) -> bool:
        return (self._folder / f"{owner}.lock").exists()

    async def keep(self) -> None:
        while True:
            try:
                await self._beat()
                self._vitals.is_beating = True
            except StorageUnavailable as error:
                self._vitals.is_beating = False
                log.error("The database is unavailable; work waits until it is back", error=str(error))
            except Exception:
                self._vitals.is_beating = False
                log.exception("The heartbeat failed, and will be tried again")
            await self._signals.leases.wait(HEARTBEAT_SECONDS)

    async def _beat(self) -> None:
        dead = [path for path in self._folder.glob("*.lock") if path.stem != self.owner and not is_held(path)]
        owners, running = [path.stem for path in dead], dict(self.runs)
        if not (dead or running or self.sends):
            async with self._database.read() as work:
                is_owed, is_due = await work.activity.outlook(within=2 * HEARTBEAT_SECONDS)
            if is_due:
                self._signals.schedules.ring_here()
            if not is_owed:
                return
        async with self._database.write(urgent=True) as work:
            held = await work.runs.renew(self.owner, running.keys(), LEASE_SECONDS) if running else set()
            if self.sends:
                await work.outbox.renew(self.owner, tuple(self.sends), LEASE_SECONDS)
            runs, sends = await work.runs.recover(owners, self.owner, held), await work.outbox.recover(owners)
            if owners:
                await work.servers.leave(owners)
                await work.seats.recover(owners)
                await work.placements.recover(owners)
        for run_id in running.keys() - held:
            running[run_id].cancel()
        for path in dead:
            path.unlink(missing_ok=True)
        if runs or sends:
            log.info("Resuming interrupted work", runs=runs, sends=sends)
            self._signals.everyone()
        for bell in (self._signals.work, self._signals.delivery, self._signals.schedules, self._signals.warden):
            bell.ring_here()


def is_held(path: Path) -> bool:
    """Whether a live process holds that lock."""
    try:
        with FileLock(path, timeout=0):
            return False
    except Timeout:
        return True
