"""The API's routes for runs, from every platform."""

import asyncio
from collections.abc import Container
from typing import Annotated

from pydantic import Field

from bots.api.run_shapes import GivenMessage, ModelInput, RunFile, RunState, RunSummary, Step, Timeline, WholeStep
from bots.api.shapes import Number, Page, Paging, ThreadId
from bots.http.calls import Call
from bots.http.errors import Refused
from bots.http.routing import Routes
from core import trace
from core.gateway import stopping
from core.policy import secrets
from storage.database import Work
from storage.records import Json
from storage.traces import TracedRun

routes = Routes("runs")

MOST_CHARACTERS = 4000
StepId = Annotated[str, Field(pattern="^[mt][0-9.]{1,60}$")]


class RunQuery(Paging):
    state: list[RunState] = Field([], max_length=5, description="Any of these.")
    platform: str | None = Field(None, max_length=40)
    person: str | None = Field(None, max_length=200, description="Who asked, as PLATFORM:ID.")
    thread_id: ThreadId | None = None


@routes.on("GET /api/runs")
async def list_runs(call: Call, query: RunQuery) -> Page[RunSummary]:
    """Runs, newest first."""
    async with call.database.read(snapshot=True) as work:
        found = await work.traces.newest(
            query.asked,
            query.state,
            platform=query.platform,
            principal=query.person,
            thread_id=query.thread_id,
            offset=query.offset,
        )
    return Page.of([RunSummary.of(run) for run in reversed(found)], query)


@routes.on("GET /api/runs/{number}")
async def get_run(call: Call, number: Number) -> RunSummary:
    """One run."""
    async with call.database.read(snapshot=True) as work:
        return RunSummary.of(await _lead(work, number))


@routes.on("POST /api/runs/{number}/stop")
async def stop_run(call: Call, number: Number) -> RunSummary:
    """Stop a run, its sub-agents and the messages that wait behind it, as the Stop button does."""
    async with call.database.write() as work:
        run = await _lead(work, number)
        await work.conversations.lock(run.conversation_id)
        latest = await work.runs.latest(run.conversation_id, lock=True)
        if not latest or latest.id != number or latest.finished_at is not None:
            raise Refused(409, f"Run {number} has ended already.")
        await stopping.stop(work, run.conversation_id, call.caller.name)
        await work.audit.add(call.caller.principal, "commanded", "stop", run.address.place, number)
        return RunSummary.of(await _lead(work, number))


@routes.on("GET /api/runs/{number}/steps")
async def get_timeline(call: Call, number: Number, query: Paging) -> Timeline:
    """A run's steps in order, with its goal, checks and files. A sub-agent's steps follow the call that started it."""
    run, whole = await _open(call, number, inputs_of=())
    return await asyncio.to_thread(_timeline, run, whole["run"], query)


@routes.on("GET /api/runs/{number}/steps/{step}")
async def get_step(call: Call, number: Number, step: StepId) -> WholeStep:
    """One call, with all that went in and came out."""
    _, whole = await _open(call, number, inputs_of={step})
    return await asyncio.to_thread(_whole_step, whole, step)


async def _lead(work: Work, number: int) -> TracedRun:
    if not (run := await work.traces.run(number)):
        raise Refused(404, f"There is no run {number}.")
    if run.parent_id:
        raise Refused(404, f"That is a sub-agent of run {run.parent_id}, whose steps include it.")
    return run


async def _open(call: Call, number: int, inputs_of: Container[str]) -> tuple[TracedRun, Json]:
    """A trace holds what people wrote, perhaps in private, so reading another's is on the record."""
    async with call.database.read(snapshot=True) as work:
        run = await _lead(work, number)
        whole = await trace.trace(work, run, inputs_of=inputs_of)
    if run.principal != call.caller.principal:
        async with call.database.write() as work:
            await work.audit.add(call.caller.principal, "opened", f"run {number}", run.address.place, number)
    return run, whole


def _timeline(run: TracedRun, traced: Json, paging: Paging) -> Timeline:
    events = list(trace.walk(traced["events"]))
    steps = [Step.of(event, parent, MOST_CHARACTERS) for event, parent in events[paging.offset :][: paging.asked]]
    results = secrets.scrubbed({name: traced[name] for name in ("goal", "rounds", "removed")})
    files = [
        RunFile(**file, written_by=[each["call"] for each in file["writers"] if each["run"] == run.id])
        for file in secrets.scrubbed(traced["files"])
    ]
    return Timeline(**dict(Page.of(steps, paging)), total=len(events), run=RunSummary.of(run), files=files, **results)


def _whole_step(whole: Json, name: str) -> WholeStep:
    found = next((each for each in trace.walk(whole["run"]["events"]) if each[0].get("id") == name), None)
    if not found:
        raise Refused(404, f"Run {whole['run']['id']} has no call {name}.")
    step = WholeStep.of(*found)
    if step.type == "model":
        prompt, messages = secrets.scrubbed(trace.given_to(whole, found[0]))
        said = [GivenMessage(role=each["role"], text=trace.text_of(each)) for each in messages]
        step.given = ModelInput(**prompt, messages=said)
    return step
