"""A run's one progress card. It is an outbox row that is revised, so only its latest state is ever sent."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import asdict, replace

from core.adapter import Limits
from core.gateway import parts
from core.gateway.signals import Bell, Signals
from core.messages import Card
from storage.database import Database, Work
from storage.records import Ending, LeaseLost, Run, StorageUnavailable

KEPT_STEPS = 20
REFRESH_SECONDS = 15.0
"""How often the elapsed time is brought up to date while nothing else changes."""


class Progress:
    def __init__(self, database: Database, run: Run, limits: Limits, signals: Signals) -> None:
        self._database = database
        self._run = run
        self._limits = limits
        self._signals = signals
        self._card = Card("working", 0)
        self._changed = Bell()

    def step(self, description: str) -> None:
        steps = (*self._card.steps, description)[-KEPT_STEPS:]
        self._card = replace(self._card, steps=steps, count=self._card.count + 1)
        self._changed.ring()

    def plan(self, todos):
        pass

    def write(self, text):
        pass

    @asynccontextmanager
    async def shown(self) -> AsyncIterator[None]:
        if self._run.fence > 1:
            async with self._database.read() as work:
                if stored := await work.outbox.card(self._run.id):
                    self._card = parts.card(stored)
        task = asyncio.create_task(self._keep_current())
        try:
            yield
        finally:
            task.cancel()
            await asyncio.wait([task])

    async def end(self, work: Work, ending: Ending, reply_to: str) -> None:
        """Give the card its last state, in the transaction that ends the run."""
        await self._write(work, replace(self._card, status=ending), reply_to, create=self._is_shown_at_once())

    async def _keep_current(self) -> None:
        await asyncio.sleep(self._limits.progress_after)
        while True:
            if self._limits.progress_after or self._is_shown_at_once():
                # The run meets these errors too, at its next write, and acts on them.
                with suppress(LeaseLost, StorageUnavailable):
                    async with self._database.write() as work:
                        await self._write(work, self._card, await work.runs.hold(self._run), create=True)
                    self._signals.delivery.ring()
                await asyncio.sleep(self._limits.progress_every)
            await self._changed.wait(REFRESH_SECONDS)

    def _is_shown_at_once(self) -> bool:
        return not self._limits.progress_after and bool(self._card.count)

    async def _write(self, work: Work, card: Card, reply_to: str, *, create: bool) -> None:
        payload = asdict(replace(card, seconds=max(0, round(self._database.clock() - self._run.created_at))))
        if not await work.outbox.revise_card(self._run.id, payload) and create:
            await work.outbox.add(self._run.conversation_id, [("card", payload)], reply_to, self._run.id)


async def mark_stopped(work: Work, run_id: int) -> None:
    if stored := await work.outbox.card(run_id):
        await work.outbox.revise_card(run_id, asdict(replace(parts.card(stored), status="stopped")))
