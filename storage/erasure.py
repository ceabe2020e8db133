"""Finding and deleting what holds one person's words: threads, messages, posts and schedules."""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import (
    Column,
    ColumnElement,
    Select,
    Text,
    and_,
    case,
    cast,
    delete,
    exists,
    func,
    or_,
    select,
    union,
    update,
)

from storage.anonymising import ERASED, Person
from storage.approvals import thread_place
from storage.conversations import Conversations
from storage.knowledge.schema import documents
from storage.leftovers import digests_in
from storage.policy_schema import allowances, approvals, tallies
from storage.queries import ADDRESS, Queries, record
from storage.records import UNPOSTED, Address, Json, RunState
from storage.retention import ROWS, UNDELIVERED, WITHDRAWN, WORDED
from storage.schedules import ScheduleRow
from storage.schema import (
    conversations,
    deliverables,
    facts,
    firings,
    inbox,
    links,
    notes,
    outbox,
    runs,
    schedules,
    threads,
    transcript,
)
from storage.web_schema import web_threads

LONGEST_QUEUE = 86_400
"""A thread is made when its first message gets its turn, which is taken to be within this many seconds."""
_ACTIVE = runs.c.state.in_(["queued", "running"])
_LEAD = runs.c.parent_id.is_(None)


@dataclass(frozen=True)
class SharedThread:
    address: Address
    others: tuple[str, ...]


