"""The one door out. A row is pending, then sending under a lease, then sent, dropped or failed."""

import secrets
from collections.abc import Collection, Sequence
from functools import lru_cache
from typing import Any, Literal

from sqlalchemy import ColumnElement, Select, Text, and_, bindparam, case, exists, func, insert, or_, select, update

from storage.queries import ADDRESS, NOW, Queries, record, unlocked, within
from storage.records import Address, Head, Json, OutboxRow, PartKind, Scope
from storage.schema import conversations, outbox, runs

_DUE = case((outbox.c.state == "sending", "sending"), else_="pending")
_ADD = insert(outbox)
_CLAIM = (
    update(outbox)
    .where(outbox.c.id == bindparam("row"), outbox.c.state == "pending", outbox.c.not_before <= NOW)
    .values(state="sending", fence=outbox.c.fence + 1)
    .returning(outbox)
)
_REVISED = {
    "state": case((outbox.c.state == "sent", "pending"), else_=outbox.c.state),
    "revision": outbox.c.revision + 1,
}
_QUESTIONS = and_(outbox.c.conversation_id == bindparam("conversation"), outbox.c.kind == "question")
_CLOSE_QUESTIONS = update(outbox).where(_QUESTIONS).values(kind="answered", **_REVISED)
_REVISE_CARD = update(outbox).where(outbox.c.run_id == bindparam("run"), outbox.c.kind == "card").values(_REVISED)
# A row that was revised during its attempt is due again, however that attempt ended.
_SETTLE = (
    update(outbox)
    .where(outbox.c.id == bindparam("row"), outbox.c.fence == bindparam("held_fence"), outbox.c.state == "sending")
    .values(
        owner=None,
        lease_until=None,
        state=case((outbox.c.revision == bindparam("sent_revision"), bindparam("ending", type_=Text)), else_="pending"),
    )
)
_ABANDONED = or_(outbox.c.owner.in_(bindparam("dead")), outbox.c.lease_until < NOW)
# Only a post can be doubled. An edit is simply made again.
_UNSURE = outbox.c.message_id.is_(None)
# An owner that is only paused may yet make its post, after we have looked for that in vain.
# Its list has a second name, since SQLAlchemy writes an empty one in the same way for IN and NOT IN if they share one.
_MAY_YET_POST = and_(_UNSURE, outbox.c.owner.not_in(bindparam("gone")), outbox.c.kind.not_in(["preview", "discarded"]))
_RECOVER = (
    update(outbox)
    .where(unlocked(outbox, and_(outbox.c.state == "sending", _ABANDONED)))
    .values(state="pending", owner=None, lease_until=None)
    .values(unsure=_UNSURE, repeat=or_(outbox.c.repeat, _MAY_YET_POST))
)


