"""The lease under which one replica listens to a bot and delivers its outbox, while the others stand by."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import cast

import structlog

from core.gateway.signals import Bell, Signals
from core.gateway.vitals import Connection, Vitals
from storage.database import LEASE_SECONDS, Database
from storage.records import StorageUnavailable

log = structlog.get_logger()

SEAT_SECONDS = LEASE_SECONDS
RENEW_SECONDS = 2.0
LOOK_SECONDS = 1.0
LEAVE_SECONDS = 1.0
HANG_UP_SECONDS = 3.0
PATIENCE_SECONDS = 60.0
"""A holder that is disconnected for this long lets another try, since the fault may be in its own network."""


class Seat:
    """A SQLite file has one server, which therefore needs no lease."""

    def __init__(self, platform: str, database: Database, owner: str, signals: Signals, vitals: Vitals) -> None:
        self.has_connected = asyncio.Event()
        self._platform = platform
        self._database = database
        self._owner = owner
        self._signals = signals
        self._vitals = vitals
        self._changed = Bell()

    def stand_by(self) -> None:
        if not self._database.file:
            self._vitals.elsewhere.add(self._platform)

    def report(self, state: Connection) -> None:
        self._vitals.connections[self._platform] = state
        self._changed.ring()
        if state in ("connected", "standby"):
            self.has_connected.set()

    async def watch(self, account: str) -> None:
        """Report how its holder is doing, until cancelled."""
        while True:
            with suppress(StorageUnavailable):
                if not await self._is_held(self._name(account)):
                    self.report("disconnected")
            await asyncio.sleep(RENEW_SECONDS)

    async def hold(self, account: str, listen: Callable[[], Awaitable[None]]) -> None:
        """Wait for the lease, and listen under it. Raises ConnectionError once it is lost."""
        if self._database.file:
            return await listen()
        name = self._name(account)
        try:
            # It also runs out in a process that is paused or cut off, no later than it does in the database.
            lease = asyncio.timeout_at(await self._await_turn(name))
            try:
                await self._listen_under(name, lease, listen)
            except TimeoutError:
                if lease.expired():
                    raise ConnectionError("This replica no longer has the lease on the connection.") from None
                raise
        finally:
            with suppress(StorageUnavailable, TimeoutError):
                async with asyncio.timeout(LEAVE_SECONDS), self._database.write() as work:
                    await work.seats.leave(name, self._owner)

    async def _await_turn(self, name: str) -> float:
        while True:
            with suppress(StorageUnavailable):
                if not await self._is_held(name) and (until := await self._take(name, "connecting")):
                    self.report("connecting")
                    return until
            await asyncio.sleep(LOOK_SECONDS)

    async def _listen_under(self, name: str, lease: asyncio.Timeout, listen: Callable[[], Awaitable[None]]) -> None:
        renewing = asyncio.create_task(self._renew(name, lease), name="seat")
        listening = asyncio.ensure_future(listen())
        try:
            async with lease:
                self._vitals.elsewhere.discard(self._platform)
                self._signals.delivery.ring()
                await asyncio.wait([listening])
            listening.result()
        finally:
            self.stand_by()
            renewing.cancel()
            # After a pause, an SDK's own timeout is due at the same instant, and may take the cancellation for its own.
            while listening.cancel():
                await asyncio.wait([listening], timeout=HANG_UP_SECONDS)
            await asyncio.gather(listening, renewing, return_exceptions=True)

    async def _renew(self, name: str, lease: asyncio.Timeout) -> None:
        well_at = time.monotonic()
        while not lease.expired():
            await self._changed.wait(RENEW_SECONDS)
            if (state := self._vitals.connections[self._platform]) != "disconnected":
                well_at = time.monotonic()
            # The heartbeat reports an unavailable database.
            with suppress(StorageUnavailable):
                until = await self._take(name, state) if time.monotonic() - well_at < PATIENCE_SECONDS else None
                if not lease.expired():
                    lease.reschedule(until or 0)

    async def _take(self, name: str, state: Connection) -> float | None:
        """Until when it is ours, on the loop's clock."""
        asked_at = asyncio.get_running_loop().time()
        async with self._database.write(urgent=True) as work:
            is_ours = await work.seats.take(name, self._owner, state, SEAT_SECONDS)
        return asked_at + SEAT_SECONDS if is_ours else None

    async def _is_held(self, name: str) -> bool:
        async with self._database.read() as work:
            state = await work.seats.state(name)
        if state == "connected" and self._vitals.connections.get(self._platform) != "standby":
            log.info("Standing by, while another replica listens", platform=self._platform)
        if state:
            self.report("standby" if state == "connected" else cast(Connection, state))
        return state is not None

    def _name(self, account: str) -> str:
        return f"{self._platform}:{account}"
