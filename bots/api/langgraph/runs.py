"""Runs. Those without a thread get a new one, which is kept."""

from aiohttp import web

from bots.api.langgraph import reading, starting, streams
from bots.api.langgraph.options import Cancelling, Joining, NewRun, Options, RunQuery
from bots.api.langgraph.shapes import Run
from bots.api.langgraph.streams import Cursor
from bots.api.shapes import ThreadId
from bots.http.calls import Call
from bots.http.errors import Refused
from bots.http.events import MEDIA_TYPE
from bots.http.routing import Routes
from storage.web_runs import WebRun

routes = Routes("langgraph")

RunId = ThreadId
_JSON = "application/json"


@routes.on("POST /api/langgraph/threads/{thread_id}/runs", reply=Run)
async def create_run(call: Call, thread_id: ThreadId, body: NewRun) -> web.Response:
    """Start a run, and do not wait for it."""
    return _created(await starting.start(call, thread_id, body))


@routes.on("POST /api/langgraph/threads/{thread_id}/runs/stream", produces=MEDIA_TYPE)
async def stream_run(call: Call, thread_id: ThreadId, body: NewRun) -> web.StreamResponse:
    """Start a run, and send its events."""
    return await _stream(call, thread_id, body)


@routes.on("POST /api/langgraph/threads/{thread_id}/runs/wait", produces=_JSON)
async def wait_for_run(call: Call, thread_id: ThreadId, body: NewRun) -> web.StreamResponse:
    """Start a run, and give the thread's values at its end, or `__error__`."""
    return await _wait(call, thread_id, body)


@routes.on("POST /api/langgraph/runs", reply=Run)
async def create_lone_run(call: Call, body: NewRun) -> web.Response:
    """Start a run in a new thread, and do not wait for it."""
    return _created(await starting.start(call, None, body))


@routes.on("POST /api/langgraph/runs/stream", produces=MEDIA_TYPE)
async def stream_lone_run(call: Call, body: NewRun) -> web.StreamResponse:
    """Start a run in a new thread, and send its events."""
    return await _stream(call, None, body)


@routes.on("POST /api/langgraph/runs/wait", produces=_JSON)
async def wait_for_lone_run(call: Call, body: NewRun) -> web.StreamResponse:
    """Start a run in a new thread, and give the values at its end, or `__error__`."""
    return await _wait(call, None, body)


@routes.on("GET /api/langgraph/threads/{thread_id}/runs")
async def list_runs(call: Call, thread_id: ThreadId, query: RunQuery) -> list[Run]:
    """A thread's runs, the newest first."""
    async with call.database.read() as work:
        await reading.summary_of(work, thread_id)
        statuses = [query.status] if query.status else []
        found = await work.web_runs.newest(thread_id, query.limit, query.offset, statuses=statuses)
    return [Run.of(each) for each in found]


@routes.on("GET /api/langgraph/threads/{thread_id}/runs/{run_id}")
async def get_run(call: Call, thread_id: ThreadId, run_id: RunId, query: Options) -> Run:
    """A run."""
    return Run.of(await _found(call, thread_id, run_id))


@routes.on("GET /api/langgraph/threads/{thread_id}/runs/{run_id}/join", produces=_JSON)
async def join_run(call: Call, thread_id: ThreadId, run_id: RunId, query: Options) -> web.StreamResponse:
    """The thread's values at the run's end, or `__error__`."""
    return await streams.wait(call, await _found(call, thread_id, run_id))


@routes.on("GET /api/langgraph/threads/{thread_id}/runs/{run_id}/stream", produces=MEDIA_TYPE)
async def join_stream(call: Call, thread_id: ThreadId, run_id: RunId, query: Joining) -> web.StreamResponse:
    """A run's events, from its start or after the header Last-Event-ID."""
    run, cursor = await _found(call, thread_id, run_id), Cursor.of(call.request.headers.get("Last-Event-ID", ""))
    return await streams.stream(call, run, query.stream_mode, cursor, is_tied=query.cancel_on_disconnect)


@routes.on("POST /api/langgraph/threads/{thread_id}/runs/{run_id}/cancel")
async def cancel_run(call: Call, thread_id: ThreadId, run_id: RunId, query: Cancelling) -> None:
    """Stop a run. What it has done stays in the thread."""
    if not await starting.cancel(call, await _found(call, thread_id, run_id)):
        raise Refused(409, f"The run {run_id} has already ended.")


async def _found(call: Call, thread_id: str, run_id: str) -> WebRun:
    async with call.database.read() as work:
        return await reading.run_in(work, thread_id, run_id)


def _created(run: WebRun) -> web.Response:
    return web.json_response(text=Run.of(run).model_dump_json(), headers=streams.headers_for(run))


async def _stream(call: Call, thread_id: str | None, order: NewRun) -> web.StreamResponse:
    run = await starting.start(call, thread_id, order)
    return await streams.stream(call, run, order.stream_mode, Cursor(), is_tied=order.on_disconnect == "cancel")


async def _wait(call: Call, thread_id: str | None, order: NewRun) -> web.StreamResponse:
    run = await starting.start(call, thread_id, order)
    return await streams.wait(call, run, is_tied=order.on_disconnect == "cancel")
