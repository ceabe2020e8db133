"""Closing each firing once its posts have gone, and pausing a schedule that cannot do its work."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass

import structlog
from pydantic import ValidationError

from core.adapter import Adapter, Channels, GiveUp, RetryAfter
from core.current import Current
from core.gateway import parts
from core.gateway.signals import Signals
from core.markdown import literal
from core.messages import Conversation
from core.policy import deciding
from core.schedules import showing
from core.schedules.terms import Carried
from storage.database import Database, Work
from storage.records import FiringOutcome, StorageUnavailable
from storage.schedules import Firing, ScheduleRow

log = structlog.get_logger()

POLL_SECONDS = 1.0
IDLE_SECONDS = 10.0
MOST_FAILURES = 3
SOON_SECONDS = 3600
"""With the next run this near, a first failure is not worth a message: the run will work, or the pause will tell."""
_FAILED = ("failed", "blocked")


@dataclass(frozen=True)
class Closer:
    database: Database
    signals: Signals
    adapters: Mapping[str, Adapter]
    current: Current

    async def keep(self) -> None:
        while True:
            is_waiting = True
            with suppress(StorageUnavailable):
                is_waiting = await self.close_finished()
            await self.signals.firings.wait(POLL_SECONDS if is_waiting else IDLE_SECONDS)

    async def close_finished(self) -> bool:
        """Returns whether any was open."""
        async with self.database.read() as work:
            if not await work.firings.any_open():
                return False
            finished = await work.firings.finished(self.adapters)
        for firing in finished:
            try:
                await self._close(firing)
            except RetryAfter as error:
                log.debug("A schedule's owner cannot be reached yet", schedule=firing.schedule_id, reason=str(error))
            except StorageUnavailable:
                raise
            except Exception:
                log.exception("A firing could not be closed, and will be tried again", schedule=firing.schedule_id)
        return True

    async def _close(self, firing: Firing) -> None:
        async with self.database.read() as work:
            row = await work.schedules.get(firing.schedule_id)
            outcome, detail = await _outcome(work, firing)
            access = await self.current.access_in(work)
        assert row
        never_ran = outcome == "missed" and row.state == "ended"
        direct = await self._direct(row, access.reachable_admins) if outcome in _FAILED or never_ran else None
        async with self.database.write() as work:
            row = await work.schedules.get(row.id, lock=True)
            if not (row and await work.firings.close(firing.id, outcome, detail)) or row.state == "deleted":
                return
            if outcome not in ("done", "unmet", "silent"):
                await deciding.withdraw_all(work, firing.run_id)
            if outcome == "blocked" and firing.outcome in ("done", "unmet"):
                await _take_back(work, row)
            if outcome in _FAILED:
                log.warning("A scheduled run failed", schedule=row.id, run=firing.run_id, reason=detail)
                if words := await _count_failure(work, row, firing, outcome, detail):
                    await self._tell(work, row, direct, words)
            elif never_ran:
                words = f"Schedule {row.id}, “{showing.name_of(row)}”, missed its one time. {detail}"
                await self._tell(work, row, direct, f"{words}\nTo do it now, write: !schedule run {row.id}")
            elif row.failures and outcome not in ("missed", "stopped", "asked"):
                await work.schedules.count_failures(row.id, 0)
        self.signals.schedules.ring()
        self.signals.delivery.ring()

    async def _direct(self, row: ScheduleRow, admins: list[str]) -> Conversation | None:
        """To the owner, or for a schedule of the operator's, to an admin."""
        platform = row.address.platform
        people = [each.partition(":") for each in (row.owner, *admins)]
        person = next((person for where, _, person in people if where == platform), None)
        if person and isinstance(adapter := self.adapters[platform], Channels):
            with suppress(GiveUp):
                return await adapter.direct(person)
        return None

    async def _tell(self, work: Work, row: ScheduleRow, direct: Conversation | None, words: str) -> None:
        """Privately, or failing that where the schedule was made, or else where it posts."""
        log.error(words)
        there = row.origin_id or ((await work.conversations.add(row.address)).id if row.address.account else None)
        first = (await work.conversations.add(parts.address(direct))).id if direct else there
        if first:
            notice = parts.notice(self.adapters[row.address.platform], literal(f"⚠️ {words}"))
            await work.outbox.add(first, notice, "", fallback_id=there if there != first else None)


async def _outcome(work: Work, firing: Firing) -> tuple[FiringOutcome, str]:
    match await work.outbox.failure(firing.run_id) if firing.run_id else None:
        case ("headline", reason):
            return "blocked", f"Its result could not be posted. {reason}"
        case (_, reason):
            return "failed", f"Part of its result could not be posted. {reason}"
        case _:
            return firing.outcome or "stopped", firing.detail


async def _take_back(work: Work, row: ScheduleRow) -> None:
    """Nobody has seen the last result, so the next run must not count it as told."""
    with suppress(ValidationError):
        if before := Carried.model_validate_json(row.carried).before:
            await work.schedules.carry(row.id, before.model_dump_json())


async def _count_failure(work: Work, row: ScheduleRow, firing: Firing, outcome: FiringOutcome, detail: str) -> str:
    """Returns what the owner should be told, if anything."""
    which, failures = f"Schedule {row.id}, “{showing.name_of(row)}”,", row.failures + 1
    if row.state == "active" and (outcome == "blocked" or failures >= MOST_FAILURES):
        reason = f"It failed {failures} times in a row. " * (outcome == "failed") + detail
        await work.schedules.halt(row.id, "paused", reason)
        return f"{which} is paused. {reason}\nTo start it again, write: !schedule resume {row.id}"
    await work.schedules.count_failures(row.id, failures)
    if row.next_at is None or firing.asked_by:
        return f"{which} failed. {detail}\nTo try again, write: !schedule run {row.id}"
    if failures == 1 and row.next_at - work.now > SOON_SECONDS:
        again = showing.timing_of(row).shown(row.next_at)
        return f"{which} failed. {detail}\nIts next run is on {again}. To try now, write: !schedule run {row.id}"
    return ""
