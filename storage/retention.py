"""Deleting what has passed its age. Each method does one small batch, and none touches what accepted work needs."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import (
    Column,
    ColumnElement,
    Delete,
    Select,
    Text,
    Update,
    and_,
    cast,
    delete,
    exists,
    false,
    func,
    null,
    or_,
    select,
    tuple_,
    union_all,
    update,
)

from storage.approvals import thread_place
from storage.conversations import Conversations
from storage.policy_schema import allowances, approvals, audit, spending, tallies
from storage.queries import Queries
from storage.records import Json
from storage.schema import (
    calls,
    conversations,
    deliverables,
    findings,
    firings,
    inbox,
    model_calls,
    outbox,
    runs,
    schedules,
    sources,
    threads,
    transcript,
)
from storage.web_schema import web_threads

ROWS = 500
RUNS = 50

UNDELIVERED = outbox.c.state.in_(["pending", "sending"])
WORDED = inbox.c.state.in_(["held", "pending", "taken", "read", "overheard", "noted"])
WITHDRAWN: Json = {"state": "withdrawn", "payload": {}, "people": None}
"""The row stays for its key. In this state a redelivery, an edit and `retry` all leave it alone."""
_OPEN_APPROVAL = approvals.c.state.in_(["pending", "approved"])
_LEAD = runs.c.parent_id.is_(None)
_QUOTES = ("arguments", "words")


def _held() -> Select[*tuple[Any, ...]]:
    run, here = runs.alias(), conversations.alias()
    of_runs = [
        select(run.c.id).where(run.c.state.in_(["queued", "running"])),
        select(approvals.c.run_id).where(_OPEN_APPROVAL),
        select(outbox.c.run_id).where(UNDELIVERED),
        select(firings.c.run_id).where(firings.c.closed_at.is_(None)),
    ]
    of_conversations = [
        select(inbox.c.conversation_id).where(inbox.c.state == "pending"),
        select(outbox.c.conversation_id).where(UNDELIVERED, outbox.c.kind == "fetch"),
    ]
    each = union_all(
        *(select(run.c.thread_id).where(run.c.id.in_(ids.correlate(None))) for ids in of_runs),
        *(select(here.c.thread_id).where(here.c.id.in_(ids.correlate(None))) for ids in of_conversations),
    ).subquery()
    return select(each.c.thread_id).where(each.c.thread_id.is_not(None))


HELD = _held()
"""The threads with a message to read, a run to finish, an approval to settle or a post to send."""

_HAS_WORDS = or_(
    exists().where(transcript.c.run_id == runs.c.id),
    # With `|| ''`, SQLite looks by the run and not by the state.
    exists().where(inbox.c.run_id == runs.c.id, (inbox.c.state + "") != "withdrawn"),
)


@dataclass(frozen=True)
class Spent:
    """A lead's run that has nothing left but its row."""

    id: int
    thread_id: str
    is_last: bool
    finished_at: float


