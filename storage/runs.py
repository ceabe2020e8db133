"""Runs, and the leases and fences that give each to one worker at a time."""

from collections.abc import Collection
from functools import lru_cache
from typing import Any

from sqlalchemy import Select, and_, bindparam, case, exists, func, or_, select, update

from storage.conversations import Conversations
from storage.placements import with_another_worker
from storage.queries import ADDRESS, NOW, Queries, record, unlocked, upsert, within
from storage.records import Address, Ending, LeaseLost, Run, RunState, Scope, Waiting
from storage.schema import conversations, inbox, outbox, runs
from storage.servers import is_live

PATIENCE_SECONDS = 10.0
"""For how long a message waits for the worker that has its thread's sandbox, with its jobs and its browser."""
_ACTIVE = runs.c.state.in_(["queued", "running"])
_LEAD = runs.c.parent_id.is_(None)
_RELEASED = {"owner": None, "lease_until": None, "fence": runs.c.fence + 1}

_RUN, _CONVERSATION = bindparam("run", type_=runs.c.id.type), bindparam("conversation", type_=conversations.c.id.type)
_PENDING = and_(inbox.c.conversation_id == _CONVERSATION, inbox.c.state == "pending")
_LOCK_CONVERSATION = (
    select(conversations.c.id)
    .where(conversations.c.id == _CONVERSATION)
    .with_for_update(skip_locked=True, key_share=True)
)
_FIRST_PENDING = select(inbox.c.principal, inbox.c.message_id).where(_PENDING).order_by(inbox.c.id).limit(1)
_ADD = upsert(runs, lambda new: new.on_conflict_do_nothing().returning(runs.c.id))
_TAKE_PENDING = update(inbox).where(_PENDING).values(state="taken")
_FREE = select(runs.c.id).where(runs.c.id == _RUN, runs.c.state == "queued").with_for_update(skip_locked=True)
_CLAIM = update(runs).where(runs.c.id.in_(_FREE)).values(state="running", fence=runs.c.fence + 1).returning(runs)
_WHERE = select(conversations.c.history_owed, conversations.c.model, *ADDRESS).where(
    conversations.c.id == _CONVERSATION
)
_HOLD = (
    update(runs)
    .where(runs.c.id == _RUN, runs.c.fence == bindparam("held_fence"), runs.c.state == "running")
    .values(reply_to=runs.c.reply_to)  # It changes nothing, and takes the row's lock.
    .returning(runs.c.reply_to)
)
_END = update(runs).where(runs.c.id == _RUN, _ACTIVE).values(_RELEASED)
_STOP_CHILDREN = (
    update(runs).where(runs.c.parent_id == _RUN, runs.c.state == "delegated").values(state="stopped", **_RELEASED)
)
_OURS = and_(runs.c.id.in_(bindparam("held")), runs.c.owner == bindparam("holder"))
_RENEW = update(runs).where(unlocked(runs, _OURS))
_STILL_OURS = select(runs.c.id).where(_OURS)
_REQUEUE = update(runs).where(runs.c.state == "running").values(state="queued", **_RELEASED)
_LEFT = or_(and_(runs.c.owner == bindparam("holder"), runs.c.id.not_in(bindparam("held"))), ~is_live(runs.c.owner, NOW))
_ABANDONED = or_(runs.c.owner.in_(bindparam("dead")), and_(runs.c.lease_until < NOW, _LEFT))
_RECOVER = _REQUEUE.where(unlocked(runs, and_(runs.c.state == "running", _ABANDONED))).values(
    crashes=runs.c.crashes + 1
)


