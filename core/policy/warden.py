"""What the policy does unasked: stopping the work of those who have lost access, ending requests that nobody has
decided, taking up work whose budget was raised, and noting changes of the settings.
"""

import asyncio
import json
from collections.abc import Awaitable, Callable, Collection
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import structlog

from core.current import Current
from core.gateway.signals import IDLE_SECONDS, Signals
from core.gateway.stopping import stop_run
from core.policy import deciding, telling
from core.policy.access import Access, is_admitted
from core.policy.authority import LOST_ACCESS
from core.policy.matters import Raise, matter_of
from storage.approvals import Approval
from storage.database import Database, Work
from storage.records import UNPOSTED, InboxRow, StorageUnavailable

log = structlog.get_logger()

SETTINGS_SECONDS = 1.0
POLL_SECONDS = IDLE_SECONDS
"""The heartbeat wakes it each second while there is any work."""
UNUSED_SECONDS = 7 * 24 * 3600
NOT_STARTED = "I have not started on this, because whoever wrote it no longer has access."


@dataclass(frozen=True)
class Warden:
    database: Database
    current: Current
    signals: Signals
    platforms: Collection[str]

    async def keep_watch(self) -> None:
        enforced = None
        while True:
            try:
                enforced = await self._round(enforced)
            except StorageUnavailable:
                pass  # The heartbeat reports it.
            except Exception:
                log.exception("Access and approvals could not be checked, and will be again")
            await self.signals.warden.wait(POLL_SECONDS)

    async def _round(self, enforced: Access | None) -> Access:
        async with self.database.read() as work:
            access, unsettled = await self.current.access_in(work), await work.approvals.unsettled()
            rows = await work.inbox.at_work(self.platforms) if access != enforced else []
            pending = await work.approvals.pending() if access != enforced else []
        acts: list[Callable[[Work], Awaitable[object]]] = [
            partial(_shut_out, row=row) for row in rows if row.people and not is_admitted(access.least(row.people))
        ]
        acts += [
            partial(deciding.close, approval=each, state="cancelled", words=deciding.NO_ACCESS)
            for each in pending
            if each.address.platform in self.platforms and not is_admitted(access.least(each.people))
        ]
        acts += [partial(_settle, approval=each) for each in unsettled if _is_due(each, self.database.clock())]
        for act in acts:
            async with self.database.write(urgent=True) as work:
                await act(work)
        if acts:
            self.signals.everyone()
            self.signals.firings.ring()
        return access

    async def keep_record(self) -> None:
        """An edit that was made while no server ran is noted at the next start."""
        recorded = None
        while True:
            if self.current.summary() is not recorded:
                # Another replica may have noted a change of the skills, which this one must not note as undone.
                await self.current.skills()
                with suppress(StorageUnavailable):
                    async with self.database.turn("record"), self.database.write() as work:
                        await _record(work, summary := self.current.summary())
                    recorded = summary
                    self.signals.warden.ring()
            await asyncio.sleep(SETTINGS_SECONDS)


async def _shut_out(work: Work, row: InboxRow) -> None:
    await work.conversations.lock(row.conversation_id)
    address, run = (await work.conversations.get(row.conversation_id)).address, None
    if row.state == "pending":
        has_ended = await work.inbox.refuse(row)
    else:
        run = await work.runs.latest(row.conversation_id)
        has_ended = run is not None and run.id == row.run_id and await stop_run(work, run)
    if has_ended:
        await work.audit.add(row.principal, "refused", "a request", address.place, row.run_id, reason="access revoked")
        if address.account != UNPOSTED:
            words = telling.plainly(f"⚠️ {LOST_ACCESS if run else NOT_STARTED}")
            await work.outbox.add(row.conversation_id, words, row.message_id)


def _is_due(approval: Approval, now: float) -> bool:
    """An approved call belongs to its run, unless a stop has kept it from ever being made."""
    is_ours = approval.state == "pending" or isinstance(matter_of(approval).wanted, Raise)
    return is_ours or approval.expires_at + UNUSED_SECONDS < now


async def _settle(work: Work, approval: Approval) -> None:
    if approval.state == "pending":
        await deciding.close(work, approval, "expired", deciding.EXPIRED)
    elif isinstance(matter_of(approval).wanted, Raise):
        await deciding.go_on(work, approval)
    else:
        await work.approvals.move(approval.id, "approved", "expired")


async def _record(work: Work, summary: dict[str, str]) -> None:
    before = json.loads(await work.notes.get("", "settings") or "{}")
    for name in sorted(before.keys() | summary.keys()):
        if before.get(name) != summary.get(name):
            await work.audit.add("", "changed", f"setting {name}", old=before.get(name), new=summary.get(name))
    await work.notes.set("", "settings", json.dumps(summary))
