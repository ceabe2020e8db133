"""Signs of life, from a message's acceptance until its conversation has nothing left to do."""

import asyncio
from collections.abc import Awaitable, Callable, Container, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

import structlog

from core.adapter import Adapter, PlatformError, RetryAfter, Signalling
from core.gateway import pacing
from core.gateway.pacing import Pacer
from core.gateway.signals import Signals, backoff
from core.messages import Conversation
from storage.database import Database
from storage.records import Address, Scope, StorageUnavailable

log = structlog.get_logger()

POLL_SECONDS = 1.0
RECHECK_SECONDS = 0.25
ATTEMPTS = 6
MOST_SIGNS = 250
"""Each is a task that renews it. Past this many, a message gets its sign when its run starts."""


@dataclass
class _Attended:
    conversation: Conversation
    messages: set[str] = field(default_factory=set)
    over: asyncio.Event = field(default_factory=asyncio.Event)


class Signs:
    def __init__(
        self, database: Database, pacers: Mapping[str, Pacer], signals: Signals, elsewhere: Container[str]
    ) -> None:
        self._elsewhere = elsewhere
        self._database = database
        self._pacers = pacers
        self._signals = signals
        self._adapters: dict[str, Adapter] = {}
        self._attended: dict[int, _Attended] = {}
        self._heard: set[int] = set()
        self._tasks: set[asyncio.Task[None]] = set()

    def heard(self, conversation_id: int, address: Address, message_id: str, *, part_of_many: bool = False) -> None:
        if len(self._tasks) < MOST_SIGNS:
            self.begun(conversation_id, address, message_id, part_of_many=part_of_many)

    def begun(self, conversation_id: int, address: Address, message_id: str, *, part_of_many: bool = False) -> None:
        adapter = self._adapters.get(address.platform)
        if not isinstance(adapter, Signalling) or address.platform in self._elsewhere:
            return
        self._heard.add(conversation_id)
        attended = self._attended.setdefault(conversation_id, _Attended(Conversation(*address)))
        if message_id not in attended.messages and not (part_of_many and attended.messages):
            job = self._show(adapter, attended, message_id, renewed=not attended.messages)
            attended.messages.add(message_id)
            self._tasks.add(task := asyncio.create_task(job, name="sign"))
            task.add_done_callback(self._tasks.discard)

    async def keep(self, adapters: Sequence[Adapter]) -> None:
        """Runs until it is cancelled."""
        self._adapters = {adapter.platform: adapter for adapter in adapters if isinstance(adapter, Signalling)}
        ours: set[str] = set()
        try:
            while True:
                before, ours = ours, {platform for platform in self._adapters if platform not in self._elsewhere}
                if ours - before:
                    await self._take_over(ours - before)
                await self._signals.signs.wait(POLL_SECONDS)
                with suppress(StorageUnavailable):
                    await self._end_the_idle()
        finally:
            self._adapters = {}
            for task in self._tasks:
                task.cancel()
            await asyncio.gather(*self._tasks, return_exceptions=True)

    async def _take_over(self, platforms: set[str]) -> None:
        """Go on with the signs that another process may have left."""
        with suppress(StorageUnavailable):
            async with self._database.read() as work:
                for row in (await work.inbox.unanswered(Scope(tuple(platforms))))[:MOST_SIGNS]:
                    conversation = await work.conversations.get(row.conversation_id)
                    self.heard(conversation.id, conversation.address, row.message_id)

    async def _end_the_idle(self) -> None:
        if not (attended := set(self._attended)):
            return
        self._heard.clear()
        async with self._database.read() as work:
            busy = await work.conversations.busy(attended)
        for conversation_id in attended - busy - self._heard:
            self._attended.pop(conversation_id).over.set()

    async def _show(self, adapter: Signalling, attended: _Attended, message_id: str, *, renewed: bool) -> None:
        conversation, over = attended.conversation, attended.over
        call = partial(self._paced, conversation, share=pacing.PROGRESS_SHARE, over=over)
        shown = False

        async def signal() -> float | None:
            nonlocal shown
            first, shown = not shown, True
            try:
                return await adapter.signal(conversation, message_id, first=first)
            except RetryAfter:
                shown = not first
                raise

        try:
            while (lasts := await call(signal)) and renewed and not await _is_set_within(over, lasts):
                pass
            await over.wait()
            if shown:
                await self._paced(
                    conversation, partial(adapter.unsignal, conversation, message_id), 1.0, asyncio.Event()
                )
        except Exception:
            log.exception("A sign of life failed", platform=conversation.platform)

    async def _paced(
        self, conversation: Conversation, call: Callable[[], Awaitable[float | None]], share: float, over: asyncio.Event
    ) -> float | None:
        """Make the call when the rates allow, unless it is over by then."""
        pacer = self._pacers[conversation.platform]
        rates = self._adapters[conversation.platform].rates(conversation, "signal")
        for failures in range(ATTEMPTS):
            while not callable(returned := await pacer.take(conversation.channel, rates, share)):
                # The wait shrinks as calls in flight return.
                if await _is_set_within(over, min(returned, RECHECK_SECONDS)):
                    return None
            try:
                return await call()
            except RetryAfter as error:
                wait = error.seconds or backoff(failures, longest=15)
            except PlatformError as error:
                log.debug("A sign of life was refused", platform=conversation.platform, reason=str(error))
                break
            finally:
                returned()
            if await _is_set_within(over, wait):
                break
        return None


async def _is_set_within(event: asyncio.Event, seconds: float) -> bool:
    with suppress(TimeoutError):
        await asyncio.wait_for(event.wait(), seconds)
    return event.is_set()
