"""Threads: those that were begun through the API or in the console."""

import asyncio
import uuid
from functools import partial

import structlog

from bots.api.langgraph import reading, starting
from bots.api.langgraph.options import NewThread, Options, StateQuery, ThreadChange, ThreadQuery, checked_metadata
from bots.api.langgraph.shapes import ASSISTANT, Checkpoint, Interrupt, State, Task, Thread, Titled, Values
from bots.api.langgraph.turns import values_of
from bots.api.shapes import ThreadId, moment
from bots.http.calls import Call
from bots.http.chats import place_of
from bots.http.errors import Refused
from bots.http.routing import Routes
from core.policy import erasure
from core.policy.sweeping import Sweeper
from storage.web_threads import ThreadSearch, ThreadSummary

log = structlog.get_logger()

routes = Routes("langgraph")


@routes.on("POST /api/langgraph/threads")
async def create_thread(call: Call, body: NewThread) -> Thread:
    """Begin a thread."""
    thread_id = body.thread_id or str(uuid.uuid4())
    if not await call.chats.begin(call.caller, thread_id, body.metadata):
        if body.if_exists == "raise":
            raise Refused(409, f"There is a thread {thread_id} already.")
        await call.chats.own(call.caller, thread_id)
    return _thread(*await _read(call, thread_id))


@routes.on("POST /api/langgraph/threads/search")
async def search_threads(call: Call, body: ThreadQuery) -> list[Thread]:
    """The caller's own threads."""
    is_descending = body.sort_order == "desc"
    wanted = ThreadSearch(call.caller.principal, body.ids, body.metadata, body.status, body.sort_by, is_descending)
    async with call.database.read(snapshot=True) as work:
        return [
            _thread(
                each,
                Titled(title=reading.title_of(each)),
                await reading.interrupts_in(work, each.conversation_id) if each.status == "interrupted" else [],
            )
            for each in await work.web_threads.search(wanted, body.limit, body.offset)
        ]


@routes.on("GET /api/langgraph/threads/{thread_id}")
async def get_thread(call: Call, thread_id: ThreadId, query: Options) -> Thread:
    """A thread, with its messages."""
    return _thread(*await _read(call, thread_id))


@routes.on("PATCH /api/langgraph/threads/{thread_id}")
async def update_thread(call: Call, thread_id: ThreadId, body: ThreadChange) -> Thread:
    """Add to a thread's metadata."""
    async with call.chats.lock_of(thread_id):
        thread = await call.chats.own(call.caller, thread_id)
        try:
            metadata = checked_metadata(thread.details | body.metadata)
        except ValueError as error:
            raise Refused(422, f"metadata: {error}, together with what the thread has.") from None
        async with call.database.write() as work:
            await work.web_threads.set_details(thread_id, metadata)
            await work.audit.add(call.caller.principal, "changed", "thread", place_of(thread_id))
    return _thread(*await _read(call, thread_id))


@routes.on("DELETE /api/langgraph/threads/{thread_id}")
async def delete_thread(call: Call, thread_id: ThreadId) -> None:
    """Stop a thread's run, and remove its messages, files and sandbox for good."""
    await asyncio.shield(_delete(call, thread_id))


@routes.on("GET /api/langgraph/threads/{thread_id}/state")
async def get_state(call: Call, thread_id: ThreadId, query: StateQuery) -> State:
    """A thread's messages, plan and files, and what it waits for."""
    thread, values, interrupts = await _read(call, thread_id)
    tasks = [Task(interrupts=interrupts)] if thread.status in ("busy", "interrupted") else []
    return State(
        values=values,
        next=[task.name for task in tasks],
        tasks=tasks,
        interrupts=interrupts,
        checkpoint=Checkpoint(thread_id=thread_id),
        metadata=thread.details,
        created_at=moment(thread.updated_at),
    )


async def _delete(call: Call, thread_id: str) -> None:
    async with call.chats.lock_of(thread_id):
        async with call.database.read() as work:
            if not (thread := await work.web_threads.get(thread_id)):
                if await work.retention.has_thread(thread_id):
                    raise Refused(403, "Only a thread of the API or the console can be deleted here.")
                raise Refused(404, f"There is no thread {thread_id}.")
        sweeper = Sweeper(call.database, call.setup.config.home)
        await erasure.erase_thread(sweeper, thread, call.caller.principal, partial(starting.wake, call, thread_id))
    for problem in sweeper.problems:
        log.warning(f"{problem} That will be tried again.")


async def _read(call: Call, thread_id: str) -> tuple[ThreadSummary, Values, list[Interrupt]]:
    async with call.database.read(snapshot=True) as work:
        thread, turns = await reading.summary_of(work, thread_id), await reading.turns_in(call, work, thread_id)
        interrupts = await reading.interrupts_in(work, thread.conversation_id) if thread.status == "interrupted" else []
    return thread, await asyncio.to_thread(values_of, turns, reading.title_of(thread)), interrupts


def _thread(thread: ThreadSummary, values: Values | Titled, interrupts: list[Interrupt]) -> Thread:
    return Thread(
        thread_id=thread.thread_id,
        created_at=moment(thread.created_at),
        updated_at=moment(thread.updated_at),
        metadata=thread.details,
        status=thread.status,
        values=values,
        interrupts={ASSISTANT: interrupts} if interrupts else {},
    )
