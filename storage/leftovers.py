"""File work that a deletion of rows has left to do, and which blobs the remaining rows name.

A chore is written in the transaction that deletes, and struck off once it is done, so a kill only postpones it.
"""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any, Literal

from sqlalchemy import ColumnElement, Select, Text, cast, delete, exists, func, or_, select, true

from storage.policy_schema import approvals
from storage.queries import Queries
from storage.retention import HELD, UNDELIVERED
from storage.schema import blobs, deliverables, firings, inbox, notes, outbox, runs, schedules, transcript

ChoreKind = Literal["folder", "notes", "blob", "blobs", "scrub"]
"""Remove a thread's folder, its notes of what is gone, one unused blob or all, or rewrite the database's file."""
Cursor = tuple[int, int]
"""Which table is being read, and the last id that was."""

PAGE = 1000
_CHORES = "(chores)"
_DIGEST = re.compile(r"(?<![0-9a-f])[0-9a-f]{64}(?![0-9a-f])")


@dataclass(frozen=True)
class Chore:
    kind: ChoreKind
    name: str
    """A thread's id or a blob's digest, if it is about one."""
    moment: float


def digests_in(texts: Iterable[str]) -> set[str]:
    """Whatever looks like one, so that a reference counts in any field, and in a record that is damaged."""
    return {digest for text in texts for digest in _DIGEST.findall(text)}


class Leftovers(Queries):
    async def owe(self, kind: ChoreKind, name: str = "", *, moment: float | None = None) -> None:
        value = repr(float(self._now if moment is None else moment))
        query = self._insert(notes).values(platform=_CHORES, key=f"{kind}:{name}", value=value)
        await self._db.execute(query.on_conflict_do_update(index_elements=["platform", "key"], set_={"value": value}))

    async def chores(self, kind: ChoreKind) -> list[Chore]:
        query = select(notes.c.key, notes.c.value).where(notes.c.platform == _CHORES, notes.c.key.like(f"{kind}:%"))
        return [Chore(kind, key.partition(":")[2], float(value)) for key, value in await self._db.execute(query)]

    async def strike_off(self, chore: Chore) -> None:
        """One that has been owed anew since it was read stays."""
        key = f"{chore.kind}:{chore.name}"
        await self._db.execute(delete(notes).filter_by(platform=_CHORES, key=key, value=repr(chore.moment)))

    async def writing_for(self) -> float | None:
        """For how many seconds work has been going that may have stored a blob which no row names yet."""
        running = select(func.min(runs.c.created_at)).where(runs.c.state == "running")
        fetching = select(func.min(outbox.c.created_at)).where(outbox.c.state == "sending", outbox.c.kind == "fetch")
        starts = [start for query in (running, fetching) if (start := await self._db.scalar(query)) is not None]
        return max(0.0, self._now - min(starts)) if starts else None

    async def named(self, cursor: Cursor, *, needed_after: float | None) -> tuple[set[str], Cursor | None]:
        """A page of the digests that rows name, and where the next begins.

        With `needed_after`, only those that unfinished work needs, and those delivered by runs that ended later.
        A reference is only ever copied to a later row, so pages that are read one after another miss none.
        """
        table, after = cursor
        queries = _references(needed_after)
        key = queries[table].selected_columns[0]
        rows = (await self._db.execute(queries[table].where(key > after).order_by(key).limit(PAGE))).all()
        following = (table, rows[-1][0]) if len(rows) == PAGE else (table + 1, 0)
        return digests_in(text for row in rows for text in row[1:]), following if following[0] < len(queries) else None

    async def undelivered_blobs(self) -> list[str]:
        """Those with a row of their own that no run's files refer to any more."""
        query = select(blobs.c.digest).except_(select(deliverables.c.digest))
        return list(await self._db.scalars(query))

    async def forget_blobs(self, digests: Collection[str]) -> None:
        unused = blobs.c.digest.not_in(select(deliverables.c.digest).where(deliverables.c.digest.in_(digests)))
        await self._db.execute(delete(blobs).where(blobs.c.digest.in_(digests), unused))


def _references(needed_after: float | None) -> list[Select[*tuple[Any, ...]]]:
    """Each selects an id, and then text that may hold digests."""

    def if_needed(*conditions: ColumnElement[bool]) -> ColumnElement[bool]:
        return true() if needed_after is None else or_(*conditions)

    held = select(runs.c.id).where(runs.c.thread_id.in_(HELD))
    recent = select(runs.c.id).where(runs.c.finished_at >= (needed_after or 0))
    firing = exists().where(firings.c.schedule_id == schedules.c.id, firings.c.closed_at.is_(None))
    effects = cast(transcript.c.effects, Text)
    return [
        select(inbox.c.id, cast(inbox.c.payload, Text)).where(
            inbox.c.state != "withdrawn", if_needed(inbox.c.state == "pending", inbox.c.run_id.in_(held))
        ),
        select(transcript.c.id, effects).where(effects != "[]", if_needed(transcript.c.run_id.in_(held))),
        select(approvals.c.id, cast(approvals.c.details, Text)).where(if_needed(approvals.c.run_id.in_(held))),
        select(deliverables.c.id, deliverables.c.digest).where(
            if_needed(deliverables.c.run_id.in_(held), deliverables.c.run_id.in_(recent))
        ),
        select(outbox.c.id, cast(outbox.c.payload, Text)).where(if_needed(UNDELIVERED)),
        select(schedules.c.id, schedules.c.terms, schedules.c.carried).where(
            if_needed(schedules.c.state != "deleted", firing)
        ),
    ]
