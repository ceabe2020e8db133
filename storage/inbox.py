"""The one door in.

A request is pending, then taken by a run, then read into its transcript. What asks nothing of the bot is overheard,
then noted in a transcript. A command is obeyed, a stranger's message refused, and a deleted one withdrawn.
A request is held while the headline that begins its conversation has not been posted.
"""

from collections.abc import Collection, Iterable, Sequence
from itertools import takewhile
from typing import Any

from sqlalchemy import ColumnElement, Select, and_, bindparam, case, exists, func, or_, select, union_all, update

from storage.queries import Queries, record, upsert, within
from storage.records import UNPOSTED, Address, InboxRow, InboxState, Json, Person, Run, Scope
from storage.schema import conversations, inbox, outbox, runs

_ASKED = inbox.c.state.in_(["pending", "taken", "read"])
MOST_OVERHEARD = 200
"""A run reads only the newest of what was overheard."""

_ADD = upsert(inbox, lambda new: new.on_conflict_do_nothing().returning(inbox.c.id))
_SENT_AROUND = select(func.count()).where(
    inbox.c.principal == bindparam("principal"),
    inbox.c.state.in_(["pending", "taken", "read", "obeyed"]),
    inbox.c.sent_at > bindparam("after"),
    inbox.c.sent_at < bindparam("before"),
    inbox.c.received_at > bindparam("since"),
)
_OF_RUN, _HERE = inbox.c.run_id == bindparam("run"), inbox.c.conversation_id == bindparam("conversation")
_PEOPLE = select(inbox.c.people).order_by(inbox.c.id)
_PEOPLE_OF = _PEOPLE.where(_OF_RUN, inbox.c.state != "refused")
_REQUESTS_OF = select(inbox).where(_OF_RUN, _ASKED).order_by(inbox.c.id)
_OVERHEARD = select(inbox.c.id).where(_HERE, inbox.c.state == "overheard").order_by(inbox.c.id.desc())
_UNSEEN = union_all(
    select(_OVERHEARD.limit(bindparam("most")).subquery()),
    select(inbox.c.id).where(_HERE, inbox.c.state == "pending"),
    select(inbox.c.id).where(_OF_RUN, inbox.c.state == "taken"),
)
# History is added after the request that it precedes, and some platforms count in whole seconds.
_UNREAD = (
    select(inbox).where(inbox.c.id.in_(_UNSEEN)).order_by(inbox.c.sent_at, inbox.c.state != "overheard", inbox.c.id)
)
_UNREAD_LOCKED = _UNREAD.with_for_update()
_MARK_READ = (
    update(inbox)
    .where(inbox.c.id.in_(bindparam("rows")), inbox.c.state != "withdrawn")
    .values(state=case((inbox.c.state == "overheard", "noted"), else_="read"))
)
_SET_RUN = update(runs).where(runs.c.id == bindparam("run"))


