"""Writing in the web chat."""

import uuid

from aiohttp import web
from pydantic import BaseModel, Field

from adapters.web.adapter import PLATFORM
from bots.api.shapes import Given, ThreadId
from bots.console.exchange import Thread, title_of
from bots.console.rendering import page
from bots.http.calls import Call
from bots.http.errors import Refused
from bots.http.routing import Routes
from core.adapter import Receipt

routes = Routes("console", "session")

RECENT = 6
MOST_CHARACTERS = 100_000


class Message(Given):
    text: str = Field(max_length=MOST_CHARACTERS)
    key: str = Field(pattern="^[0-9a-f]{32}$", description="The same when it is sent again, so that it counts once.")


class Click(Given):
    action: str = Field(max_length=100)


class Sent(BaseModel):
    took_files: bool


class Reply(BaseModel):
    message: str


@routes.on("GET /")
async def home(call: Call) -> web.Response:
    return web.Response(status=303, headers={"Location": "/chat"})


@routes.on("GET /chat")
async def new_chat(call: Call) -> web.Response:
    """Its thread is made with the first message or upload."""
    async with call.database.read() as work:
        recent = await work.thread_list.page(RECENT, platform=PLATFORM, begun_by=call.caller.principal)
    thread = Thread(str(uuid.uuid4()), None, None)
    return page(call, "new_chat.html", thread=thread, recent=recent, title_of=title_of)


@routes.on("POST /chat/{thread_id}/messages")
async def say(call: Call, thread_id: ThreadId, body: Message) -> Sent:
    await call.chats.begin(call.caller, thread_id, {})
    thread = await call.chats.own(call.caller, thread_id)
    if not (body.text.strip() or thread.unsent):
        raise Refused(422, "Write something, or attach a file.")
    if await call.chats.say(call.caller, thread, body.text, body.key) is Receipt.REFUSED:
        raise Refused(429, "That is more messages in a minute than are allowed. Wait a little, and send it again.")
    return Sent(took_files=not (await call.chats.own(call.caller, thread_id)).unsent)


@routes.on("POST /chat/clicks")
async def click(call: Call, body: Click) -> Reply:
    return Reply(message=await call.chats.click(call.caller, body.action))