class Erasure(Queries):
    async def is_channel(self, person: Person) -> bool:
        """A private chat may have its person's id, but nobody else writes there."""
        written = and_(inbox.c.conversation_id.in_(_private(person)), inbox.c.account != UNPOSTED)
        s = schedules.c
        colleagues = and_(s.owner != person.principal, s.owner.startswith(f"{person.platform}:"))
        posting = exists().where(s.platform == person.platform, s.channel == person.id, colleagues)
        return bool(await self._db.scalar(select(or_(exists().where(written, _others(person)), posting))))

    async def threads(self, person: Person) -> list[str]:
        """Those whose transcript or folder may hold anything of theirs."""
        found = set(await self._db.scalars(_threads(person)))
        # A run fetches a message's files before it commits to having read the message.
        unread = select(runs.c.thread_id, inbox.c.payload).where(_ACTIVE, _theirs(person))
        unread = unread.join(inbox, inbox.c.conversation_id == runs.c.conversation_id)
        rows = await self._db.execute(unread.where(inbox.c.state.in_(["pending", "overheard"])))
        return sorted(found | {thread_id for thread_id, payload in rows if payload.get("attachments")})

    async def shared(self, person: Person, thread_ids: Collection[str]) -> list[SharedThread]:
        query = select(runs.c.thread_id, inbox.c.principal, *ADDRESS).distinct().select_from(runs)
        query = query.join(inbox, inbox.c.run_id == runs.c.id)
        query = query.join(conversations, conversations.c.id == runs.c.conversation_id)
        where, others = dict[str, Address](), defaultdict[str, set[str]](set)
        rows = await self._db.execute(query.where(runs.c.thread_id.in_(thread_ids), _others(person)))
        for thread_id, principal, *address in rows:
            where[thread_id] = Address(*address)
            others[thread_id].add(principal)
        return [SharedThread(address, tuple(sorted(others[each]))) for each, address in where.items()]

    async def count_runs(self, thread_ids: Collection[str]) -> tuple[int, int]:
        """All of them, and the unfinished."""
        query = select(func.count(), func.count(case((_ACTIVE, 1)))).where(runs.c.thread_id.in_(thread_ids), _LEAD)
        total, unfinished = (await self._db.execute(query)).one()
        return total, unfinished

    async def count_messages(self, person: Person) -> int:
        return await self._db.scalar(select(func.count()).select_from(inbox).where(_theirs(person))) or 0

    async def schedules(self, person: Person, *, lock: bool = False) -> list[ScheduleRow]:
        """The deleted ones too."""
        query = select(schedules).where(schedules.c.owner == person.principal).order_by(schedules.c.id)
        return [
            record(ScheduleRow, row, address=Address(row.platform, row.account, row.channel, row.thread))
            for row in await self._db.execute(query.with_for_update() if lock else query)
        ]

    async def lock(self, thread_ids: Collection[str], person: Person | None = None) -> None:
        """Keep runs from starting or reading in those threads, and wherever that person has a message unread."""
        c = conversations.c
        unread = select(inbox.c.conversation_id).where(inbox.c.state.in_(["pending", "overheard"]))
        waiting = [c.id.in_(unread.where(_theirs(person)))] if person else []
        ids = list(await self._db.scalars(select(c.id).where(or_(c.id.in_(_homes(thread_ids)), *waiting))))
        for conversation_id in sorted(ids):
            await Conversations(self._db, self._now).lock(conversation_id)
        going = select(runs.c.id).where(_ACTIVE, runs.c.conversation_id.in_(ids)).order_by(runs.c.id)
        await self._db.execute(going.with_for_update(key_share=True))

    async def unfinished(self, thread_ids: Collection[str]) -> list[RunState]:
        query = select(runs).where(runs.c.thread_id.in_(thread_ids), _ACTIVE)
        return [record(RunState, row) for row in await self._db.execute(query)]

    async def hand_back(self, person: Person, thread_ids: Collection[str]) -> list[int]:
        """Queue again what others wrote that is unread. Returns the conversations where they lose work in hand."""
        c, going = inbox.c, _runs(thread_ids).where(_ACTIVE)
        unread = update(inbox).where(c.run_id.in_(going), c.state == "taken", ~_theirs(person))
        await self._db.execute(unread.values(state="pending", run_id=None))
        posts = exists().where(outbox.c.run_id == runs.c.id, UNDELIVERED, outbox.c.kind.not_in(["card", "discarded"]))
        asks = exists().where(approvals.c.run_id == runs.c.id, approvals.c.state.in_(["pending", "approved"]))
        owing = _runs(thread_ids).where(or_(_ACTIVE, posts, asks))
        query = select(c.conversation_id).distinct().join(conversations).where(conversations.c.account != UNPOSTED)
        return list(await self._db.scalars(query.where(c.run_id.in_(owing), c.state == "read", _others(person))))

    async def drop_threads(
        self, person: Person, thread_ids: Collection[str], stopped: Collection[int], no_preview: Json
    ) -> set[str]:
        """With all in them, whoever wrote it. Returns the digests that they named.

        The cards of the `stopped` runs stay, to be shown as stopped, and so do previews that have to be taken down.
        """
        ids, homes, o = _runs(thread_ids), _homes(thread_ids), outbox.c
        tidying = and_(UNDELIVERED, or_(o.kind == "discarded", and_(o.kind == "card", o.run_id.in_(stopped))))
        cards = o.approval_id.in_(select(approvals.c.id).where(approvals.c.run_id.in_(ids)))
        notices = and_(o.conversation_id.in_(homes), o.run_id.is_(None), ~UNDELIVERED)
        # Someone else's message that is waiting gets its answer in a new thread.
        read = and_(inbox.c.run_id.in_(ids), inbox.c.state != "pending")
        own = and_(inbox.c.conversation_id.in_(homes), _theirs(person), inbox.c.state == "pending")
        digests = await self._digests(transcript.c.effects, transcript.c.run_id.in_(ids))
        digests |= await self._digests(deliverables.c.digest, deliverables.c.run_id.in_(ids))
        digests |= await self._digests(inbox.c.payload, or_(read, own))
        for which in (and_(o.run_id.in_(ids), ~tidying), cards, notices):
            digests |= await self._digests(o.payload, which)
            await self._db.execute(delete(outbox).where(which))
        await self._db.execute(
            update(outbox).where(o.run_id.in_(ids), o.kind == "discarded").values(payload=no_preview)
        )
        nameless = case((_theirs(person), ERASED), else_=inbox.c.principal)
        await self._db.execute(update(inbox).where(or_(read, own)).values(**WITHDRAWN, principal=nameless))
        results = firings.c.run_id.in_(ids.where(runs.c.principal == person.principal))
        await self._db.execute(update(firings).where(results).values(detail=""))
        scopes = select("run:" + cast(runs.c.id, Text)).where(runs.c.thread_id.in_(thread_ids))
        await self._db.execute(delete(tallies).where(tallies.c.scope.in_(scopes)))
        here = conversations.c.thread_id.in_(thread_ids)
        await self._db.execute(update(conversations).where(here).values(history_owed=False))
        await self._db.execute(
            delete(allowances).where(allowances.c.place.in_([thread_place(each) for each in thread_ids]))
        )
        await self._db.execute(delete(threads).where(threads.c.id.in_(thread_ids)))
        return digests

    async def drop_openings(self, person: Person) -> None:
        """An adapter may note a request's words until its first post there. If none will come, the note would stay."""
        c, other = conversations.c, inbox.alias()
        is_message = exists().where(
            other.c.conversation_id == links.c.conversation_id, other.c.message_id == links.c.message_id
        )
        unanswered = select(c.thread).where(
            c.thread != "",
            c.account != UNPOSTED,
            c.id.in_(select(inbox.c.conversation_id).where(_theirs(person), inbox.c.message_id != "")),
            ~exists().where(inbox.c.conversation_id == c.id, inbox.c.principal.not_in([person.principal, ERASED])),
            c.id.not_in(select(links.c.conversation_id).where(~is_message)),
        )
        endings = {f":{thread}" for thread in await self._db.scalars(unanswered)}
        worded = select(notes.c.key).where(notes.c.platform == person.platform, notes.c.value.contains('"'))
        for key in list(await self._db.scalars(worded)) if endings else ():
            if key[key.rfind(":") :] in endings:
                await self._db.execute(delete(notes).where(notes.c.platform == person.platform, notes.c.key == key))

    async def drop_notices(self, person: Person, is_about: Callable[[Json], bool]) -> set[str]:
        """The posts to them alone, the replies to their commands, and other notices that were about them."""
        o = outbox.c
        replies = exists().where(
            _theirs(person), inbox.c.conversation_id == o.conversation_id, inbox.c.message_id == o.reply_to
        )
        loose = and_(o.run_id.is_(None), o.kind.not_in(["card", "discarded"]))
        private = and_(o.conversation_id.in_(_private(person)), o.kind.not_in(["card", "discarded"]))
        theirs = or_(private, and_(loose, o.reply_to != "", replies))
        digests = await self._digests(o.payload, theirs)
        await self._db.execute(delete(outbox).where(theirs))
        rows = await self._db.execute(select(o.id, o.payload, UNDELIVERED).where(loose, o.approval_id.is_(None)))
        about = [
            row_id
            for row_id, payload, is_owed in rows
            if person.without(payload) != payload or (not is_owed and is_about(payload))
        ]
        for first in range(0, len(about), ROWS):
            await self._db.execute(delete(outbox).where(o.id.in_(about[first : first + ROWS])))
        return digests

    async def drop_messages(self, person: Person) -> set[str]:
        """Each keeps its key, so that the platform can deliver it again and it is still not taken."""
        digests = await self._digests(inbox.c.payload, _theirs(person))
        await self._db.execute(update(inbox).where(_theirs(person), WORDED).values(WITHDRAWN))
        await self._db.execute(update(inbox).where(_theirs(person)).values(principal=ERASED, payload={}, people=None))
        c = conversations.c
        unused = and_(c.id.in_(_private(person)), ~exists().where(inbox.c.conversation_id == c.id))
        nowhere = f"{ERASED}-" + cast(c.id, Text)
        await self._db.execute(update(conversations).where(unused).values(channel=nowhere, active_at=None))
        return digests

    async def count_known(self, person: Person) -> tuple[int, int]:
        """Their facts, wherever they said them, and the documents that only they can find."""
        counts = (select(func.count()).where(which).scalar_subquery() for which in _known(person))
        known, private = (await self._db.execute(select(*counts))).one()
        return known, private

    async def drop_known(self, person: Person) -> None:
        for table, which in zip((facts, documents), _known(person), strict=True):
            await self._db.execute(delete(table).where(which))

    async def drop_schedules(self, rows: Sequence[ScheduleRow]) -> set[str]:
        for row in rows:
            await self._db.execute(delete(firings).where(firings.c.schedule_id == row.id))
            await self._db.execute(delete(schedules).where(schedules.c.id == row.id))
        return digests_in(text for row in rows for text in (row.terms, row.carried))

    async def _digests(self, column: Column[Any], which: ColumnElement[bool]) -> set[str]:
        return digests_in(await self._db.scalars(select(cast(column, Text)).where(which)))