class Outbox(Queries):
    async def add(
        self,
        conversation_id: int,
        parts: Sequence[tuple[PartKind, Json]],
        reply_to: str,
        run_id: int | None = None,
        *,
        fallback_id: int | None = None,
    ) -> None:
        common = {"conversation_id": conversation_id, "run_id": run_id, "reply_to": reply_to, "created_at": self._now}
        common |= {"fallback_id": fallback_id, "state": "pending"}
        rows = [
            {**common, "key": _key(), "kind": kind, "payload": payload, "approval_id": payload.get("approval")}
            for kind, payload in parts
        ]
        if rows:
            await self._db.execute(_ADD, rows)

    async def add_one(self, conversation_id: int, kind: PartKind, payload: Json, reply_to: str) -> int:
        """One that belongs to no run. Returns its id."""
        await self.add(conversation_id, [(kind, payload)], reply_to)
        newest = select(func.max(outbox.c.id)).where(outbox.c.conversation_id == conversation_id, outbox.c.kind == kind)
        return int(await self._db.scalar(newest) or 0)

    async def card(self, run_id: int) -> Json | None:
        query = select(outbox.c.payload).where(outbox.c.run_id == run_id, outbox.c.kind == "card")
        payload: Json | None = await self._db.scalar(query)
        return payload

    async def find(self, platform: str, key: str) -> OutboxRow | None:
        query = select(outbox).join(conversations).where(outbox.c.key == key, conversations.c.platform == platform)
        row = (await self._db.execute(query)).first()
        return record(OutboxRow, row) if row else None

    async def of_approval(self, approval_id: int) -> list[OutboxRow]:
        """Its cards. The one in the thread has the run's id, and the admins' copies have none."""
        query = select(outbox).where(outbox.c.approval_id == approval_id).order_by(outbox.c.id)
        return [record(OutboxRow, row) for row in await self._db.execute(query)]

    async def revise_card(self, run_id: int, payload: Json) -> bool:
        """Replace the state of the run's card. False means that it has none."""
        return bool((await self._db.execute(_REVISE_CARD, {"run": run_id, "payload": payload})).rowcount)

    async def revise_panel(self, row_id: int, payload: Json) -> bool:
        """False means that it is gone."""
        return await self._revise(outbox.c.id == row_id, payload=payload)

    async def failure(self, run_id: int) -> tuple[PartKind, str] | None:
        """The first of the run's parts that could not be delivered, and why."""
        query = select(outbox.c.kind, outbox.c.error).where(outbox.c.run_id == run_id, outbox.c.state == "failed")
        row = (await self._db.execute(query.order_by(outbox.c.id).limit(1))).first()
        return (row.kind, row.error) if row else None

    async def revise_preview(self, run_id: int, payload: Json) -> bool:
        return await self._revise(_of(run_id, "preview"), payload=payload)

    async def finalise_preview(self, run_id: int, text: Json) -> bool:
        """Make the run's preview the first part of its answer. False means that it has none that is a message."""
        c = outbox.c
        posted = and_(_of(run_id, "preview"), c.message_id.is_not(None))
        return await self._revise(posted, kind="text", payload=text, state=_DUE, not_before=0, failures=0, doubts=0)

    async def discard_preview(self, run_id: int) -> None:
        await self._revise(_of(run_id, "preview"), kind="discarded", state=_DUE)

    async def is_asking(self, conversation_id: int) -> bool:
        return bool(await self._db.scalar(select(exists().where(_QUESTIONS)), {"conversation": conversation_id}))

    async def close_questions(self, conversation_id: int) -> bool:
        return bool((await self._db.execute(_CLOSE_QUESTIONS, {"conversation": conversation_id})).rowcount)

    async def answer_question(self, row: OutboxRow, text: Json) -> bool:
        """Close one question, and change what it says. False means that it was closed already."""
        return await self._revise(
            and_(outbox.c.id == row.id, outbox.c.kind == "question"), kind="answered", payload=text
        )

    async def _revise(self, which: ColumnElement[bool], **values: object) -> bool:
        """Change rows, so that those already sent are due again."""
        return bool((await self._db.execute(update(outbox).where(which).values({**_REVISED, **values}))).rowcount)

    async def heads(self, scope: Scope) -> list[Head]:
        return [record(Head, row, address=Address._make(row[-4:])) for row in await self._db.execute(_heads(scope))]

    async def claim(self, row_id: int, owner: str, lease: float) -> OutboxRow | None:
        """Lease a row. Commit this before the call, so that a row found abandoned has an unknown outcome."""
        claim = {"row": row_id, "now": self._now, "owner": owner, "lease_until": self._now + lease}
        row = (await self._db.execute(_CLAIM, claim)).first()
        return record(OutboxRow, row) if row else None

    async def sent(self, row: OutboxRow, message_id: str | None) -> bool:
        cleared = {"failures": 0, "doubts": 0, "unsure": False, "error": None}
        # Or a later edit would take the mark away, while the first copy is still there.
        cleared |= {"repeat": row.repeat} if row.kind != "card" else {}
        return await self._settle(row, "sent", message_id=message_id, sent_at=self._now, **cleared)

    async def overtaken(self, card: OutboxRow) -> None:
        """A call that outlasted its lease may show an old state, or have made a second card. Bring that up to date."""
        query = select(outbox.c.payload, outbox.c.message_id).where(outbox.c.id == card.id).with_for_update()
        if (now := (await self._db.execute(query)).first()) is None:
            return
        if now.message_id == card.message_id:
            await self._revise(outbox.c.id == card.id)
            return
        copy = {"conversation_id": card.conversation_id, "run_id": card.run_id, "reply_to": card.reply_to}
        copy |= {"key": _key(), "kind": "card", "message_id": card.message_id, "state": "pending"}
        await self._db.execute(insert(outbox).values(**copy, payload=now.payload, created_at=self._now))

    async def retry(self, row: OutboxRow, wait: float, error: str, *, new_key: bool = False) -> bool:
        """Put the row back in line, with what this attempt has learned about it.

        A message that replaces a lost one needs a `new_key`, or the platform would take it for the same.
        """
        return await self._settle(
            row,
            "pending",
            key=_key() if new_key else row.key,
            not_before=self._now + wait,
            error=error,
            failures=row.failures,
            doubts=row.doubts,
            unsure=row.unsure,
            repeat=row.repeat,
            plain=row.plain,
            message_id=row.message_id,
        )

    async def recast(self, row: OutboxRow, kind: PartKind, payload: Json) -> bool:
        """Put the row back in its place in line, as another kind of part."""
        return await self._settle(row, "pending", kind=kind, payload=payload)

    async def close(self, row: OutboxRow, state: Literal["dropped", "failed"], error: str | None = None) -> bool:
        """A payload's `if_failed` holds the arguments of an `add`, for a post that must not go to a fallback itself."""
        is_closed = await self._settle(row, state, error=error)
        if is_closed and state == "failed" and "if_failed" in row.payload:
            await self.add(**row.payload["if_failed"])
        return is_closed

    async def _settle(self, row: OutboxRow, state: str, **values: object) -> bool:
        """False means that the lease was lost, and nothing was written."""
        which = {"row": row.id, "held_fence": row.fence, "sent_revision": row.revision}
        values = {**which, "ending": state, "streaming": row.streaming, **values}
        return bool((await self._db.execute(_SETTLE, values)).rowcount)

    async def renew(self, owner: str, row_ids: Collection[int], lease: float) -> None:
        query = update(outbox).where(unlocked(outbox, and_(outbox.c.id.in_(row_ids), outbox.c.owner == owner)))
        await self._db.execute(query.values(lease_until=self._now + lease))

    async def recover(self, dead_owners: Collection[str]) -> int:
        """Put back, with an unknown outcome, the rows whose owner is dead or whose lease has run out."""
        values = {"dead": list(dead_owners), "gone": list(dead_owners), "now": self._now}
        return (await self._db.execute(_RECOVER, values)).rowcount