class Runs(Queries):
    async def waiting(self, scope: Scope, owner: str = "") -> list[Waiting]:
        """Everything that could start in that process, oldest first, with interrupted runs ahead of new ones."""
        times = {"now": self._now, "patient_since": self._now - PATIENCE_SECONDS}
        return [Waiting(*row) for query in _waiting(scope, owner) for row in await self._db.execute(query, times)]

    async def most_crashes_running(self) -> int:
        return await self._db.scalar(select(func.max(runs.c.crashes)).where(runs.c.state == "running")) or 0

    async def claim(self, work: Waiting, owner: str, lease: float) -> Run | None:
        """Lease that work. None means that another worker was quicker."""
        run_id = work.run_id or await self._create(work.conversation_id)
        if run_id is None:
            return None
        claim = {"run": run_id, "owner": owner, "lease_until": self._now + lease}
        if (row := (await self._db.execute(_CLAIM, claim)).first()) is None:
            return None
        history_owed, model, *address = (await self._db.execute(_WHERE, {"conversation": row.conversation_id})).one()
        return record(Run, row, address=Address(*address), history_owed=history_owed, model=model)

    async def _create(self, conversation_id: int) -> int | None:
        """Make a run of the pending messages. Taking them now means that a run which fails cannot start again."""
        mine = {"conversation": conversation_id}
        if not await self._db.scalar(_LOCK_CONVERSATION, mine):
            return None
        if (first := (await self._db.execute(_FIRST_PENDING, mine)).first()) is None:
            return None
        new = {
            "thread_id": await Conversations(self._db, self._now).thread(conversation_id),
            "conversation_id": conversation_id,
            "principal": first.principal,
            "reply_to": first.message_id,
            "state": "queued",
            "created_at": self._now,
        }
        run_id: int | None = await self._db.scalar(_ADD[self._dialect], new)
        if run_id is not None:
            await self._db.execute(_TAKE_PENDING, {**mine, "run_id": run_id})
        return run_id

    async def hold(self, run: Run, *, worked: float | None = None, forgive: bool = False) -> str:
        """Begin a write on the run's behalf, and learn which message it replies to. Raises LeaseLost.

        `forgive` clears the count of crashes, for a run that has just shown that it gets somewhere.
        """
        changes = ({"worked": worked} if worked else {}) | ({"crashes": 0} if forgive else {})
        reply_to: str | None = await self._db.scalar(_HOLD, {"run": run.id, "held_fence": run.fence, **changes})
        if reply_to is None:
            raise LeaseLost
        return reply_to

    async def finish(self, run: Run, ending: Ending) -> None:
        await self._end(run.id, ending)

    async def stop(self, run_id: int) -> bool:
        """End the run, whoever holds it. False means that it had ended."""
        return await self._end(run_id, "stopped")

    async def cancel_waiting(self, conversation_id: int, run_id: int | None) -> int:
        """Keep the conversation's pending messages from starting a run. They count as part of the one given."""
        return (await self._db.execute(_TAKE_PENDING, {"conversation": conversation_id, "run_id": run_id})).rowcount

    async def _end(self, run_id: int, ending: Ending) -> bool:
        """Sub-agents that are still at work stop with it."""
        end = {"run": run_id, "finished_at": self._now}
        if not (await self._db.execute(_END, {**end, "state": ending})).rowcount:
            return False
        await self._db.execute(_STOP_CHILDREN, end)
        return True

    async def latest(self, conversation_id: int, *, lock: bool = False) -> RunState | None:
        query = select(runs).where(runs.c.conversation_id == conversation_id, _LEAD)
        query = query.order_by(runs.c.id.desc()).limit(1)
        row = (await self._db.execute(query.with_for_update(key_share=True) if lock else query)).first()
        return record(RunState, row) if row else None

    async def last_ending(self, conversation_id: int) -> Ending | None:
        """How the conversation's last run ended. One whose answer could not all be delivered counts as failed."""
        undelivered = exists().where(outbox.c.run_id == runs.c.id, outbox.c.state == "failed")
        state = case((undelivered, "failed"), else_=runs.c.state)
        query = select(state).where(runs.c.conversation_id == conversation_id, _LEAD, ~_ACTIVE)
        ending: Ending | None = await self._db.scalar(query.order_by(runs.c.id.desc()).limit(1))
        return ending

    async def renew(self, owner: str, run_ids: Collection[int], lease: float) -> set[int]:
        """Extend those leases, and return the runs that this owner still holds."""
        ours = {"held": list(run_ids), "holder": owner}
        await self._db.execute(_RENEW, {**ours, "lease_until": self._now + lease})
        return set(await self._db.scalars(_STILL_OURS, ours))

    async def recover(self, dead_owners: Collection[str], owner: str = "", held: Collection[int] = ()) -> int:
        """Queue again, as crashed, the runs whose owner is dead or whose lease has run out.

        A busy run's row can be locked at every renewal. So a live server alone gives up its runs: those not `held`.
        """
        values = {"dead": list(dead_owners), "holder": owner, "held": list(held), "now": self._now}
        return (await self._db.execute(_RECOVER, values)).rowcount

    async def hand_over(self, owner: str) -> int:
        """Queue again the runs of a process that is stopping in good order."""
        return (await self._db.execute(_REQUEUE.where(runs.c.owner == owner))).rowcount


@lru_cache(maxsize=16)
def _waiting(scope: Scope, owner: str) -> list[Select[*tuple[Any, ...]]]:
    interrupted = (
        select(runs.c.conversation_id, runs.c.principal, runs.c.id, runs.c.crashes)
        .join(conversations, conversations.c.id == runs.c.conversation_id)
        .where(runs.c.state == "queued", within(scope))
        .order_by(runs.c.id)
    )
    firsts = select(func.min(inbox.c.id)).where(inbox.c.state == "pending").group_by(inbox.c.conversation_id)
    busy = exists().where(runs.c.thread_id == conversations.c.thread_id, _ACTIVE)
    elsewhere = with_another_worker(conversations.c.thread_id, owner, NOW)
    is_spoken_for = and_(elsewhere, inbox.c.received_at > bindparam("patient_since"))
    new = (
        select(inbox.c.conversation_id, inbox.c.principal)
        .join(conversations)
        .where(inbox.c.id.in_(firsts), within(scope), ~busy, ~is_spoken_for)
        .order_by(inbox.c.id)
    )
    return [interrupted, new]