class Retention(Queries):
    async def is_held(self, thread_id: str) -> bool:
        held = HELD.subquery()
        return bool(await self._db.scalar(select(exists().where(held.c.thread_id == thread_id))))

    async def claim(self, thread_id: str) -> bool:
        """Keep a run from starting in the thread until this transaction ends. False means that it is held."""
        query = select(conversations.c.id).where(conversations.c.thread_id == thread_id).order_by(conversations.c.id)
        for conversation_id in list(await self._db.scalars(query)):
            await Conversations(self._db, self._now).lock(conversation_id)
        return not await self.is_held(thread_id)

    async def has_thread(self, thread_id: str) -> bool:
        return bool(await self._db.scalar(select(exists().where(threads.c.id == thread_id))))

    async def has_lost_words(self, thread_id: str, until_id: int) -> bool:
        """Whether any of the thread's runs before that one has lost its transcript, or is gone altogether."""
        # A thread is made in the transaction of its first run.
        first = select(func.min(runs.c.created_at)).where(runs.c.thread_id == thread_id).scalar_subquery()
        is_older = exists().where(threads.c.id == thread_id, threads.c.created_at < first)
        # But for one of the web's, where only a message that has lost its run tells of that.
        here = inbox.c.conversation_id.in_(select(conversations.c.id).where(conversations.c.thread_id == thread_id))
        orphan = exists().where(here, inbox.c.state == "withdrawn", inbox.c.run_id.is_(None))
        gone = and_(is_older, or_(~exists().where(web_threads.c.id == thread_id), orphan))
        has_begun = or_(runs.c.state != "stopped", exists().where(model_calls.c.run_id == runs.c.id))
        emptied = exists().where(runs.c.thread_id == thread_id, runs.c.id < until_id, _LEAD, has_begun, ~_HAS_WORDS)
        return bool(await self._db.scalar(select(or_(gone, emptied))))

    async def with_old_words(self, before: float) -> list[tuple[str, float]]:
        """The threads that have any, each with the end of its oldest such run."""
        query = select(runs.c.thread_id, func.min(runs.c.finished_at))
        query = query.where(_LEAD, runs.c.finished_at < before, _HAS_WORDS).group_by(runs.c.thread_id)
        return [(thread_id, oldest) for thread_id, oldest in await self._db.execute(query)]

    async def summaries(self, thread_id: str, kind: str) -> list[int]:
        """The lead's messages with an effect of that kind."""
        likely = cast(transcript.c.effects, Text).contains(f'"{kind}"', autoescape=True)
        query = select(transcript.c.id, transcript.c.effects).join(runs).where(runs.c.thread_id == thread_id, _LEAD)
        rows = await self._db.execute(query.where(likely))
        return [entry_id for entry_id, effects in rows if any(effect["kind"] == kind for effect in effects)]

    async def drop_words(self, thread_id: str, before: float, summary_kind: str) -> int:
        """Of a claimed thread's oldest runs, each whole, so that no call is parted from its result. Returns how many.

        Every summary retells the thread from its start, so those go too, and the next run reads all that is left.
        """
        mine = and_(runs.c.thread_id == thread_id, _LEAD)
        query = select(runs.c.id).where(mine, runs.c.finished_at < before, _HAS_WORDS).order_by(runs.c.id)
        if not (leads := list(await self._db.scalars(query.limit(RUNS)))):
            return 0
        family = _family(leads)
        for table in (calls, transcript, approvals):
            await self._db.execute(delete(table).where(table.c.run_id.in_(family)))
        await self._db.execute(update(inbox).where(inbox.c.run_id.in_(leads)).values(WITHDRAWN))
        traced = update(model_calls).where(model_calls.c.run_id.in_(family))
        await self._db.execute(traced.values(extra=[], output=null(), error=null()))
        await self._db.execute(
            delete(transcript).where(transcript.c.id.in_(await self.summaries(thread_id, summary_kind)))
        )
        written = and_(model_calls.c.run_id.in_(select(runs.c.id).where(mine)), model_calls.c.purpose == "summary")
        await self._db.execute(update(model_calls).where(written).values(output=null()))
        await self._db.execute(update(threads).where(threads.c.id == thread_id).values(since_run_id=0))
        return len(leads)

    async def set_effects(self, entry_id: int, effects: Sequence[Json]) -> None:
        await self._db.execute(update(transcript).where(transcript.c.id == entry_id).values(effects=effects))

    async def drop_findings(self, thread_id: str, before: float) -> None:
        await self._db.execute(delete(findings).where(findings.c.thread_id == thread_id, findings.c.noted_at < before))

    async def drop_sources(self, thread_id: str) -> None:
        await self._db.execute(delete(sources).where(sources.c.thread_id == thread_id))

    async def drop_unread(self, before: float) -> int:
        """Messages that no run read, and that none is waiting to."""
        c, other = inbox.c, inbox.alias()
        busy = union_all(
            select(other.c.conversation_id).where(other.c.state == "pending"),
            select(runs.c.conversation_id).where(runs.c.state.in_(["queued", "running"])),
        )
        which = (WORDED, c.state != "pending", c.run_id.is_(None), c.received_at < before)
        return await self._some(update(inbox).values(WITHDRAWN), [c.id], *which, c.conversation_id.not_in(busy))

    async def drop_posts(self, before: float) -> int:
        c = outbox.c
        in_use = exists().where(runs.c.id == c.run_id, or_(runs.c.finished_at >= before, runs.c.thread_id.in_(HELD)))
        asking = exists().where(approvals.c.id == c.approval_id, _OPEN_APPROVAL)
        return await self._some(delete(outbox), [c.id], ~UNDELIVERED, c.created_at < before, ~in_use, ~asking)

    async def drop_results(self, before: float) -> int:
        """What schedules' histories quote."""
        c = firings.c
        return await self._some(update(firings).values(detail=""), [c.id], c.closed_at < before, c.detail != "")

    async def drop_quotes(self, before: float) -> int:
        """What the audit log quotes of messages and calls. A call that people were asked about keeps its arguments."""
        c, text = audit.c, cast(audit.c.detail, Text)
        quotes = and_(or_(*(text.contains(f'"{key}":') for key in _QUOTES)), ~text.contains('"approval":'))
        in_use = exists().where(runs.c.id == c.run_id, runs.c.thread_id.in_(HELD))
        query = select(c.id, c.detail).where(c.at < before, quotes, ~in_use)
        rows = (await self._db.execute(query.limit(ROWS))).all()
        for entry_id, detail in rows:
            rest = {key: value for key, value in detail.items() if key not in _QUOTES}
            await self._db.execute(update(audit).where(c.id == entry_id).values(detail=rest))
        return len(rows)

    async def drop_terms(self, before: float) -> int:
        """Of schedules that are deleted, and were last due before then."""
        c = schedules.c
        is_late = or_(firings.c.closed_at.is_(None), firings.c.closed_at >= before)
        idle = ~exists().where(firings.c.schedule_id == c.id, is_late)
        blank = update(schedules).values(terms="{}", carried="{}", reason="")
        return await self._some(blank, [c.id], c.state == "deleted", c.terms != "{}", c.created_at < before, idle)

    async def drop_calls(self, before: float) -> int:
        """The model and tool calls of runs that ended before then. Returns of how many runs."""
        is_traced = or_(*(exists().where(table.c.run_id == runs.c.id) for table in (model_calls, calls)))
        query = select(runs.c.id).where(_LEAD, runs.c.finished_at < before, is_traced, runs.c.thread_id.not_in(HELD))
        leads = list(await self._db.scalars(query.order_by(runs.c.id).limit(RUNS)))
        for table in (model_calls, calls) if leads else ():
            await self._db.execute(delete(table).where(table.c.run_id.in_(_family(leads))))
        return len(leads)

    async def drop_firings(self, before: float) -> int:
        return await self._some(delete(firings), [firings.c.id], firings.c.closed_at < before)

    async def spent(self, before: float, files_before: float | None, after_id: int) -> list[Spent]:
        """A run's row is all that refers to the files that it delivered, so it lasts as long as they do."""
        later = runs.alias()
        is_last = ~exists().where(
            later.c.thread_id == runs.c.thread_id, later.c.id > runs.c.id, later.c.parent_id.is_(None)
        )
        files_are_old = false() if files_before is None else runs.c.finished_at < files_before
        query = select(runs.c.id, runs.c.thread_id, is_last, runs.c.finished_at).where(
            _LEAD,
            runs.c.id > after_id,
            runs.c.finished_at < before,
            ~_HAS_WORDS,
            or_(files_are_old, ~exists().where(deliverables.c.run_id == runs.c.id)),
        )
        return [Spent(*row) for row in await self._db.execute(query.order_by(runs.c.id).limit(ROWS))]

    async def drop_run(self, run: Spent) -> bool:
        """Of a claimed thread. Returns whether the thread has gone with it, which its conversation then starts anew."""
        family = list(await self._db.scalars(_family([run.id])))
        await self._db.execute(delete(tallies).where(tallies.c.scope.in_([f"run:{each}" for each in family])))
        await self._db.execute(delete(runs).where(runs.c.id.in_(family)))
        is_empty = ~exists().where(runs.c.thread_id == run.thread_id)
        await self._db.execute(delete(allowances).where(allowances.c.place == thread_place(run.thread_id), is_empty))
        return bool((await self._db.execute(delete(threads).where(threads.c.id == run.thread_id, is_empty))).rowcount)

    async def is_alone(self, run: Spent) -> bool:
        others = exists().where(runs.c.thread_id == run.thread_id, _LEAD, runs.c.id != run.id)
        return not await self._db.scalar(select(others))

    async def drop_audit(self, before: float) -> int:
        return await self._some(delete(audit), [audit.c.id], audit.c.at < before)

    async def drop_spending(self, first_day: str) -> int:
        going = exists().where(runs.c.id == spending.c.run_id, runs.c.finished_at.is_(None))
        return await self._some(delete(spending), [spending.c.id], spending.c.day < first_day, ~going)

    async def drop_tallies(self, first_day: str) -> int:
        """Of the days before that one, and of the months before its month."""
        period = tallies.c.period
        is_past = or_(*(and_(func.length(period) == len(edge), period < edge) for edge in (first_day, first_day[:7])))
        return await self._some(delete(tallies), [tallies.c.scope, period], is_past)

    async def _some(self, change: Delete | Update, key: Sequence[Column[Any]], *which: ColumnElement[bool]) -> int:
        """The conditions stand twice, so that PostgreSQL checks them again on a row that it had to wait for."""
        batch = select(*key).where(*which).limit(ROWS).correlate(None)
        return (await self._db.execute(change.where(tuple_(*key).in_(batch), *which))).rowcount


def _family(leads: Collection[int]) -> Select[*tuple[Any, ...]]:
    return select(runs.c.id).where(or_(runs.c.id.in_(leads), runs.c.parent_id.in_(leads)))
