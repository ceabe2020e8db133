"""Schedules, and what came of each due time."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, Select, and_, bindparam, exists, insert, or_, select, update

from storage.policy_schema import approvals
from storage.queries import ADDRESS, Queries, record
from storage.records import Address, FiringOutcome, ScheduleState
from storage.schema import conversations, firings, inbox, outbox, runs, schedules

_STANDING = schedules.c.state != "deleted"
_OPEN = firings.c.closed_at.is_(None)
# Built once, since it runs every second while the server is busy.
# With `|| ''`, SQLite walks the index of times and stops at the limit.
_ANY_OPEN = select(exists().where(_OPEN))
_SOONEST = (
    select(schedules.c.id, schedules.c.next_at)
    .where(
        schedules.c.next_at < bindparam("before"),
        (schedules.c.platform + "").in_(bindparam("platforms", expanding=True)),
        ~exists().where(firings.c.schedule_id == schedules.c.id, _OPEN),
    )
    .order_by(schedules.c.next_at)
    .limit(100)
)


@dataclass(frozen=True)
class ScheduleRow:
    id: int
    name: str | None
    """Its key in config.yaml, if it is declared there."""
    owner: str
    origin_id: int | None
    """The conversation in which it was made."""
    address: Address
    """Where it posts. The account is empty until the platform has been asked."""
    place: str
    """What people call that."""
    terms: str
    carried: str
    state: ScheduleState
    reason: str
    """Why it is paused."""
    next_at: float | None
    """The first due time that has no outcome yet. None unless it is active."""
    failures: int
    """In a row."""


@dataclass(frozen=True)
class Firing:
    """What came of one due time, or of several in a row that were missed."""

    id: int
    schedule_id: int
    due: float
    until: float
    times: int
    asked_by: str
    """The name of whoever had it run out of turn."""
    conversation_id: int | None
    run_id: int | None
    outcome: FiringOutcome | None
    detail: str
    closed_at: float | None
    """Until its run has ended and its posts have gone, it is open, and the schedule does not fire again."""


class Schedules(Queries):
    async def add(
        self,
        owner: str,
        address: Address,
        place: str,
        terms: str,
        next_at: float | None,
        *,
        origin_id: int | None = None,
        name: str | None = None,
    ) -> int:
        query = insert(schedules).values(
            **address._asdict(),
            owner=owner,
            place=place,
            terms=terms,
            next_at=next_at,
            state="ended" if next_at is None else "active",
            origin_id=origin_id,
            name=name,
            created_at=self._now,
        )
        return int((await self._db.execute(query.returning(schedules.c.id))).scalar_one())

    async def get(self, schedule_id: int, *, lock: bool = False) -> ScheduleRow | None:
        """Even one that is deleted, which a run may still be working for."""
        query = select(schedules).where(schedules.c.id == schedule_id)
        return next(iter(await self._rows(query.with_for_update(key_share=True) if lock else query)), None)

    async def everything(self) -> list[ScheduleRow]:
        return await self._standing()

    async def listed(self, state: ScheduleState | None, owner: str, most: int, offset: int) -> list[ScheduleRow]:
        """The newest first."""
        c = schedules.c
        wanted = [*[c.state == state] * bool(state), *[c.owner == owner] * bool(owner)]
        query = select(schedules).where(_STANDING, *wanted).order_by(c.id.desc())
        return await self._rows(query.limit(most).offset(offset))

    async def declared(self) -> list[ScheduleRow]:
        query = select(schedules).where(schedules.c.name.is_not(None)).order_by(schedules.c.id)
        return await self._rows(query.with_for_update(key_share=True))

    async def owned(self, owner: str) -> list[ScheduleRow]:
        return await self._standing(schedules.c.owner == owner)

    async def near(self, here: Address, conversation_id: int | None, owner: str) -> list[ScheduleRow]:
        """Those that post in that channel, were made in that conversation, or are that person's."""
        c = schedules.c
        made_here = [c.origin_id == conversation_id] if conversation_id else []
        posts_here = and_(c.platform == here.platform, c.channel == here.channel)
        return await self._standing(or_(posts_here, c.owner == owner, *made_here))

    async def soonest(self, platforms: Collection[str], before: float) -> list[tuple[int, float]]:
        """The ids and times of the first few that are due before then, and have no firing open."""
        found = await self._db.execute(_SOONEST, {"platforms": list(platforms), "before": before})
        return [(row.id, row.next_at) for row in found]

    async def set_next(self, schedule_id: int, next_at: float | None) -> None:
        await self._set(schedule_id, next_at=next_at, state="ended" if next_at is None else "active", reason="")

    async def halt(self, schedule_id: int, state: ScheduleState, reason: str = "") -> None:
        """A deleted one gives up its name, and keeps its history."""
        name = None if state == "deleted" else schedules.c.name
        await self._set(schedule_id, next_at=None, state=state, reason=reason, failures=0, name=name)

    async def set_terms(self, schedule_id: int, owner: str, terms: str) -> None:
        await self._set(schedule_id, owner=owner, terms=terms, failures=0)

    async def set_place(self, schedule_id: int, address: Address, place: str) -> None:
        await self._set(schedule_id, place=place, **address._asdict())

    async def set_origin(self, schedule_id: int, conversation_id: int | None) -> None:
        await self._set(schedule_id, origin_id=conversation_id)

    async def carry(self, schedule_id: int, carried: str) -> None:
        await self._set(schedule_id, carried=carried)

    async def count_failures(self, schedule_id: int, failures: int) -> None:
        await self._set(schedule_id, failures=failures)

    async def _set(self, schedule_id: int, **values: object) -> None:
        await self._db.execute(update(schedules).where(schedules.c.id == schedule_id).values(values))

    async def _standing(self, *conditions: ColumnElement[bool]) -> list[ScheduleRow]:
        return await self._rows(select(schedules).where(_STANDING, *conditions).order_by(schedules.c.id))

    async def _rows(self, query: Select[*tuple[Any, ...]]) -> list[ScheduleRow]:
        return [
            record(ScheduleRow, row, address=Address(row.platform, row.account, row.channel, row.thread))
            for row in await self._db.execute(query)
        ]