@lru_cache(maxsize=16)
def _heads(scope: Scope) -> Select[*tuple[Any, ...]]:
    c = outbox.c
    is_open = c.state.in_(["pending", "sending"])
    in_line = or_(
        c.kind.in_(["text", "file", "question", "fetch", "headline"]),
        and_(c.kind.in_(["answered", "panel"]), c.message_id.is_(None)),
    )
    first_answers = select(func.min(c.id)).where(is_open, in_line).group_by(c.conversation_id)
    going = exists().where(runs.c.id == c.run_id, runs.c.finished_at.is_(None))
    facts = {
        "sending": c.state == "sending",
        "posted": c.message_id.is_not(None),
        "in_line": in_line,
        "interim": and_(c.kind.in_(["card", "preview"]), going),
        "principal": select(runs.c.principal).where(runs.c.id == c.run_id).scalar_subquery(),
    }
    columns = (c.id, c.conversation_id, c.kind, c.not_before, c.streaming, c.sent_at)
    return (
        select(*columns, *(fact.label(name) for name, fact in facts.items()), *ADDRESS)
        .join(conversations)
        .where(c.id.in_(first_answers.union_all(select(c.id).where(is_open, ~in_line))), within(scope))
        .order_by(c.id)
    )


def _of(run_id: int, kind: PartKind) -> ColumnElement[bool]:
    return and_(outbox.c.run_id == run_id, outbox.c.kind == kind)


def _key() -> str:
    return secrets.token_hex(12)