def _theirs(person: Person) -> ColumnElement[bool]:
    return inbox.c.principal == person.principal


def _known(person: Person) -> tuple[ColumnElement[bool], ColumnElement[bool]]:
    scope = f"person:{person.principal}"
    return or_(facts.c.scope == scope, facts.c.author == person.principal), documents.c.scope == scope


def _others(person: Person) -> ColumnElement[bool]:
    return and_(inbox.c.principal.not_in([person.principal, ERASED]), ~inbox.c.from_bot)


def _private(person: Person) -> Select[*tuple[Any, ...]]:
    c = conversations.alias().c
    return select(c.id).where(c.platform == person.platform, c.channel.in_([person.id, person.principal]))


def _runs(thread_ids: Collection[str]) -> Select[*tuple[Any, ...]]:
    return select(runs.c.id).where(runs.c.thread_id.in_(thread_ids))


def _homes(thread_ids: Collection[str]) -> Select[*tuple[Any, ...]]:
    """The conversations in which those threads go on, or once did."""
    c, run = conversations.alias().c, runs.alias().c
    each = union(
        select(c.id).where(c.thread_id.in_(thread_ids)),
        select(run.conversation_id).where(run.thread_id.in_(thread_ids)),
    )
    return select(each.subquery())


def _threads(person: Person) -> Select[*tuple[Any, ...]]:
    began = select(runs.c.thread_id).where(runs.c.principal == person.principal)
    heard = select(runs.c.thread_id).join(inbox, inbox.c.run_id == runs.c.id).where(_theirs(person))
    # Where the run that read their message has passed its age, the thread's folder may still hold their files.
    earlier = runs.alias()
    first = select(func.min(earlier.c.created_at)).where(earlier.c.thread_id == threads.c.id).scalar_subquery()
    forgotten = (
        select(threads.c.id)
        .join(runs, runs.c.thread_id == threads.c.id)
        .join(inbox, inbox.c.conversation_id == runs.c.conversation_id)
        .where(_theirs(person), inbox.c.state == "withdrawn", inbox.c.run_id.is_(None))
        .where(threads.c.created_at < first, runs.c.created_at == first)
        .where(inbox.c.received_at.between(threads.c.created_at - LONGEST_QUEUE, first))
    )
    owned = select(web_threads.c.id).where(web_threads.c.owner == person.principal)
    return select(union(began, heard, forgotten, owned).subquery())
