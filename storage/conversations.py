"""Conversations, their threads, the messages linked to them, and the adapters' notes."""

import uuid
from collections.abc import Collection
from dataclasses import asdict
from typing import Any

from sqlalchemy import ColumnElement, Row, bindparam, case, delete, insert, or_, select, update

from storage.knowledge.schema import documents
from storage.queries import ADDRESS, Queries, record, upsert
from storage.records import Address, ConversationRow, Readership
from storage.schema import conversations, facts, inbox, links, notes, outbox, runs, schedules, threads

_BUSY = or_(
    conversations.c.id.in_(select(inbox.c.conversation_id).where(inbox.c.state == "pending")),
    conversations.c.id.in_(select(runs.c.conversation_id).where(runs.c.state.in_(["queued", "running"]))),
)
_IS_IT = conversations.c.id == bindparam("conversation")
_FIND = select(conversations).where(*(column == bindparam(column.name) for column in ADDRESS))
# The update changes nothing, but returns the row that a concurrent transaction added first.
_ADD = upsert(
    conversations,
    lambda new: new.on_conflict_do_update(index_elements=ADDRESS, set_={"thread": new.excluded.thread}).returning(
        conversations
    ),
)
_ADD_THREAD = insert(threads)
_SET = update(conversations).where(_IS_IT)
_LOCK = select(conversations.c.thread_id).where(_IS_IT).with_for_update(key_share=True)
_BUSY_AMONG = select(conversations.c.id).where(conversations.c.id.in_(bindparam("ids")), _BUSY)
_LINK = upsert(links, lambda new: new.on_conflict_do_nothing())


