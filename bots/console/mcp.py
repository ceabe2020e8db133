"""The console's pages for mcp."""

from aiohttp import web

from bots.api import mcp as api
from bots.api.changing import Whole
from bots.console.rendering import page
from bots.http.calls import Call
from bots.http.routing import Routes

routes = Routes("console", "session")


@routes.on("GET /mcp")
async def servers(call: Call) -> web.Response:
    return page(call, "mcp.html", servers=(await api.list_mcp_servers(call, Whole())).items)