class Inbox(Queries):
    async def add(
        self,
        address: Address,
        key: str,
        conversation_id: int,
        *,
        state: InboxState,
        principal: str,
        message_id: str,
        payload: Json,
        sent_at: float,
        linger: float = 0.0,
        from_bot: bool = False,
        source: str | None = None,
        people: Sequence[Person] = (),
    ) -> bool:
        """Add a message. False means that it was there already."""
        values = {
            "platform": address.platform,
            "account": address.account,
            "key": key,
            "conversation_id": conversation_id,
            "state": state,
            "principal": principal,
            "message_id": message_id,
            "payload": payload,
            "sent_at": sent_at,
            "received_at": self._now,
            "not_before": self._now + linger if linger else 0,
            "from_bot": from_bot,
            "source": source,
            "people": people or None,
        }
        return await self._db.scalar(_ADD[self._dialect], values) is not None

    async def refused_within(self, principal: str, seconds: float) -> bool:
        c = inbox.c
        recent = exists().where(c.principal == principal, c.state == "refused", c.received_at > self._now - seconds)
        return bool(await self._db.scalar(select(recent)))

    async def sent_around(self, principal: str, sent_at: float, seconds: float) -> int:
        """How many of the person's requests and commands were written that near. A backlog comes all at once."""
        near = {"after": sent_at - seconds, "before": sent_at + seconds, "since": min(sent_at, self._now) - seconds}
        return await self._db.scalar(_SENT_AROUND, {"principal": principal, **near}) or 0

    async def person_in(self, conversation_id: int, principal: str) -> Person | None:
        """The ids by which someone was admitted to that conversation, when they last asked for something there."""
        c = inbox.c
        query = select(c.people).where(c.conversation_id == conversation_id, c.principal == principal)
        people = await self._db.scalar(query.where(c.people.is_not(None)).order_by(c.id.desc()).limit(1))
        return next((tuple(ids) for ids in people or () if ids[0] == principal), None)

    async def people_of(self, run_id: int) -> list[Person]:
        """Everyone who has had a say in the run, even in a message that they have deleted since."""
        return _each_once(await self._db.scalars(_PEOPLE_OF, {"run": run_id}))

    async def people_waiting(self, conversation_id: int) -> list[Person]:
        return await self._people(inbox.c.conversation_id == conversation_id, inbox.c.state == "pending")

    async def people_in(self, thread_id: str) -> list[Person]:
        return await self._people(inbox.c.run_id.in_(select(runs.c.id).where(runs.c.thread_id == thread_id)))

    async def people_questioned_before(self, run: Run) -> list[Person]:
        """Those of the runs just before this one that each ended with a question."""
        asked = exists().where(outbox.c.run_id == runs.c.id, outbox.c.kind.in_(["question", "answered"]))
        earlier = select(runs.c.id, asked).where(runs.c.thread_id == run.thread_id, runs.c.id < run.id)
        rows = await self._db.execute(earlier.where(runs.c.parent_id.is_(None)).order_by(runs.c.id.desc()).limit(20))
        return await self._people(inbox.c.run_id.in_([row.id for row in takewhile(lambda row: row[1], rows.all())]))

    async def _people(self, *conditions: ColumnElement[bool]) -> list[Person]:
        return _each_once(await self._db.scalars(_PEOPLE.where(*conditions)))

    async def set_people(self, rows: Sequence[InboxRow], people: Sequence[Person]) -> None:
        await self._db.execute(update(inbox).where(inbox.c.id.in_([row.id for row in rows])).values(people=people))

    async def at_work(self, platforms: Collection[str]) -> list[InboxRow]:
        """Those that wait for a run, and all that an unfinished run has taken in."""
        active = select(runs.c.id).where(runs.c.state.in_(["queued", "running"]))
        owed = or_(inbox.c.state == "pending", and_(inbox.c.run_id.in_(active), inbox.c.state != "refused"))
        return await self._rows(select(inbox).where(owed, inbox.c.platform.in_(platforms)).order_by(inbox.c.id))

    async def refuse(self, row: InboxRow) -> bool:
        """Forget what it said. False means that it has moved on meanwhile."""
        query = update(inbox).where(inbox.c.id == row.id, inbox.c.state == row.state)
        return bool((await self._db.execute(query.values(state="refused", payload={}))).rowcount)

    async def put_back(self, run_id: int) -> None:
        """Let the messages that a run took, and ended without reading, start another."""
        unread = update(inbox).where(inbox.c.run_id == run_id, inbox.c.state == "taken")
        await self._db.execute(unread.values(state="pending", run_id=None))

    async def name_of(self, principal: str) -> str:
        """As of the person's newest request."""
        c = inbox.c
        query = select(c.payload).where(c.principal == principal, c.state == "read").order_by(c.received_at.desc())
        return str((await self._db.scalar(query.limit(1)) or {}).get("name", ""))

    async def family(self, platform: str, account: str, key: str, *, lock: bool = False) -> list[InboxRow]:
        """The message, if it is here, then the rows that were made from it."""
        c = inbox.c
        mine = and_(c.platform == platform, c.account == account)
        query = select(inbox).where(or_(and_(mine, c.key == key), and_(mine, c.source == key))).order_by(c.id)
        return await self._rows(query.with_for_update() if lock else query)

    async def rewrite(self, row: InboxRow, state: InboxState, payload: Json) -> None:
        await self._db.execute(update(inbox).where(inbox.c.id == row.id).values(state=state, payload=payload))

    async def others_spoke(self, conversation_id: int, principal: str) -> bool:
        """Whether any other person's words are part of the conversation."""
        c = inbox.c
        others = and_(c.principal != principal, ~c.from_bot, c.state.not_in(["refused", "obeyed"]))
        return bool(await self._db.scalar(select(exists().where(c.conversation_id == conversation_id, others))))

    async def bots_in_a_row(self, conversation_id: int) -> int:
        """How many requests have come from bots since a person's last."""
        c = inbox.c
        requests = and_(c.conversation_id == conversation_id, _ASKED)
        last = select(func.coalesce(func.max(c.id), 0)).where(requests, ~c.from_bot).scalar_subquery()
        return await self._db.scalar(select(func.count()).where(requests, c.id > last)) or 0

    async def requests_within(self, principal: str, seconds: float) -> int:
        c = inbox.c
        query = select(func.count()).where(c.principal == principal, _ASKED, c.received_at > self._now - seconds)
        return await self._db.scalar(query) or 0

    async def waiting(self, conversation_id: int) -> list[str]:
        """The principal of each pending message."""
        c = inbox.c
        query = select(c.principal).where(c.conversation_id == conversation_id, c.state == "pending")
        return list(await self._db.scalars(query))

    async def requests_of(self, run_id: int) -> list[InboxRow]:
        return await self._rows(_REQUESTS_OF, run=run_id)

    async def requests_in(self, run_ids: Collection[int]) -> list[InboxRow]:
        return await self._rows(select(inbox).where(inbox.c.run_id.in_(run_ids), _ASKED).order_by(inbox.c.id))

    async def after(self, conversation_id: int, row_id: int, most: int) -> list[InboxRow]:
        query = select(inbox).where(inbox.c.conversation_id == conversation_id, inbox.c.id > row_id)
        return await self._rows(query.order_by(inbox.c.id).limit(most))

    async def have_written(self, principals: Collection[str], platform: str, channel: str) -> bool:
        c = conversations.c
        there = exists().where(c.id == inbox.c.conversation_id, c.platform == platform, c.channel == channel)
        return bool(await self._db.scalar(select(exists().where(inbox.c.principal.in_(principals), there))))

    async def last_requests(self, conversation_id: int) -> list[InboxRow]:
        """Those that were stopped before a run took them, if they are the newest, or else those of the last run."""
        c = inbox.c
        asked = select(inbox).where(c.conversation_id == conversation_id, _ASKED)
        last = await self._rows(asked.where(c.run_id.is_not(None)).order_by(c.id.desc()).limit(1))
        stopped = await self._rows(asked.where(c.id > (last[0].id if last else 0)).order_by(c.id))
        return stopped or (await self.requests_of(last[0].run_id) if last and last[0].run_id else [])

    async def unanswered(self, scope: Scope) -> list[InboxRow]:
        active = select(runs.c.id).where(runs.c.state.in_(["queued", "running"]))
        owed = or_(inbox.c.state == "pending", and_(_ASKED, inbox.c.run_id.in_(active)))
        query = select(inbox).join(conversations).where(owed, within(scope), inbox.c.account != UNPOSTED)
        return await self._rows(query.order_by(inbox.c.id))

    async def unread(self, run: Run, *, lock: bool = False) -> list[InboxRow]:
        """The messages that started the run and all that it has not seen, in the order they were written."""
        query = _UNREAD_LOCKED if lock else _UNREAD
        return await self._rows(query, run=run.id, conversation=run.conversation_id, most=MOST_OVERHEARD)

    async def mark_read(self, run: Run, rows: Sequence[InboxRow]) -> None:
        """The run now answers the requests among these, and replies to the last of them."""
        await self._db.execute(_MARK_READ, {"rows": [row.id for row in rows], "run_id": run.id})
        if len(overheard := [row.id for row in rows if row.state == "overheard"]) == MOST_OVERHEARD:
            older = update(inbox).where(inbox.c.conversation_id == run.conversation_id, inbox.c.id < min(overheard))
            await self._db.execute(older.where(inbox.c.state == "overheard").values(state="noted"))
        if requests := [row for row in rows if row.state != "overheard"]:
            await self._db.execute(_SET_RUN, {"run": run.id, "reply_to": requests[-1].message_id})

    async def _rows(self, query: Select[*tuple[Any, ...]], **values: object) -> list[InboxRow]:
        rows = await self._db.execute(query, values)
        return [record(InboxRow, row, people=tuple(map(tuple, row.people or ()))) for row in rows]


def _each_once(of_rows: Iterable[Sequence[Sequence[str]] | None]) -> list[Person]:
    return list(dict.fromkeys(tuple(each) for people in of_rows for each in people or ()))
