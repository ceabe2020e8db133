"""Turning due times into inbox rows. Each gets its firing in the transaction that moves the schedule past it."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice, takewhile

import structlog

from core.gateway.said import Said
from core.gateway.signals import IDLE_SECONDS, Signals
from core.schedules.terms import Damaged, Terms
from storage.database import Database, Work
from storage.records import UNPOSTED, Address, StorageUnavailable
from storage.schedules import ScheduleRow

log = structlog.get_logger()

POLL_SECONDS = IDLE_SECONDS
"""The heartbeat tells of a time that is near, whichever process has set it. That is then waited for exactly."""
SCHEDULES_AT_ONCE = 25
DUES_AT_ONCE = 1000
TOO_LATE = "It could not start in time."


@dataclass(frozen=True)
class Clockwork:
    database: Database
    signals: Signals
    platforms: Collection[str]

    async def keep(self) -> None:
        while True:
            wait = POLL_SECONDS
            # The heartbeat reports an unavailable database.
            with suppress(StorageUnavailable):
                wait = await self.fire_due()
            await self.signals.schedules.wait(wait)

    async def fire_due(self) -> float:
        """Returns the seconds until it should be called again."""
        async with self.database.read() as work:
            soon = await work.schedules.soonest(self.platforms, work.now + POLL_SECONDS)
        now = self.database.clock()
        if not (due := [schedule_id for schedule_id, moment in soon if moment <= now]):
            return soon[0][1] - now if soon else POLL_SECONDS
        # In few transactions, and with the runs started last, or the first runs would hold up the rest of a crowd.
        for first in range(0, len(due), SCHEDULES_AT_ONCE):
            async with self.database.write(urgent=True) as work:
                for schedule_id in sorted(due[first : first + SCHEDULES_AT_ONCE]):
                    await _fire(work, schedule_id)
        self.signals.work.ring()
        self.signals.firings.ring()
        return 0


async def _fire(work: Work, schedule_id: int) -> None:
    row = await work.schedules.get(schedule_id, lock=True)
    if not row or row.next_at is None or row.next_at > work.now or await work.firings.current(row.id):
        return
    try:
        terms = Terms.of(row)
    except Damaged as damage:
        log.error("A schedule is damaged", schedule=row.id, cause=repr(damage.__cause__))
        if not await work.firings.open(row.id, row.next_at, None, outcome="blocked", detail=str(damage)):
            await work.schedules.halt(row.id, "paused", str(damage))
        return
    dues = passed(row, terms, work.now)
    following = terms.timing.after(dues[-1])
    runs = (following is None or following > work.now) and terms.may_start(work.now - dues[-1])
    if missed := dues[:-1] if runs else dues:
        was_held = any(
            (last.closed_at or 0) > missed[0] and last.run_id for last in await work.firings.history(row.id, 1)
        )
        reason = "The run before had not ended." if was_held else "Hartline was down."
        # The miss of its only time is left open, so that the owner is told as it is closed.
        is_last = following is None and not runs
        if not (is_last and await work.firings.open(row.id, missed[0], None, outcome="missed", detail=reason)):
            await work.firings.miss(row.id, missed, reason)
    if runs:
        await start(work, row, terms, dues[-1])
    await work.schedules.set_next(row.id, following)


def passed(row: ScheduleRow, terms: Terms, now: float) -> list[float]:
    """The oldest of the due times that have come and have no outcome yet."""
    return list(islice(takewhile(lambda due: due <= now, terms.timing.starting(row.next_at)), DUES_AT_ONCE))


async def start(work: Work, row: ScheduleRow, terms: Terms, due: float, asked_by: str = "") -> bool:
    """Queue a run in a conversation of its own. False means that there is one for that time, or one is going."""
    key = f"{row.id}@{due:.6f}"
    address = Address(row.address.platform, UNPOSTED, row.address.channel, key)
    conversation = await work.conversations.add(address)
    if not await work.firings.open(row.id, due, conversation.id, asked_by=asked_by):
        return False
    await work.audit.add(row.owner, "asked", f"schedule {row.id}", address.place, by=asked_by or None)
    payload = Said(terms.owner_name, terms.goal).payload
    return await work.inbox.add(
        address, key, conversation.id, state="pending", principal=row.owner, message_id="", payload=payload, sent_at=due
    )