class Firings(Queries):
    async def open(
        self,
        schedule_id: int,
        due: float,
        conversation_id: int | None,
        *,
        asked_by: str = "",
        outcome: FiringOutcome | None = None,
        detail: str = "",
    ) -> bool:
        """False means that this due time has its firing already, or that another is still open."""
        values = {"conversation_id": conversation_id, "asked_by": asked_by, "outcome": outcome, "detail": detail}
        return await self._add(schedule_id, [due], **values)

    async def miss(self, schedule_id: int, dues: Sequence[float], detail: str) -> None:
        await self._add(schedule_id, dues, asked_by="", outcome="missed", detail=detail, closed_at=self._now)

    async def _add(self, schedule_id: int, dues: Sequence[float], **values: object) -> bool:
        span = {"due": dues[0], "until": dues[-1], "times": len(dues)}
        query = self._insert(firings).values(schedule_id=schedule_id, created_at=self._now, **span, **values)
        return await self._db.scalar(query.on_conflict_do_nothing().returning(firings.c.id)) is not None

    async def current(self, schedule_id: int) -> Firing | None:
        return await self._one(firings.c.schedule_id == schedule_id, _OPEN)

    async def in_conversation(self, conversation_id: int) -> Firing | None:
        return await self._one(firings.c.conversation_id == conversation_id)

    async def going(self, schedule_ids: Collection[int]) -> set[int]:
        """Those of the schedules that have one open."""
        query = select(firings.c.schedule_id).where(firings.c.schedule_id.in_(schedule_ids), _OPEN)
        return set(await self._db.scalars(query))

    async def any_open(self) -> bool:
        return bool(await self._db.scalar(_ANY_OPEN))

    async def history(self, schedule_id: int, limit: int, offset: int = 0) -> list[Firing]:
        """Newest first."""
        query = select(firings).where(firings.c.schedule_id == schedule_id)
        return await self._rows(query.order_by(firings.c.due.desc()).limit(limit).offset(offset))

    async def posted_in(self, found: Sequence[Firing]) -> dict[int | None, Address]:
        """By run, where the headline of each went."""
        theirs = outbox.c.run_id.in_([firing.run_id for firing in found if firing.run_id])
        query = select(outbox.c.run_id, *ADDRESS).join(conversations).where(theirs, outbox.c.kind == "headline")
        return {run_id: Address(*address) for run_id, *address in await self._db.execute(query)}

    async def finished(self, platforms: Collection[str]) -> list[Firing]:
        """The open ones that have nothing left to run, to send or to be decided."""
        c = firings.c
        waits = exists().where(inbox.c.conversation_id == c.conversation_id, inbox.c.state == "pending")
        works = exists().where(runs.c.conversation_id == c.conversation_id, runs.c.finished_at.is_(None))
        posts = exists().where(outbox.c.run_id == c.run_id, outbox.c.state.in_(["pending", "sending"]))
        has_card = exists().where(
            outbox.c.approval_id == approvals.c.id, outbox.c.run_id.is_not(None), outbox.c.state != "failed"
        )
        asks = exists().where(approvals.c.run_id == c.run_id, approvals.c.state == "pending", has_card)
        # One that has given its result waits for no decision, whatever it has offered.
        has_result = c.outcome.is_not(None) & c.outcome.in_(["done", "unmet", "silent"])
        # Once it has an outcome, what goes on in its conversation is people's own.
        is_over = or_(c.outcome.is_not(None), ~or_(waits, works))
        ours = exists().where(schedules.c.id == c.schedule_id, schedules.c.platform.in_(platforms))
        return await self._rows(select(firings).where(_OPEN, is_over, ~posts, has_result | ~asks, ours))

    async def record(self, firing_id: int, run_id: int, outcome: FiringOutcome | None, detail: str = "") -> None:
        query = update(firings).where(firings.c.id == firing_id)
        await self._db.execute(query.values(run_id=run_id, outcome=outcome, detail=detail))

    async def close(self, firing_id: int, outcome: FiringOutcome, detail: str) -> bool:
        """False means that another process was quicker."""
        query = update(firings).where(firings.c.id == firing_id, _OPEN)
        return bool(
            (await self._db.execute(query.values(outcome=outcome, detail=detail, closed_at=self._now))).rowcount
        )

    async def _one(self, *conditions: ColumnElement[bool]) -> Firing | None:
        return next(iter(await self._rows(select(firings).where(*conditions))), None)

    async def _rows(self, query: Select[*tuple[Any, ...]]) -> list[Firing]:
        return [record(Firing, row) for row in await self._db.execute(query)]
