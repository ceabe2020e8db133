"""The one door out: a platform's outbox rows, in order within each conversation and in parallel across them."""

import asyncio
import math
import time
from collections.abc import Callable, Container, Mapping, Sequence
from contextlib import suppress

import structlog

from core.adapter import Action, Adapter, Rate
from core.gateway import pacing
from core.gateway.attempt import Attempt
from core.gateway.leases import Leases
from core.gateway.pacing import Pacer
from core.gateway.rota import Rota
from core.gateway.signals import Signals
from core.gateway.thread_files import Fetcher
from core.messages import Conversation
from core.settings import LinkSettings
from core.telemetry import counts
from storage.blobs import Blobs
from storage.database import LEASE_SECONDS, Database
from storage.records import TO_CHANNEL, Head, OutboxRow, Scope, StorageUnavailable

log = structlog.get_logger()

LAST_CALL_SECONDS = 1.5
SENDS_AT_ONCE = 50
"""For each platform, so that one that hangs does not hold up the others."""


class Delivery:
    def __init__(
        self,
        database: Database,
        blobs: Blobs,
        fetcher: Fetcher,
        adapters: Sequence[Adapter],
        pacers: Mapping[str, Pacer],
        leases: Leases,
        signals: Signals,
        links: Callable[[], LinkSettings],
        account: str | None,
        elsewhere: Container[str],
    ) -> None:
        self._database = database
        self._blobs = blobs
        self._fetcher = fetcher
        self._adapters = {adapter.platform: adapter for adapter in adapters}
        self._pacers = pacers
        self._account = account
        self._elsewhere = elsewhere
        self._links = links
        self._leases = leases
        self._signals = signals
        self._sending: dict[asyncio.Task[None], Head] = {}
        self._starting: asyncio.Task[None] | None = None
        self._rota = Rota()
        for adapter in adapters:
            counts.expect_platform(adapter.platform)

    async def deliver(self, poll: float) -> None:
        while True:
            wait = poll
            # The heartbeat reports an unavailable database.
            with suppress(StorageUnavailable):
                wait = min(await self._dispatch(), poll)
            await self._signals.delivery.wait(wait)

    async def drain(self, grace: float) -> None:
        """Send what can be sent in time. A call that is cut short has an unknown outcome, so none starts late."""
        deadline = time.monotonic() + grace
        with suppress(StorageUnavailable):
            if self._starting and not self._starting.done():
                await self._starting
            while (left := deadline - LAST_CALL_SECONDS - time.monotonic()) > 0:
                wait = await self._dispatch()
                if wait > left and not self._sending:
                    break
                await self._signals.delivery.wait(min(wait, left))
        if self._sending:
            await asyncio.wait(self._sending, timeout=deadline - time.monotonic())
        for task in self._sending:
            task.cancel()
        await asyncio.gather(*self._sending, return_exceptions=True)

    async def _dispatch(self) -> float:
        """Start every call that is due, and return the seconds until the next one is."""
        in_flight = list(self._sending.values())
        room = dict.fromkeys(self._adapters, SENDS_AT_ONCE)
        for head in self._sending.values():
            room[head.address.platform] -= 1
        # The replica that listens has the tokens of private replies, and knows what its streams show.
        ours = tuple(platform for platform in self._adapters if platform not in self._elsewhere)
        async with self._database.read() as work:
            heads = await work.outbox.heads(Scope(ours, self._account))
        in_flight += [head for head in heads if head.sending]
        busy = {head.conversation_id for head in in_flight if self._holds_the_line(head)}
        started = {head.id for head in in_flight}
        due, waits = [], [math.inf]
        places = self._rota.places(_whose(head) for head in heads if head.in_line)
        rated = ((head, self._rates(head)) for head in heads)
        for head, rates in sorted(rated, key=lambda pair: _rank(pair[0], pair[1], places)):
            platform = head.address.platform
            if head.id in started or head.conversation_id in busy or not room[platform]:
                continue
            evenly = head.interim and head.sent_at is not None
            pacer, channel = self._pacers[platform], head.address.channel
            wait = max(
                pacer.wait(channel, rates, _share(head), evenly=evenly), head.not_before - self._database.clock()
            )
            if not callable(taken := wait if wait > 0 else await pacer.take(channel, rates, _share(head))):
                waits.append(taken)
                if head.in_line:
                    busy.add(head.conversation_id)
                continue
            busy.add(head.conversation_id)
            room[platform] -= 1
            due.append((head, taken))
            if head.in_line:
                self._rota.served(_whose(head))
        if due:
            # A stop must not come between a claim and its call, or the row would be sent again and marked.
            self._starting = asyncio.create_task(self._start(due))
            await asyncio.shield(self._starting)
        for pacer in self._pacers.values():
            pacer.forget_the_past()
        return min(waits)

    def _holds_the_line(self, head: Head) -> bool:
        """A card's edit that hangs must not keep the answer back. In a terminal, edits are lines, and keep order."""
        return not (head.kind == "card" and head.posted and self._rates(head))

    def _rates(self, head: Head) -> Sequence[Rate]:
        adapter, conversation = self._adapters[head.address.platform], Conversation(*head.address)
        return [rate for action in _actions(head) for rate in adapter.rates(conversation, action)]

    async def _start(self, due: Sequence[tuple[Head, Callable[[], None]]]) -> None:
        async with self._database.write() as work:
            ends_at = time.monotonic() + LEASE_SECONDS
            rows = [await work.outbox.claim(head.id, self._leases.owner, LEASE_SECONDS) for head, _ in due]
        # After a pause, another process may have sent these already, and later states too.
        if time.monotonic() > ends_at:
            return
        for (head, returned), row in zip(due, rows, strict=True):
            if row:
                task = asyncio.create_task(self._attend(head, row, returned), name=f"send-{row.id}")
                self._sending[task] = head
                self._leases.sends.add(row.id)
                task.add_done_callback(self._forget)

    async def _attend(self, head: Head, row: OutboxRow, returned: Callable[[], None]) -> None:
        if row.run_id:
            structlog.contextvars.bind_contextvars(run=row.run_id)
        platform, conversation = head.address.platform, Conversation(*head.address)
        adapter, pacer = self._adapters[platform], self._pacers[platform]
        attempt = Attempt(self._database, self._blobs, adapter, pacer, conversation, row, self._links())
        try:
            await (self._fetcher.carry_out(attempt.adapter, row) if row.kind == "fetch" else attempt.make(returned))
        except Exception as error:
            unexpected = not isinstance(error, StorageUnavailable)
            log.error("A delivery was not recorded, and will be settled when its lease runs out", exc_info=unexpected)

    def _forget(self, task: asyncio.Task[None]) -> None:
        self._leases.sends.discard((head := self._sending.pop(task)).id)
        if head.address.account == TO_CHANNEL:
            self._signals.work.ring()
        self._signals.delivery.ring_here()


def _actions(head: Head) -> list[Action]:
    """The calls that an attempt at it will make."""
    closing: list[Action] = ["close"] if head.streaming else []
    match head.kind:
        case "fetch":
            return []
        case "file":
            return ["upload"]
        case "preview":
            return ["append" if head.streaming else "edit" if head.posted else "open"]
        case "discarded":
            return [*closing, "delete"] if head.posted else []
        case "card" if not (head.posted or head.interim):
            return []
        case _:
            return [*closing, "edit" if head.posted else "post"]


def _share(head: Head) -> float:
    is_progress = head.interim or head.kind == "queued"
    return 1.0 if head.in_line else pacing.PROGRESS_SHARE if is_progress else pacing.CLOSING_SHARE


def _whose(head: Head) -> str:
    """The replies to a channel's commands take their turns as one person."""
    return head.principal or head.address.place


def _rank(head: Head, rates: Sequence[Rate], places: Mapping[str, int]) -> tuple[float, float]:
    """Where there are rates to compete for: answers in turn, then last states, then the progress that waited most."""
    return (-_share(head), places[_whose(head)] if head.in_line else head.sent_at or 0) if rates else (-1.0, 0)
