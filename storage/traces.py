"""The record of model calls, and reading back everything that a run did."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from sqlalchemy import ColumnElement, Integer, Text, bindparam, cast, func, insert, or_, select, true, update

from storage.queries import ADDRESS, Queries, record
from storage.records import Address, Blob, Deliverable, Ending, Finding, Json, ModelInput, Usage
from storage.schema import (
    blobs,
    calls,
    conversations,
    deliverables,
    findings,
    inbox,
    model_calls,
    prompts,
    runs,
    transcript,
)

_START = insert(model_calls).returning(model_calls.c.id)
_FINISH = update(model_calls).where(model_calls.c.id == bindparam("call"))


@dataclass(frozen=True)
class TracedRun:
    """A lead's run or a sub-agent's. `usage` and `steps` include those of its sub-agents."""

    id: int
    parent_id: int | None
    parent_step: int | None
    parent_index: int | None
    thread_id: str
    conversation_id: int
    address: Address
    principal: str
    state: Literal["queued", "running", "delegated"] | Ending
    request: Json
    """The inbox's payload of the message that started it, if one did."""
    created_at: float
    finished_at: float | None
    steps: int
    usage: Usage


@dataclass(frozen=True)
class TracedModelCall:
    id: int
    run_id: int
    step: int
    given: ModelInput
    started_at: float
    finished_at: float | None
    reply_id: int | None
    output: Json | None
    error: str | None
    usage: Usage


@dataclass(frozen=True)
class TracedToolCall:
    run_id: int
    step: int
    index: int
    started_at: float
    finished_at: float | None
    result_id: int | None
    tokens: int | None


