"""The queue behind getUpdates. Only a higher offset removes an update, so a client that dies loses nothing."""

import asyncio
import math
import time
from contextlib import suppress

from tests.emulators.base import until
from tests.emulators.telegram.wire import Refusal

KEPT_SECONDS = 24 * 3600
OTHER_POLLER = "Conflict: terminated by other getUpdates request; make sure that only one bot instance is running"


def is_open(request):
    return request.transport is not None and not request.transport.is_closing()


async def hang(request):
    while is_open(request):  # noqa: ASYNC110 - aiohttp signals no event when a client goes
        await asyncio.sleep(0.05)
    raise ConnectionResetError


class Updates:
    def __init__(self):
        self.next_id = 815_000_001
        self.pending = []
        self.newest = None
        self.allowed = []
        """The kinds that the bot last asked for. Empty means all."""
        self.clock = time.monotonic
        self.poll = None
        """The request that is waiting for updates."""
        self.silenced = []
        """Requests that will never be answered."""
        self._expiry = {}
        self._unconfirmed = []
        self._changed = asyncio.Event()

    def add(self, kind, payload):
        if self.allowed and kind not in self.allowed:
            return
        self.newest = {"update_id": self.next_id, kind: payload}
        self.pending.append(self.newest)
        self._expiry[self.next_id] = self.clock() + KEPT_SECONDS
        self.next_id += 1
        self._changed.set()

    def unconfirm(self, update):
        """Serve it once more whatever the offset: what a client sees after a restart just before confirming it."""
        self._unconfirmed.append(update)
        self._changed.set()

    async def oldest(self, is_wanted):
        """Wait for one to push."""
        await until(lambda: is_wanted() and (self._unconfirmed or self.pending), timeout=math.inf)
        return (self._unconfirmed or self.pending)[0]

    def confirm(self, update):
        self.pending, self._unconfirmed = (
            [each for each in queue if each is not update] for queue in (self.pending, self._unconfirmed)
        )

    def silence(self):
        if self.poll is not None:
            self.silenced.append(self.poll)
            self.poll = None

    async def get(self, request, offset, limit, timeout):
        if offset < 0:
            self.pending = self.pending[offset:]
        self.pending = [
            update
            for update in self.pending
            if update["update_id"] >= offset and self._expiry[update["update_id"]] > self.clock()
        ]
        if timeout and not (self.pending or self._unconfirmed):
            await self._wait(request, time.monotonic() + timeout)
        if not is_open(request):
            return []
        again, self._unconfirmed = [update for update in self._unconfirmed if update not in self.pending], []
        return (again + self.pending)[: min(max(limit, 1), 100)]

    async def _wait(self, request, deadline):
        self.poll = request
        try:
            while is_open(request) and time.monotonic() < deadline and not (self.pending or self._unconfirmed):
                self._changed.clear()
                with suppress(TimeoutError):
                    async with asyncio.timeout(0.05):
                        await self._changed.wait()
                if any(request is other for other in self.silenced):
                    await hang(request)
                if self.poll is not request:
                    raise Refusal(409, OTHER_POLLER)
        finally:
            if self.poll is request:
                self.poll = None
