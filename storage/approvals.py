"""Requests for a person's decision, and the tools that an admin has allowed for good."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from sqlalchemy import ColumnElement, and_, delete, exists, insert, or_, select, update

from storage.policy_schema import allowances, approvals
from storage.queries import ADDRESS, Queries, record
from storage.records import Address, Json, Person
from storage.schema import conversations, outbox, runs

_PENDING = approvals.c.state == "pending"


ApprovalState = Literal["pending", "approved", "used", "denied", "expired", "cancelled"]


@dataclass(frozen=True)
class Approval:
    id: int
    run_id: int
    address: Address
    subject: str
    """The tool, the budget or the host."""
    details: Json
    people: tuple[Person, ...]
    """Those who had a say in the run that asked."""
    state: ApprovalState
    decided_by: str
    created_at: float
    expires_at: float


@dataclass(frozen=True)
class Allowance:
    id: int
    place: str
    subject: str
    approver: str
    """Whom the rule demanded when it was given."""
    granted_by: str
    granted_at: float


def thread_place(thread_id: str) -> str:
    """Where an allowance holds that is not for the whole channel."""
    return f"thread:{thread_id}"


class Approvals(Queries):
    async def add(self, run_id: int, subject: str, details: Json, people: Sequence[Person], expires_at: float) -> int:
        values = {"run_id": run_id, "subject": subject, "details": details, "people": people, "state": "pending"}
        query = insert(approvals).values(**values, created_at=self._now, expires_at=expires_at)
        return int((await self._db.execute(query.returning(approvals.c.id))).scalar_one())

    async def get(self, approval_id: int) -> Approval | None:
        return next(iter(await self._rows(approvals.c.id == approval_id)), None)

    async def pending(self, *, subject: str | None = None, run_id: int | None = None) -> list[Approval]:
        given = ((approvals.c.subject, subject), (approvals.c.run_id, run_id))
        return await self._rows(_PENDING, *(column == value for column, value in given if value is not None))

    async def newest(self, limit: int, offset: int, *, is_open: bool) -> list[Approval]:
        """Those that can still be decided, or all the others."""
        c = approvals.c
        undecided = and_(_PENDING, c.expires_at > self._now)
        ids = select(c.id).where(undecided if is_open else ~undecided).order_by(c.id.desc()).limit(limit).offset(offset)
        return (await self._rows(c.id.in_(list(await self._db.scalars(ids)))))[::-1]

    async def ungranted(self, subjects: Sequence[str]) -> list[Approval]:
        """Those that are open, or were denied."""
        return await self._rows(approvals.c.state.in_(["pending", "denied"]), approvals.c.subject.in_(subjects))

    async def shown_in(self, conversation_id: int, state: ApprovalState = "pending") -> list[Approval]:
        """Those that have a card there."""
        c = outbox.c
        cards = select(c.approval_id).where(c.conversation_id == conversation_id, c.kind == "panel")
        return await self._rows(approvals.c.state == state, approvals.c.id.in_(cards))

    async def unsettled(self) -> list[Approval]:
        """Those that have expired undecided, and those that were approved and have not been acted on."""
        c = approvals.c
        return await self._rows(or_(and_(_PENDING, c.expires_at <= self._now), c.state == "approved"))

    async def approve_all(self, subject: str, by: str) -> list[int]:
        c = approvals.c
        query = update(approvals).where(_PENDING, c.subject == subject, c.expires_at > self._now)
        return list(await self._db.scalars(query.values(state="approved", decided_by=by).returning(c.id)))

    async def move(self, approval_id: int, old: ApprovalState, new: ApprovalState, by: str | None = None) -> bool:
        """False means that it was not in the old state, so that each step is taken once."""
        query = update(approvals).where(approvals.c.id == approval_id, approvals.c.state == old)
        query = query.values(state=new, decided_by=by or approvals.c.decided_by)
        return bool((await self._db.execute(query)).rowcount)

    async def _rows(self, *conditions: ColumnElement[bool]) -> list[Approval]:
        query = select(approvals, *ADDRESS).join_from(approvals, runs)
        query = query.join(conversations, conversations.c.id == runs.c.conversation_id)
        return [
            record(Approval, row, address=Address._make(row[-4:]), people=tuple(map(tuple, row.people)))
            for row in await self._db.execute(query.where(*conditions).order_by(approvals.c.id))
        ]


class Allowances(Queries):
    async def covers(self, place: str, subject: str, approvers: Sequence[str]) -> bool:
        c = allowances.c
        found = exists().where(c.place == place, c.subject == subject, c.approver.in_(approvers))
        return bool(await self._db.scalar(select(found)))

    async def subjects(self, places: Sequence[str], start: str) -> list[str]:
        c = allowances.c
        return list(await self._db.scalars(select(c.subject).where(c.place.in_(places), c.subject.startswith(start))))

    async def add(self, place: str, subject: str, approver: str, by: str) -> None:
        values = {"approver": approver, "granted_by": by, "granted_at": self._now}
        query = self._insert(allowances).values(place=place, subject=subject, **values)
        await self._db.execute(query.on_conflict_do_update(index_elements=["place", "subject"], set_=values))

    async def everything(self, limit: int | None = None, offset: int = 0) -> list[Allowance]:
        query = select(allowances).order_by(allowances.c.id).limit(limit).offset(offset)
        return [record(Allowance, row) for row in await self._db.execute(query)]

    async def remove(self, allowance_id: int) -> Allowance | None:
        query = delete(allowances).where(allowances.c.id == allowance_id).returning(allowances)
        row = (await self._db.execute(query)).first()
        return record(Allowance, row) if row else None
