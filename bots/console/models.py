"""The console's pages for models."""

from aiohttp import web

from bots.api import models as api
from bots.console.rendering import page
from bots.http.calls import Call
from bots.http.routing import Routes

routes = Routes("console", "session")


@routes.on("GET /models")
async def models(call: Call) -> web.Response:
    return page(call, "models.html", found=await api.list_models(call, api.ModelQuery(include_disabled=True)))
