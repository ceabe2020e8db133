"""The history of every platform's threads, and the files that were delivered in them."""

import asyncio
import math
from pathlib import Path

from aiohttp import web
from pydantic import Field

from bots.api.files import Fetching
from bots.api.looking import record_look
from bots.api.shapes import Given, Number, Page, Paging, ThreadId
from bots.console import previews
from bots.console.exchange import Thread, title_of
from bots.console.rendering import page
from bots.http import guard, serving
from bots.http.calls import Call
from bots.http.chats import POLL_SECONDS
from bots.http.errors import Refused
from bots.http.events import Events
from bots.http.routing import Routes
from bots.platforms import PLATFORMS
from core.policy import secrets
from storage.exchange import Heard
from storage.records import Json
from storage.thread_list import ListedThread

routes = Routes("console", "session")


class Filters(Paging):
    platform: str = Field("", max_length=40)
    person: str = Field("", max_length=200)


class Earlier(Given):
    before: float | None = None


@routes.on("GET /threads")
async def history(call: Call, query: Filters) -> web.Response:
    async with call.database.read() as work:
        found = await work.thread_list.page(query.asked, query.offset, platform=query.platform, begun_by=query.person)
    platforms = [*(each.name for each in PLATFORMS), "web", "terminal"]
    threads = Page[ListedThread].of(found, query)
    return page(call, "threads.html", threads=threads, query=query, platforms=platforms, title_of=title_of)


@routes.on("GET /threads/{thread_id}")
@routes.on("GET /chat/{thread_id}")
async def show(call: Call, thread_id: ThreadId, query: Earlier) -> web.Response:
    async with call.database.read() as work:
        thread = await Thread.find(call, work, thread_id)
        lines, earlier = await thread.lines(work, query.before or math.inf)
    await record_look(call, thread_id)
    # The first message may still be waiting for its run.
    waiting = (line.source.row.payload for line in lines if isinstance(line.source, Heard))
    title = title_of(thread.listed.request if thread.listed else next(waiting, None))
    values = {"thread": thread, "title": title, "earlier": earlier, "is_live": not query.before}
    return page(call, "thread.html", lines=await thread.render(call, lines), **values)


@routes.on("GET /threads/{thread_id}/events")
async def follow(call: Call, thread_id: ThreadId) -> web.StreamResponse:
    """Each event has the ids of the newest lines in order, and the HTML of those that have changed."""
    async with call.database.read() as work:
        thread = await Thread.find(call, work, thread_id)
    await record_look(call, thread_id)
    await (events := Events()).begin(call.request)
    shown: dict[str, tuple[object, ...]] = {}
    was_busy = None
    with call.chats.watching(thread_id) as bell:
        while True:
            await guard.by_session(call.request)
            async with call.database.read(snapshot=True) as work:
                lines, _ = await thread.lines(work)
                is_busy = bool(thread.own and await work.conversations.busy([thread.own.conversation_id]))
            if shown and not lines:
                # It was deleted. The page finds that out as it comes back.
                return events
            if (stamps := {line.id: line.stamp for line in lines}) != shown or is_busy != was_busy:
                changed = await thread.render(call, [line for line in lines if shown.get(line.id) != line.stamp])
                await events.send("lines", {"order": list(stamps), "changed": changed, "busy": is_busy})
                shown, was_busy = stamps, is_busy
            await events.ping_if_quiet()
            await bell.wait(POLL_SECONDS)


@routes.on("GET /threads/{thread_id}/files/{number}")
async def preview(call: Call, thread_id: ThreadId, number: Number) -> web.Response:
    file, path = await _delivered(call, number)
    kind, text = previews.kind_of(file["name"]), ""
    if kind in ("text", "markdown", "table"):
        text = await asyncio.to_thread(previews.start_of, path)
    rows = previews.rows_of(text, file["name"]) if kind == "table" else []
    is_cut = bool(text) and (file["size"] > previews.TEXT_BYTES or len(rows) > previews.ROWS)
    values = {"file": file, "kind": kind, "text": text, "rows": rows[: previews.ROWS], "is_cut": is_cut}
    return await asyncio.to_thread(page, call, "file.html", thread_id=thread_id, number=number, **values)


@routes.on("GET /files/{number}")
async def content(call: Call, number: Number, query: Fetching) -> web.StreamResponse:
    """The very bytes that were delivered, whatever has become of the thread's folder."""
    file, path = await _delivered(call, number)
    response = serving.stored(path, file["name"], download=query.download)
    # Only a frame gets a page as a page, and its policy gives that no script and no origin.
    is_framed = call.request.headers.get("Sec-Fetch-Dest", "iframe") == "iframe" and not query.download
    if is_framed and previews.kind_of(file["name"]) == "html":
        del response.headers["Content-Disposition"]
    return response


async def _delivered(call: Call, number: int) -> tuple[Json, Path]:
    async with call.database.read() as work:
        row = await work.exchange.post(number)
        if not row or "digest" not in row.payload:
            raise Refused(404, "There is no such file.")
        run = await work.traces.run(row.run_id) if row.run_id else None
        thread_id = (run or await work.conversations.get(row.conversation_id)).thread_id
    if thread_id:
        await record_look(call, thread_id)
    if not (path := call.gateway.blobs.path(row.payload["digest"])).is_file():
        raise Refused(410, serving.GONE)
    if await asyncio.to_thread(secrets.are_in, path):
        raise Refused(403, serving.HOLDS_A_SECRET)
    return row.payload, path
