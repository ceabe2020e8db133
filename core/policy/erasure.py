"""Erasing one person's data or one web thread, from any process. docs/retention.md says what goes and what cannot."""

import asyncio
import re
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from core.cards import Card
from core.gateway.leases import HEARTBEAT_SECONDS
from core.knowledge import loading
from core.messages import Preview, Text
from core.policy.audience import of_person
from core.policy.sweeping import Sweeper
from sandbox.pool import LOOK_SECONDS
from storage.anonymising import Person, Records
from storage.database import Database, Work
from storage.erasure import SharedThread
from storage.records import Json
from storage.schedules import ScheduleRow
from storage.web_threads import WebThread

THREADS = 25
"""In one transaction."""
STOPPING_SECONDS = 2.5 * HEARTBEAT_SECONDS
"""A worker learns at its next heartbeat that its run is gone, and may write to its folder until then."""
# It has no sign that any platform takes for markup.
CUT_SHORT = "Whoever runs me has erased this thread and its files, so I could not finish. Please ask again."
_SCHEDULE = re.compile(r"\bSchedule ([0-9]+)[:,]")


@dataclass(frozen=True)
class Survey:
    """What there is to erase."""

    messages: int
    threads: Sequence[str]
    shared: Sequence[SharedThread]
    runs: int
    unfinished: int
    schedules: Sequence[ScheduleRow]
    records: Records
    is_named_elsewhere: bool
    facts: int
    documents: int

    @property
    def is_empty(self) -> bool:
        """A revoked role is no data to erase: it has to stay."""
        records = self.records
        counted = (records.pairing, records.role not in (None, "revoked"), records.approvals, records.spending)
        known = (self.facts, self.documents)
        named = (self.is_named_elsewhere, records.audit)
        return not any((self.messages, self.threads, self.schedules, *known, *named, *counted))


@dataclass(frozen=True)
class Outcome:
    files: int
    problems: Sequence[str]
    """What is left. The server's next pass finishes it, as does erasing again."""


async def survey(database: Database, person: Person) -> Survey:
    async with database.read(snapshot=True) as work:
        threads, shared, runs, unfinished = await work.erasure.threads(person), list[SharedThread](), 0, 0
        for first in range(0, len(threads), 500):
            shared += await work.erasure.shared(person, some := threads[first : first + 500])
            total, going = await work.erasure.count_runs(some)
            runs, unfinished = runs + total, unfinished + going
        return Survey(
            await work.erasure.count_messages(person),
            threads,
            sorted(shared, key=lambda each: each.address),
            runs,
            unfinished,
            await work.erasure.schedules(person),
            await work.identity.records(person),
            await work.identity.is_known(person),
            *await work.erasure.count_known(person),
        )


@dataclass
class Eraser:
    """Their identity goes last, so that after a kill, erasing them again finds all that is left."""

    database: Database
    home: Path
    person: Person
    operator: str
    _has_stopped: bool = False

    async def erase(self, found: Survey) -> Outcome:
        if not found.is_empty:
            await self._rows(found)
        if self._has_stopped:
            await asyncio.sleep(STOPPING_SECONDS)
        sweeper = Sweeper(self.database, self.home)
        await sweeper.folders()
        await sweeper.blobs()
        await sweeper.scrub()
        return Outcome(sweeper.counts["files"], sweeper.problems)

    async def _rows(self, found: Survey) -> None:
        person = self.person
        async with self.database.write() as work:
            await work.erasure.drop_openings(person)
            await work.leftovers.owe("scrub")
            for document in await work.documents.ready([of_person(person.principal)]):
                await work.documents.drop(document.id)
        await loading.clear(self.database)
        for first in range(THREADS, len(found.threads), THREADS):
            async with self.database.write() as work:
                await work.erasure.lock(some := found.threads[first : first + THREADS])
                await self._threads(work, some)
        async with self.database.write() as work:
            schedules = await work.erasure.schedules(person, lock=True)
            await work.erasure.lock(await work.erasure.threads(person), person)
            # Again, since a run may have read a message of theirs before the locks were taken.
            await self._threads(work, await work.erasure.threads(person))
            await _release(work, await work.erasure.drop_notices(person, lambda payload: _shows(payload, schedules)))
            await _release(work, await work.erasure.drop_messages(person))
            await _release(work, await work.erasure.drop_schedules(schedules))
            await work.erasure.drop_known(person)
            await work.identity.remove(person)
            await work.identity.remove_from_notes(person)
            counts = {"messages": found.messages, "threads": len(found.threads), "schedules": len(schedules)}
            await work.audit.add(self.operator, "erased", "person", "", None, runs=found.runs, **counts)

    async def _threads(self, work: Work, thread_ids: Sequence[str]) -> None:
        cut_short = await work.erasure.hand_back(self.person, thread_ids)
        unfinished = await work.erasure.unfinished(thread_ids)
        for run in unfinished:
            await work.outbox.discard_preview(run.id)
            await work.outbox.revise_card(run.id, asdict(Card("stopped", max(0, round(work.now - run.created_at)))))
        self._has_stopped |= bool(unfinished)
        await work.identity.drop_details(self.person, thread_ids)
        # A worker that finds its run's row gone has lost its lease, as after a stop.
        stopped, no_preview = [run.id for run in unfinished], asdict(Preview("", ""))
        await _release(work, await work.erasure.drop_threads(self.person, thread_ids, stopped, no_preview))
        for conversation_id in cut_short:
            await work.outbox.add(conversation_id, [("text", asdict(Text(CUT_SHORT, CUT_SHORT)))], "")
        for thread_id in thread_ids:
            await work.leftovers.owe("folder", thread_id)
        await work.leftovers.owe("blobs")
        await work.leftovers.owe("scrub")


async def erase_thread(sweeper: Sweeper, thread: WebThread, by: str, wake: Callable[[], None]) -> None:
    """`wake` is called once the rows are gone. The sandbox stops when it finds its folder missing."""
    ids, owner = [thread.id], Person(*thread.owner.split(":", 1))
    async with sweeper.database.write() as work:
        await work.erasure.lock(ids)
        runs, unfinished = await work.erasure.count_runs(ids)
        await _release(work, digests := await work.erasure.drop_threads(owner, ids, (), {}))
        await work.web_threads.vacate(thread.conversation_id)
        await work.leftovers.owe("folder", thread.id)
        await work.audit.add(by, "erased", "thread", f"web:{thread.id}", None, runs=runs)
    wake()
    if unfinished:
        await asyncio.sleep(STOPPING_SECONDS)
    await sweeper.folder(thread.id)
    if digests:
        await sweeper.blobs()


async def reclaim(sweeper: Sweeper, thread_id: str) -> None:
    """Finish with an erased thread whose id is wanted again, so that the new one neither gets nor loses files by it."""
    async with sweeper.database.read() as work:
        chores = [chore for chore in await work.leftovers.chores("folder") if chore.name == thread_id]
    for chore in chores:
        patience = STOPPING_SECONDS + 2 * LOOK_SECONDS
        await asyncio.sleep(min(patience, chore.moment + patience - sweeper.database.clock()))
        if await sweeper.folder(thread_id):
            async with sweeper.database.write() as work:
                await work.leftovers.strike_off(chore)


async def _release(work: Work, digests: set[str]) -> None:
    for digest in sorted(digests):
        await work.leftovers.owe("blob", digest)


def _shows(payload: Json, schedules: Sequence[ScheduleRow]) -> bool:
    """Whether it is a card, a list, a history or a warning about one of these."""
    return not set(_SCHEDULE.findall(payload.get("plain", ""))).isdisjoint(str(row.id) for row in schedules)