class Conversations(Queries):
    async def find(self, address: Address) -> ConversationRow | None:
        row = (await self._db.execute(_FIND, address._asdict())).first()
        return _record(row) if row else None

    async def find_by_message(self, address: Address, message_id: str) -> ConversationRow | None:
        """The conversation that a message in that address's channel belongs to."""
        linked = conversations.c.id == links.c.conversation_id
        query = select(conversations).where(linked, links.c.message_id == message_id, *_matching(address)[:3])
        row = (await self._db.execute(query.limit(1))).first()
        return _record(row) if row else None

    async def get(self, conversation_id: int) -> ConversationRow:
        query = select(conversations).where(conversations.c.id == conversation_id)
        return _record((await self._db.execute(query)).one())

    async def latest(self, address: Address, principal: str) -> ConversationRow | None:
        """Of those in that address's channel where the person asked something: one at work, or else the newest."""
        c = conversations.c
        asked = inbox.c.state.in_(["pending", "taken", "read"])
        theirs = select(inbox.c.conversation_id).where(inbox.c.principal == principal, asked)
        query = select(conversations).where(c.id.in_(theirs), *_matching(address)[:3])
        row = (await self._db.execute(query.order_by(_BUSY.desc(), c.active_at.desc()).limit(1))).first()
        return _record(row) if row else None

    async def add(self, address: Address) -> ConversationRow:
        return _record((await self._db.execute(_ADD[self._dialect], address._asdict())).one())

    async def lock(self, conversation_id: int) -> None:
        """Keep other intake, and the start of a run, out until this transaction ends. SQLite has one writer anyway.

        Rows are locked in this order: a schedule, the conversation, its run, its approvals, the budgets, then
        inbox and outbox rows.
        """
        if self._db.dialect.name != "sqlite":
            await self._db.execute(_LOCK, {"conversation": conversation_id})

    async def set_aside(self, conversation_id: int) -> None:
        await self._set(conversation_id, aside=True)

    async def owe_history(self, conversation_id: int, *, owed: bool) -> None:
        await self._set(conversation_id, history_owed=owed)

    async def choose_model(self, conversation_id: int, model: str | None) -> None:
        await self._set(conversation_id, model=model)

    async def _set(self, conversation_id: int, **values: object) -> None:
        await self._db.execute(_SET, {"conversation": conversation_id, **values})

    async def start_afresh(self, conversation_id: int) -> None:
        """The next run gets a new agent thread. The old one is kept, with its files."""
        await self._set(conversation_id, thread_id=None, history_owed=False)
        unread = update(inbox).where(inbox.c.conversation_id == conversation_id, inbox.c.state == "overheard")
        await self._db.execute(unread.values(state="noted"))

    async def move(self, channel: Address, new: str) -> None:
        """Give that address's channel a new id, and mark every id from before with the old one."""
        mine, prefix = _matching(channel)[:3], f"{channel.channel}/"
        moving = select(conversations.c.id).where(*mine)
        # An edit in flight would write its old id back, so it loses its lease. A post in flight keeps it.
        edits = update(outbox).where(outbox.c.state == "sending", outbox.c.message_id.is_not(None))
        await self._db.execute(edits.where(outbox.c.conversation_id.in_(moving)).values(state="pending", owner=None))
        for column in (links.c.message_id, inbox.c.message_id, runs.c.reply_to, outbox.c.reply_to, outbox.c.message_id):
            query = update(column.table).where(column.table.c.conversation_id.in_(moving), column != "")
            await self._db.execute(query.values({column: prefix + column}))
        await self._db.execute(
            update(conversations).where(*mine).values(channel=new, thread=prefix + conversations.c.thread)
        )
        s = schedules.c
        posting = update(schedules).where(s.platform == channel.platform, s.channel == channel.channel)
        await self._db.execute(posting.values(channel=new))
        before, after = channel.place, channel._replace(channel=new).place
        await self._db.execute(update(facts).where(facts.c.place == before).values(place=after))
        for table in (facts, documents):
            scoped = update(table).where(table.c.scope == f"channel:{before}")
            await self._db.execute(scoped.values(scope=f"channel:{after}"))

    async def settle(self, conversation_id: int, address: Address) -> int:
        """Give a conversation its address. If another has taken that, returns the other, with this one's thread."""
        if not (other := await self.find(address)):
            # Joined, but not recently active, or catching up would read each of a frequent schedule's threads.
            await self._set(conversation_id, active_at=0, **address._asdict())
            return conversation_id
        await self.lock(other.id)
        if not await self.busy([other.id]):
            thread_id = (await self.get(conversation_id)).thread_id or other.thread_id
            await self._set(other.id, thread_id=thread_id, active_at=self._now)
        return other.id

    async def release(self, conversation_id: int, settled_id: int, message_id: str) -> None:
        """Let all that has waited for a headline go on, under that message, wherever it has settled."""
        state = case((inbox.c.state == "held", "pending"), else_=inbox.c.state)
        waiting = update(inbox).where(inbox.c.conversation_id == conversation_id)
        await self._db.execute(waiting.values(conversation_id=settled_id, message_id=message_id, state=state))
        behind = update(outbox).where(outbox.c.conversation_id == conversation_id)
        await self._db.execute(behind.values(conversation_id=settled_id, reply_to=message_id))

    async def busy(self, conversation_ids: Collection[int]) -> set[int]:
        """Those with a message to read or a run to finish."""
        return set(await self._db.scalars(_BUSY_AMONG, {"ids": list(conversation_ids)}))

    async def touch(self, conversation_id: int, readers: Readership | None = None) -> None:
        """A request has come. One that does not tell who can read the conversation leaves that as it was."""
        told = {"readers": asdict(readers)} if readers else {}
        await self._set(conversation_id, active_at=self._now, learn_at=self._now, **told)

    async def set_readers(self, conversation_id: int, readers: Readership | None) -> None:
        await self._set(conversation_id, readers=readers and asdict(readers))

    async def link(self, conversation_id: int, message_id: str) -> None:
        await self._db.execute(_LINK[self._dialect], {"conversation_id": conversation_id, "message_id": message_id})

    async def thread(self, conversation_id: int) -> str:
        """The conversation's agent thread, which is new if it had none or that one was deleted."""
        thread_id: str | None = await self._db.scalar(_LOCK, {"conversation": conversation_id})
        if thread_id is None:
            thread_id = str(uuid.uuid4())
            await self._db.execute(_ADD_THREAD, {"id": thread_id, "created_at": self._now})
            await self._set(conversation_id, thread_id=thread_id)
        return thread_id

    async def active_since(self, platform: str, account: str, since: float) -> list[Address]:
        c = conversations.c
        query = select(*ADDRESS).where(c.platform == platform, c.account == account, c.active_at >= since)
        return [Address(*row) for row in await self._db.execute(query.order_by(c.active_at.desc()))]

    async def unsettled(self, platform: str, channel: str) -> list[Address]:
        """That channel's conversations with a message to read, a run to finish or a part to send."""
        c = conversations.c
        sending = select(outbox.c.conversation_id).where(outbox.c.state.in_(["pending", "sending"]))
        owed = or_(_BUSY, c.id.in_(sending))
        query = select(*ADDRESS).where(c.platform == platform, c.channel == channel, owed).order_by(c.id)
        return [Address(*row) for row in await self._db.execute(query)]


def _record(row: Row[*tuple[Any, ...]]) -> ConversationRow:
    address = Address(row.platform, row.account, row.channel, row.thread)
    return record(ConversationRow, row, address=address, joined=row.active_at is not None)


def _matching(address: Address) -> list[ColumnElement[bool]]:
    return [column == value for column, value in zip(ADDRESS, address, strict=True)]


class Notes(Queries):
    async def get(self, platform: str, key: str) -> str | None:
        query = select(notes.c.value).where(notes.c.platform == platform, notes.c.key == key)
        value: str | None = await self._db.scalar(query)
        return value

    async def set_once(self, platform: str, key: str, value: str) -> str:
        """Returns the value that stands, which is another if a concurrent transaction came first."""
        query = self._insert(notes).values(platform=platform, key=key, value=value)
        query = query.on_conflict_do_update(index_elements=["platform", "key"], set_={"key": key})
        return str(await self._db.scalar(query.returning(notes.c.value)))

    async def set(self, platform: str, key: str, value: str | None) -> None:
        if value is None:
            await self._db.execute(delete(notes).where(notes.c.platform == platform, notes.c.key == key))
        else:
            query = self._insert(notes).values(platform=platform, key=key, value=value)
            await self._db.execute(
                query.on_conflict_do_update(index_elements=["platform", "key"], set_={"value": value})
            )
