"""The console's pages for access."""

from aiohttp import web

from bots.api import access as api
from bots.api.shapes import Paging
from bots.console.rendering import page
from bots.http.calls import Call
from bots.http.routing import Routes
from core.policy.granting import MOST_CODES

routes = Routes("console", "session")


@routes.on("GET /access")
async def access(call: Call, query: api.RoleQuery) -> web.Response:
    waiting = await api.list_pairings(call, Paging(limit=MOST_CODES))
    return page(call, "access.html", query=query, roles=await api.list_roles(call, query), waiting=waiting.items)
