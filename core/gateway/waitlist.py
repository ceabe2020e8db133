"""Telling people that their request waits for a place among the runs."""

import time
from collections.abc import Mapping

from core.adapter import Adapter, Signalling
from core.gateway import parts
from core.gateway.signals import Signals
from storage.database import Database
from storage.records import Scope

QUEUED = "I am busy with other requests, so yours is queued. I will start on it by myself: no need to send it again."
PATIENCE_SECONDS = 5.0
"""For a shorter wait, the sign of life is enough."""
COVERS_SECONDS = 60.0
"""One notice does for all that its person sends within this time, so a flood gets no flood of them."""
LOOK_SECONDS = 2.0
BATCH = 50


class Waitlist:
    def __init__(self, database: Database, adapters: Mapping[str, Adapter], signals: Signals) -> None:
        self._database = database
        self._chats = {platform: each for platform, each in adapters.items() if isinstance(each, Signalling)}
        self._signals = signals
        self._next_look = 0.0

    async def tell(self) -> None:
        """For a worker that is full. Any number of them may call it."""
        if not self._chats or time.monotonic() < self._next_look:
            return
        self._next_look = time.monotonic() + LOOK_SECONDS
        async with self._database.read() as work:
            untold = await work.waitlist.untold(Scope(tuple(self._chats)), PATIENCE_SECONDS, COVERS_SECONDS, BATCH)
        if not untold:
            return
        async with self._database.write() as work:
            for request in sorted(untold):
                await work.conversations.lock(request.conversation_id)
                if not await work.waitlist.was_told(request):
                    [(_, text)] = parts.notice(self._chats[request.platform], QUEUED)
                    await work.outbox.add(request.conversation_id, [("queued", text)], request.message_id)
        self._signals.delivery.ring()
