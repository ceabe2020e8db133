"""Taking one person's identity out of the records that outlive their words: access, spending and the audit log."""

import json
import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from sqlalchemy import ColumnElement, Table, Text, and_, cast, delete, func, or_, select, update

from storage.knowledge.schema import documents
from storage.policy_schema import allowances, approvals, audit, grants, pairings, spending, tallies
from storage.queries import Queries
from storage.schema import inbox, notes, outbox, runs
from storage.web_schema import sign_ins

ERASED = "erased"
"""Stands where a principal stood. It has no platform, so it is nobody's."""
_SHORTEST_NUMBER = 6
"""An id with fewer digits could be any figure, so it counts only after its platform's name."""


@dataclass(frozen=True)
class Person:
    platform: str
    id: str

    @property
    def principal(self) -> str:
        return f"{self.platform}:{self.id}"

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        is_vague = self.id.isdecimal() and len(self.id) < _SHORTEST_NUMBER
        bare = "" if is_vague else rf"|(?<![\w.-]){re.escape(self.id)}"
        return re.compile(rf"(?:(?<!\w){re.escape(self.principal)}{bare})(?!\w)")

    def without(self, value: Any) -> Any:
        """A text, or anything that JSON can hold, with their id replaced."""
        match value:
            case str():
                return self._pattern.sub(ERASED, value)
            case int() if self._pattern.fullmatch(str(value)):
                return ERASED
            case list():
                return list(map(self.without, value))
            case dict():
                return {self.without(key): self.without(each) for key, each in value.items()}
            case _:
                return value


@dataclass(frozen=True)
class Records:
    """What there is of a person."""

    pairing: bool
    role: str | None
    approvals: int
    spending: int
    audit: int


class Identity(Queries):
    async def records(self, person: Person) -> Records:
        who = person.principal
        return Records(
            pairing=bool(await self._count(pairings, pairings.c.principal == who)),
            role=await self._db.scalar(select(grants.c.role).where(grants.c.subject == who)),
            approvals=len(await self._approvals(person)),
            spending=await self._count(spending, spending.c.principal == who),
            audit=await self._count(audit, _own(person)) + len(await self._mentions(person)),
        )

    async def is_known(self, person: Person) -> bool:
        """Whether anything names them that `records` does not count."""
        return any([await self._count(column.table, column == person.principal) for column in _NAMING]) or bool(
            await self._count(tallies, _tallies(person))
        )

    async def drop_details(self, person: Person, thread_ids: Collection[str]) -> None:
        """The audit log's details of their runs, which tell what they asked for, whoever acted."""
        theirs = select(runs.c.id).where(runs.c.thread_id.in_(thread_ids), runs.c.principal == person.principal)
        await self._db.execute(update(audit).where(audit.c.run_id.in_(theirs)).values(detail={}))

    async def remove(self, person: Person) -> None:
        who = person.principal
        for approval_id in await self._approvals(person):
            await self._db.execute(delete(outbox).where(outbox.c.approval_id == approval_id))
            await self._db.execute(delete(approvals).where(approvals.c.id == approval_id))
        await self._db.execute(delete(sign_ins).where(sign_ins.c.principal == who))
        await self._db.execute(delete(pairings).where(pairings.c.principal == who))
        await self._db.execute(delete(grants).where(grants.c.subject == who, grants.c.role != "revoked"))
        await self._db.execute(delete(allowances).where(allowances.c.place == who))
        await self._db.execute(delete(tallies).where(_tallies(person)))
        for column in _NAMING:
            await self._db.execute(update(column.table).where(column == who).values({column: ERASED}))
        rows = await self._db.execute(select(inbox.c.id, inbox.c.people).where(_may_name(inbox.c.people, person)))
        for row_id, people in rows.all():
            # Without the places by which they were admitted, so that what is left carries no authority.
            nameless = [[ERASED] if who in ids else person.without(ids) for ids in people]
            await self._db.execute(update(inbox).where(inbox.c.id == row_id).values(people=nameless))
        await self._db.execute(update(audit).where(_own(person)).values(detail={}))
        for column in (audit.c.actor, audit.c.subject, audit.c.place):
            await self._db.execute(update(audit).where(column == who).values({column: ERASED}))
        for entry_id, values in (await self._mentions(person, own_too=True)).items():
            await self._db.execute(update(audit).where(audit.c.id == entry_id).values(values))

    async def remove_from_notes(self, person: Person) -> None:
        """An adapter may note a list of the newest messages, whole, in case more parts of them follow a restart."""
        here = notes.c.platform == person.platform
        query = select(notes.c.key, notes.c.value).where(here, _may_name(notes.c.value, person)).with_for_update()
        for key, value in (await self._db.execute(query)).all():
            try:
                noted = json.loads(value)
            except ValueError:
                continue
            if (rest := _unlisted(noted, person.id)) != noted:
                await self._db.execute(update(notes).where(here, notes.c.key == key).values(value=json.dumps(rest)))

    async def _approvals(self, person: Person) -> list[int]:
        c = approvals.c
        own = c.run_id.in_(select(runs.c.id).where(runs.c.principal == person.principal))
        rows = await self._db.execute(select(c.id, c.people, own).where(or_(own, _may_name(c.people, person))))
        return [each for each, people, is_own in rows if is_own or any(person.principal in ids for ids in people)]

    async def _mentions(self, person: Person, *, own_too: bool = False) -> dict[int, dict[str, Any]]:
        """By id, the audit entries that hold their id somewhere, as they are without it."""
        columns = (audit.c.actor, audit.c.subject, audit.c.place, audit.c.detail)
        query = select(audit.c.id, *columns).where(or_(*(_may_name(column, person) for column in columns)))
        found = {}
        for entry_id, *values in await self._db.execute(query if own_too else query.where(~_own(person))):
            if (nameless := person.without(values)) != values:
                found[entry_id] = {column.name: value for column, value in zip(columns, nameless, strict=True)}
        return found

    async def _count(self, table: Table, which: ColumnElement[bool]) -> int:
        return await self._db.scalar(select(func.count()).select_from(table).where(which)) or 0


_NAMING = (
    approvals.c.decided_by,
    grants.c.granted_by,
    allowances.c.granted_by,
    allowances.c.approver,
    documents.c.added_by,
    spending.c.principal,
    # On some platforms a private chat has its person's id.
    spending.c.place,
)


def _unlisted(value: Any, person_id: str) -> Any:
    """Without the records, in any list, that hold that id."""
    if isinstance(value, dict):
        return {key: _unlisted(each, person_id) for key, each in value.items()}
    if isinstance(value, list):
        return [each for each in value if not (isinstance(each, dict) and _holds(each, person_id))]
    return value


def _holds(value: Any, person_id: str) -> bool:
    if isinstance(value, dict | list):
        return any(_holds(each, person_id) for each in (value.values() if isinstance(value, dict) else value))
    return str(value) == person_id


def _own(person: Person) -> ColumnElement[bool]:
    return or_(audit.c.actor == person.principal, audit.c.subject == person.principal)


def _may_name(column: ColumnElement[Any], person: Person) -> ColumnElement[bool]:
    return cast(column, Text).contains(person.id, autoescape=True)


def _tallies(person: Person) -> ColumnElement[bool]:
    """Their own, and those of a private chat with their id. SQLite's LIKE would ignore case."""
    ending = f":{person.principal}"
    tail = func.substr(tallies.c.scope, func.length(tallies.c.scope) - len(ending) + 1)
    return and_(tail == ending, func.length(tallies.c.scope) > len(ending))
