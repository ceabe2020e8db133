"""A run's one progress card. It is an outbox row that is revised, so only its latest state is ever sent."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import asdict, replace
from typing import Literal

from core.adapter import Limits
from core.gateway import parts
from core.gateway.previews import Previews
from core.gateway.signals import Bell, Signals
from core.messages import Card, Check, Subtask, Todo
from storage.database import Database, Work
from storage.records import LeaseLost, Run, StorageUnavailable

KEPT_STEPS = 20
REFRESH_SECONDS = 15.0
"""How often the elapsed time is brought up to date while nothing else changes."""
STREAM_ALONE_SECONDS = 15.0
"""For how long an answer that is being streamed, with no step before it, is progress enough."""


class Progress:
    def __init__(
        self, database: Database, run: Run, limits: Limits, signals: Signals, previews: Previews | None
    ) -> None:
        self._database = database
        self._run = run
        self._limits = limits
        self._signals = signals
        self._previews = previews
        self._card = Card("working", 0)
        self._changed = Bell()

    def step(self, description: str) -> None:
        steps = (*self._card.steps, description)[-KEPT_STEPS:]
        self._card = replace(self._card, steps=steps, count=self._card.count + 1)
        self._changed.ring()

    def plan(self, todos: tuple[Todo, ...]) -> None:
        self._card = replace(self._card, plan=todos)
        self._changed.ring()

    def subtask(self, subtask: Subtask) -> None:
        by_key = {each.key: each for each in (*self._card.subtasks, subtask)}
        self._card = replace(self._card, subtasks=tuple(by_key.values()))
        self._changed.ring()

    def goal(self, objective: str, checks: tuple[Check, ...]) -> None:
        self._card = replace(self._card, goal=objective, checks=checks)
        self._changed.ring()

    def write(self, text: str) -> None:
        if self._previews:
            self._previews.write(text)

    @asynccontextmanager
    async def shown(self) -> AsyncIterator[None]:
        if self._run.fence > 1:
            async with self._database.read() as work:
                if stored := await work.outbox.card(self._run.id):
                    self._card = parts.card(stored)
        jobs = [self._keep_current(), *([self._previews.keep_current()] if self._previews else [])]
        tasks = [asyncio.create_task(job) for job in jobs]
        try:
            yield
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)

    async def end(self, work: Work, status: Literal["done", "unmet", "asked", "failed"], reply_to: str) -> None:
        """Give the card its last state, in the transaction that ends the run."""
        create = self._is_shown_at_once() or bool(self._card.goal)
        await self._write(work, replace(self._card, status=status), reply_to, create=create)

    async def _keep_current(self) -> None:
        await asyncio.sleep(self._limits.progress_after)
        while self._is_streaming_alone():
            await self._changed.wait(1.0)
        while True:
            if self._limits.progress_after or self._is_shown_at_once():
                # The run meets these errors too, at its next write, and acts on them.
                with suppress(LeaseLost, StorageUnavailable):
                    async with self._database.write() as work:
                        await self._write(work, self._card, await work.runs.hold(self._run), create=True)
                    self._signals.delivery.ring()
                await asyncio.sleep(self._limits.progress_every)
            await self._changed.wait(REFRESH_SECONDS)

    def _is_streaming_alone(self) -> bool:
        writing = self._previews is not None and self._previews.is_writing
        return writing and not (self._card.count or self._card.plan) and self._elapsed() < STREAM_ALONE_SECONDS

    def _is_shown_at_once(self) -> bool:
        return not self._limits.progress_after and bool(self._card.count or self._card.plan)

    def _elapsed(self) -> int:
        return max(0, round(self._database.clock() - self._run.created_at))

    async def _write(self, work: Work, card: Card, reply_to: str, *, create: bool) -> None:
        payload = asdict(replace(card, seconds=self._elapsed()))
        if not await work.outbox.revise_card(self._run.id, payload) and create:
            await work.outbox.add(self._run.conversation_id, [("card", payload)], reply_to, self._run.id)
