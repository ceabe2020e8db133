"""Where platforms deliver by HTTP. A request's own signature stands in for the token."""

from aiohttp import web

from bots.http.calls import Call
from bots.http.errors import Refused
from bots.http.routing import Routes
from core.adapter import WEBHOOKS, Forged, Unreadable

routes = Routes("platforms", "open")


@routes.on(f"POST {WEBHOOKS}slack")
async def slack(call: Call) -> web.Response:
    return await _receive(call, "slack")


@routes.on(f"POST {WEBHOOKS}telegram")
async def telegram(call: Call) -> web.Response:
    return await _receive(call, "telegram")


async def _receive(call: Call, platform: str) -> web.Response:
    intake = call.gateway.intakes.get(platform)
    if not (intake and intake.has_webhook):
        raise Refused(404, f"This server does not receive from {platform.title()} by HTTP.")
    try:
        return web.Response(text=await intake.hook(call.request.headers, await call.request.read()))
    except Forged as error:
        raise Refused(401, str(error)) from None
    except Unreadable as error:
        raise Refused(400, str(error)) from None
