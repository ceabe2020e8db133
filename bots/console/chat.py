"""The web chat."""

from aiohttp import web

from bots.console.rendering import page
from bots.http.calls import Call
from bots.http.routing import Routes

routes = Routes("console", "session")


@routes.on("GET /")
async def home(call: Call) -> web.Response:
    return page(call, "base.html")
