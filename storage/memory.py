"""Lasting facts, and how far each conversation has been read for them."""

from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass
from typing import Any, Literal

from sqlalchemy import ColumnElement, Select, and_, bindparam, delete, exists, false, func, or_, select, true, update

from storage.queries import Queries, record
from storage.records import Address, Readership
from storage.schema import conversations, facts, inbox

Kind = Literal["fact", "preference"]
Source = Literal["told", "learned", "operator", "imported"]

_ADVISORY_LOCK = 0x48415256
_NEXT_LESSON = (
    select(conversations)
    .where(conversations.c.learn_at <= bindparam("since"), conversations.c.platform.in_(bindparam("platforms")))
    .order_by(conversations.c.learn_at)
    .limit(1)
)
_OUTLOOK = select(conversations.c.readers, exists(facts.select())).where(
    conversations.c.id == bindparam("conversation")
)


@dataclass(frozen=True)
class NewFact:
    scope: str
    text: str
    key: str
    """The same for texts that say the same."""
    kind: Kind
    source: Source
    author: str = ""
    """The principal whose words it is."""
    author_name: str = ""
    place: str = ""
    """The channel in which it was said."""
    message_id: int | None = None
    """The inbox row in which it was said."""


@dataclass(frozen=True)
class Fact:
    id: int
    scope: str
    text: str
    key: str
    kind: Kind
    source: Source
    author: str
    author_name: str
    place: str
    said_at: float


@dataclass(frozen=True)
class Lesson:
    """A conversation that has gone quiet, with messages that have not been read for facts."""

    id: int
    address: Address
    readers: Readership | None
    model: str | None
    learned_through: int
    learn_failures: int
    learn_at: float


class Facts(Queries):
    async def lock(self) -> None:
        """Keep other changes of memory out until this transaction ends. SQLite has one writer anyway."""
        if self._db.dialect.name != "sqlite":
            await self._db.execute(select(func.pg_advisory_xact_lock(_ADVISORY_LOCK)))

    async def known(self, scopes: Collection[str] | None, author: str = "") -> list[Fact]:
        """Those of these scopes, and what that person has said anywhere, the oldest first. None is every scope."""
        said = facts.c.author == author if author else false()
        return await self._all(select(facts).where(true() if scopes is None else or_(facts.c.scope.in_(scopes), said)))

    async def _all(self, query: Select[*tuple[Any, ...]]) -> list[Fact]:
        return [record(Fact, row) for row in await self._db.execute(query.order_by(facts.c.said_at, facts.c.id))]

    async def numbered(self, ids: Collection[int]) -> list[Fact]:
        return await self._all(select(facts).where(facts.c.id.in_([each for each in ids if 0 < each < 2**63])))

    async def same(self, scopes: Collection[str], key: str) -> Fact | None:
        return next(iter(await self._all(select(facts).where(facts.c.scope.in_(scopes), facts.c.key == key))), None)

    async def count(self, scope: str) -> int:
        return await self._db.scalar(select(func.count()).where(facts.c.scope == scope)) or 0

    async def counts(self) -> dict[str, int]:
        """For each scope that has any."""
        query = select(facts.c.scope, func.count()).group_by(facts.c.scope)
        return {row[0]: row[1] for row in await self._db.execute(query)}

    async def oldest_learned(self, scope: str) -> Fact | None:
        query = select(facts).where(facts.c.scope == scope, facts.c.source == "learned").limit(1)
        return next(iter(await self._all(query)), None)

    async def add(self, fact: NewFact, said_at: float | None = None) -> Fact:
        query = facts.insert().values(**asdict(fact), said_at=self._now if said_at is None else said_at)
        return record(Fact, (await self._db.execute(query.returning(facts))).one())

    async def rewrite(self, fact_id: int, fact: NewFact) -> None:
        await self._db.execute(update(facts).where(facts.c.id == fact_id).values(**asdict(fact), said_at=self._now))

    async def remove(self, ids: Collection[int]) -> None:
        await self._db.execute(delete(facts).where(facts.c.id.in_(ids)))

    async def remove_said_in(self, message_ids: Collection[int]) -> None:
        await self._db.execute(delete(facts).where(facts.c.message_id.in_(message_ids)))

    async def outlook(self, conversation_id: int) -> tuple[Readership | None, bool]:
        """Who reads that conversation, and whether there is any fact at all. Most turns need to know no more."""
        readers, has_facts = (await self._db.execute(_OUTLOOK, {"conversation": conversation_id})).one()
        return Readership.of(readers), bool(has_facts)


class Lessons(Queries):
    async def next(self, platforms: Collection[str], quiet_since: float) -> Lesson | None:
        row = (await self._db.execute(_NEXT_LESSON, {"platforms": list(platforms), "since": quiet_since})).first()
        if row is None:
            return None
        address = Address(row.platform, row.account, row.channel, row.thread)
        return record(Lesson, row, address=address, readers=Readership.of(row.readers))

    async def owe(self, conversation_id: int) -> None:
        query = update(conversations).where(conversations.c.id == conversation_id)
        await self._db.execute(query.values(learn_at=self._now))

    async def put_off(self, lesson: Lesson, until: float, *, failures: int) -> bool:
        """False if a message has come since it was due, or another process has taken it."""
        query = update(conversations).where(_unmoved(lesson), conversations.c.learn_at == lesson.learn_at)
        return bool((await self._db.execute(query.values(learn_at=until, learn_failures=failures))).rowcount)

    async def advance(self, lesson: Lesson, through: int) -> bool:
        """False if those messages have been passed meanwhile, so that nothing may be learned from them."""
        query = update(conversations).where(_unmoved(lesson)).values(learned_through=through, learn_failures=0)
        return bool((await self._db.execute(query)).rowcount)

    async def close(self, lesson: Lesson, *, is_more: bool) -> None:
        """Unless a message has come since it was due."""
        c = conversations.c
        query = update(conversations).where(c.id == lesson.id, c.learn_at == lesson.learn_at)
        await self._db.execute(query.values(learn_at=0 if is_more else None))

    async def pass_over(self, places: Sequence[str], conversation_id: int = 0) -> None:
        """Learn nothing from what has been written so far in those channels, or in that conversation."""
        c = conversations.c
        there = or_((c.platform + ":" + c.channel).in_(places), c.id == conversation_id)
        waiting = select(c.id).where(c.learn_at.is_not(None), there).order_by(c.id).with_for_update(key_share=True)
        newest = select(func.coalesce(func.max(inbox.c.id), 0)).scalar_subquery()
        await self._db.execute(update(conversations).where(c.id.in_(waiting)).values(learned_through=newest))


def _unmoved(lesson: Lesson) -> ColumnElement[bool]:
    return and_(conversations.c.id == lesson.id, conversations.c.learned_through == lesson.learned_through)