class Traces(Queries):
    async def keep_prompt(self, digest: str, system: str, tools: Sequence[Json]) -> None:
        query = self._insert(prompts).values(digest=digest, system=system, tools=tools)
        await self._db.execute(query.on_conflict_do_nothing())

    async def start(self, run_id: int, step: int, given: ModelInput) -> int:
        values = {**vars(given), **vars(Usage(0, 0)), "run_id": run_id, "step": step, "started_at": self._now}
        call_id: int = (await self._db.execute(_START, values)).scalar_one()
        return call_id

    async def finish(
        self,
        call_id: int,
        usage: Usage | None,
        *,
        reply_id: int | None = None,
        output: Json | None = None,
        error: str | None = None,
    ) -> None:
        """`output` is for a reply that is in no transcript."""
        values = {"finished_at": self._now, "reply_id": reply_id, "output": output, "error": error}
        await self._db.execute(_FINISH, {"call": call_id, **values, **(vars(usage) if usage else {})})

    async def newest(
        self,
        limit: int,
        states: Sequence[str] = (),
        *,
        platform: str | None = None,
        principal: str | None = None,
        thread_id: str | None = None,
        offset: int = 0,
    ) -> list[TracedRun]:
        """The leads' runs, in any of these states. The newest are chosen, and come oldest first."""
        newest = select(runs.c.id).where(runs.c.parent_id.is_(None), runs.c.state.in_(states) if states else true())
        given = ((conversations.c.platform, platform), (runs.c.principal, principal), (runs.c.thread_id, thread_id))
        newest = newest.join(conversations, conversations.c.id == runs.c.conversation_id)
        newest = newest.where(*(column == value for column, value in given if value is not None))
        ids = list(await self._db.scalars(newest.order_by(runs.c.id.desc()).limit(limit).offset(offset)))
        return await self._runs(runs.c.id.in_(ids))

    async def run(self, run_id: int) -> TracedRun | None:
        return next(iter(await self._runs(runs.c.id == run_id)), None)

    async def children(self, run_id: int) -> list[TracedRun]:
        return await self._runs(runs.c.parent_id == run_id)

    async def model_calls(self, run_id: int) -> list[TracedModelCall]:
        """Those of its sub-agents too."""
        query = select(model_calls).join(runs).where(_family(run_id)).order_by(model_calls.c.id)
        rows = await self._db.execute(query)
        return [record(TracedModelCall, row, given=record(ModelInput, row), usage=record(Usage, row)) for row in rows]

    async def tool_calls(self, run_id: int) -> list[TracedToolCall]:
        """Those of its sub-agents too."""
        query = select(calls).join(runs).where(_family(run_id)).order_by(calls.c.step, calls.c.index)
        return [record(TracedToolCall, row) for row in await self._db.execute(query)]

    async def thread_calls(self, thread_id: str) -> list[TracedToolCall]:
        query = select(calls).join(runs).where(runs.c.thread_id == thread_id)
        return [record(TracedToolCall, row) for row in await self._db.execute(query)]

    async def leads(self, thread_id: str) -> dict[int, int]:
        """For each of the thread's runs, the lead's: itself, or its parent."""
        rows = await self._db.execute(select(runs.c.id, runs.c.parent_id).where(runs.c.thread_id == thread_id))
        return {run_id: parent_id or run_id for run_id, parent_id in rows}

    async def effects(self, thread_id: str, kind: str) -> list[Json]:
        """All of one kind in a thread, in order, without the messages that they came with."""
        likely = cast(transcript.c.effects, Text).contains(f'"{kind}"', autoescape=True)
        query = select(transcript.c.effects).join(runs).where(runs.c.thread_id == thread_id, likely)
        rows = await self._db.scalars(query.order_by(transcript.c.id))
        return [effect for row in rows for effect in row if effect["kind"] == kind]

    async def deliverables(self, run_id: int) -> list[Deliverable]:
        query = select(deliverables.c.path, blobs.c.digest, blobs.c.size).join(blobs)
        rows = await self._db.execute(query.where(deliverables.c.run_id == run_id).order_by(deliverables.c.id))
        return [Deliverable(path, Blob(digest, size)) for path, digest, size in rows]

    async def findings(self, thread_id: str, until: float) -> list[Finding]:
        query = select(findings).where(findings.c.thread_id == thread_id, findings.c.noted_at <= until)
        return [record(Finding, row) for row in await self._db.execute(query.order_by(findings.c.id))]

    async def prompts(self, digests: Sequence[str]) -> dict[str, Json]:
        rows = await self._db.execute(select(prompts).where(prompts.c.digest.in_(digests)))
        return {digest: {"system": system, "tools": tools} for digest, system, tools in rows}

    async def _runs(self, which: ColumnElement[bool]) -> list[TracedRun]:
        asked = select(inbox.c.payload).where(inbox.c.run_id == runs.c.id, inbox.c.state != "overheard")
        request = asked.order_by(inbox.c.id).limit(1).scalar_subquery().label("request")
        query = select(runs, *ADDRESS, request).join(conversations, conversations.c.id == runs.c.conversation_id)
        member, c = runs.alias(), model_calls.c
        totals = select(
            runs.c.id,
            func.count(c.reply_id),
            func.sum(c.input_tokens),
            func.sum(c.output_tokens),
            func.sum(c.cached_tokens),
            func.sum(c.cost),
            func.max(cast(c.estimated, Integer)),
        )
        totals = totals.join(member, or_(member.c.id == runs.c.id, member.c.parent_id == runs.c.id))
        totals = totals.join(model_calls, c.run_id == member.c.id).where(which).group_by(runs.c.id)
        used = {
            run_id: {"steps": steps, "usage": Usage(read, written, cached, cost, bool(estimated))}
            for run_id, steps, read, written, cached, cost, estimated in await self._db.execute(totals)
        }
        return [
            record(
                TracedRun,
                row,
                address=Address(row.platform, row.account, row.channel, row.thread),
                request=row.request or {},
                **used.get(row.id, {"steps": 0, "usage": Usage(0, 0)}),
            )
            for row in await self._db.execute(query.where(which).order_by(runs.c.id))
        ]


def _family(run_id: int) -> ColumnElement[bool]:
    return or_(runs.c.id == run_id, runs.c.parent_id == run_id)
