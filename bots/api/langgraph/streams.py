"""A run's events, and the wait for its end. An event's id says all that was sent, so the server keeps nothing."""

import asyncio
import re
import time
import zlib
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import aclosing, asynccontextmanager
from dataclasses import astuple, dataclass
from typing import Self

from aiohttp import web
from pydantic_core import to_json

from bots.api.langgraph import starting
from bots.api.langgraph.options import Mode
from bots.api.langgraph.reading import Follower, Sight
from bots.api.langgraph.shapes import ASSISTANT, AIMessage, Message, run_id_of
from bots.api.langgraph.turns import Turn
from bots.http.calls import SERVICES, Call
from bots.http.errors import Refused
from bots.http.events import QUIET_SECONDS, Events
from storage.records import Json
from storage.web_runs import WebRun

_EVENT_ID = re.compile(r"((?:[0-9]{1,10}\.){5})([a-z0-9-]{0,60})")
_DELETED = {"error": "NotFound", "message": "The thread was deleted."}


@dataclass
class Cursor:
    """What a client has been sent. Each method moves it past an event just before giving that event."""

    card: int = 0
    values: int = 0
    """A checksum, as is `card`."""
    steps: int = 0
    characters: int = 0
    """Of the answer, with their checksum and its id."""
    checksum: int = 0
    answer_id: str = ""

    @classmethod
    def of(cls, event_id: str) -> Self:
        if event_id in ("", "-1"):
            return cls()
        if not (match := _EVENT_ID.fullmatch(event_id)):
            raise Refused(422, "Last-Event-ID is not the id of an event of ours. Leave it out to start over.")
        card, values, steps, characters, checksum = map(int, match[1].split(".")[:-1])
        return cls(card, values, steps, characters, checksum, match[2])

    def __str__(self) -> str:
        return ".".join(map(str, astuple(self)))

    def progress(self, turn: Turn) -> Iterator[Json]:
        if turn.card and (mark := _checksum(turn.card.payload)) != self.card:
            self.card = mark
            yield {"type": "progress", **turn.card.payload}

    def messages(self, turn: Turn) -> Iterator[Message]:
        for message in [each for each in turn.steps if each.type != "human"][self.steps :]:
            self.steps += 1
            yield message
        # Between two previews, it is not known whether the next will go on from the last.
        if not ((answer := turn.answer) or turn.has_ended):
            return
        goes_on = answer and (answer.id, _checksum(answer.content[: self.characters])) == (
            self.answer_id,
            self.checksum,
        )
        if self.answer_id and not goes_on:
            withdrawn, self.answer_id, self.characters, self.checksum = self.answer_id, "", 0, 0
            yield Message(type="remove", id=withdrawn)
        if answer and (more := answer.content[self.characters :]):
            self.answer_id, self.characters, self.checksum = answer.id, len(answer.content), _checksum(answer.content)
            yield AIMessage(type="AIMessageChunk", id=answer.id, content=more)

    def has_new_values(self, sight: Sight) -> bool:
        turn = sight.turn
        if not (turn or sight.has_ended):
            return False
        mark = _checksum([sight.has_ended, turn and (len(turn.messages), turn.todos)])
        is_new, self.values = mark != self.values, mark
        return is_new


def _checksum(value: object) -> int:
    return zlib.crc32(to_json(value))


async def stream(call: Call, run: WebRun, modes: Sequence[Mode], cursor: Cursor, *, is_tied: bool) -> Events:
    """With `is_tied`, the run is cancelled if the client goes."""
    modes = modes or run.details.get("stream_mode") or ["values"]
    events = Events(headers=headers_for(run, "stream?" + "&".join(f"stream_mode={mode}" for mode in modes)))
    follower, whose = Follower(call, run), {"run_id": run_id_of(run), "thread_id": run.thread_id}
    source, error = whose | {"langgraph_node": "model", "assistant_id": ASSISTANT}, None
    async with _attending(call, run, is_tied=is_tied), aclosing(follower.sights()) as sights:
        await events.begin(call.request)
        await events.send("metadata", whose | {"attempt": 1}, str(cursor))
        try:
            async for sight in sights:
                for card in cursor.progress(sight.turn) if sight.turn and "custom" in modes else ():
                    await events.send("custom", card, str(cursor))
                for message in cursor.messages(sight.turn) if sight.turn and "messages-tuple" in modes else ():
                    node = {"langgraph_node": "tools"} if message.type == "tool" else {}
                    await events.send("messages", [message, source | node], str(cursor))
                if "values" in modes and cursor.has_new_values(sight):
                    await events.send("values", await follower.values(sight), str(cursor))
                await events.ping_if_quiet()
                error = sight.error
        except Refused:
            error = _DELETED
        if error:
            await events.send("error", error, str(cursor))
        await events.send("end", None, str(cursor))
    return events


async def wait(call: Call, run: WebRun, *, is_tied: bool = False) -> web.StreamResponse:
    """The headers go at once and blank lines follow, so that no timeout ends a long wait and the SDK can come back."""
    response = web.StreamResponse(headers=headers_for(run, "join") | {"X-Accel-Buffering": "no"})
    response.content_type = "application/json"
    follower, written_at = Follower(call, run), time.monotonic()
    async with _attending(call, run, is_tied=is_tied), aclosing(follower.sights()) as sights:
        await response.prepare(call.request)
        try:
            async for sight in sights:
                if time.monotonic() - written_at > QUIET_SECONDS:
                    written_at = time.monotonic()
                    await response.write(b"\n")
                if sight.has_ended:
                    await response.write(
                        to_json({"__error__": sight.error} if sight.error else await follower.values(sight))
                    )
        except Refused:
            await response.write(to_json({"__error__": _DELETED}))
    return response


def headers_for(run: WebRun, rejoin: str = "") -> dict[str, str]:
    """The SDK puts its base address before these paths."""
    path = f"/threads/{run.thread_id}/runs/{run_id_of(run)}"
    return {"Content-Location": path} | ({"Location": f"{path}/{rejoin}"} if rejoin else {})


@asynccontextmanager
async def _attending(call: Call, run: WebRun, *, is_tied: bool) -> AsyncIterator[None]:
    try:
        yield
    except (asyncio.CancelledError, ConnectionError):
        if is_tied and not call.request.app[SERVICES].stopping.is_set():
            await asyncio.shield(starting.cancel(call, run))
        raise
