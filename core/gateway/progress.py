"""A run's one progress card. It is an outbox row that is revised, so only its latest state is ever sent."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import asdict, replace
from typing import Literal

from core.adapter import Limits
from core.cards import SHOWN_OUTPUT, Card, Check, Subtask, Todo
from core.gateway import parts
from core.gateway.previews import Previews
from core.gateway.signals import Bell, Signals
from core.policy import budgets
from core.wording import one_line
from storage.database import Database, Work
from storage.records import LeaseLost, Run, StorageUnavailable

Ended = Literal["done", "unmet", "asked", "waiting", "failed"]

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
        self._may_exist = run.fence > 1
        self._changed = Bell()

    @property
    def card(self) -> Card:
        return self._card

    def step(self, description: str) -> None:
        steps = (*self._card.steps, description)[-KEPT_STEPS:]
        self._card = replace(self._card, steps=steps, count=self._card.count + 1, output=())
        self._changed.ring()

    def output(self, lines: Sequence[str]) -> None:
        self._card = replace(self._card, output=tuple(one_line(line, 80) for line in lines[-SHOWN_OUTPUT:]))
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

    async def end(self, work: Work, status: Ended, reply_to: str) -> None:
        """Give the card its last state, in the transaction that ends the run."""
        create = self._is_shown_at_once() or bool(self._card.goal)
        if create or self._may_exist:
            card = replace(self._card, status=status, cost=await budgets.cost_of(work, self._run.id))
            await self._write(work, card, reply_to, create=create)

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
        payload, self._may_exist = asdict(replace(card, seconds=self._elapsed())), True
        if not await work.outbox.revise_card(self._run.id, payload) and create:
            await work.outbox.add(self._run.conversation_id, [("card", payload)], reply_to, self._run.id)


class Wordless(Progress):
    """For when the model's output is moderated. The card counts the steps, and shows none of its unchecked words."""

    def step(self, description: str) -> None:
        super().step(f"Step {self._card.count + 1}")

    def plan(self, todos: tuple[Todo, ...]) -> None:
        super().plan(tuple(Todo(f"Item {number}", todo.status) for number, todo in enumerate(todos, 1)))

    def subtask(self, subtask: Subtask) -> None:
        super().subtask(replace(subtask, title=f"Sub-task {subtask.key}", step=""))

    def goal(self, objective: str, checks: tuple[Check, ...]) -> None:
        numbered = (Check(f"Requirement {number}", check.state) for number, check in enumerate(checks, 1))
        super().goal("The goal", tuple(numbered))
