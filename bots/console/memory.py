"""The console's page for memory."""

from aiohttp import web

from bots.api import memory
from bots.console.rendering import page
from bots.console.scoping import Scoping
from bots.http.calls import Call
from bots.http.routing import Routes

routes = Routes("console", "session")

SHOWN = 50


@routes.on("GET /memory")
async def facts(call: Call, query: memory.Recall) -> web.Response:
    query = query.model_copy(update={"limit": query.limit or SHOWN, "order": "newest"})
    async with call.database.read() as work:
        scoping = Scoping(call, query, await work.facts.counts())
    return page(call, "memory.html", query=query, scoping=scoping, memory=await memory.recall(call, query))
