"""The console's page for messages that did not arrive."""

from aiohttp import web

from bots.api import undelivered
from bots.api.shapes import Paging
from bots.console.rendering import page
from bots.http.calls import Call
from bots.http.routing import Routes

routes = Routes("console", "session")


@routes.on("GET /undelivered")
async def undelivered_page(call: Call, query: Paging) -> web.Response:
    """What failed or is held up, with a retry."""
    return page(call, "undelivered.html", query=query, found=await undelivered.list_undelivered(call, query))
