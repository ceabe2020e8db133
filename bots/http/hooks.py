"""The operator's own webhooks. Each one's secret stands in for the token."""

import asyncio
import base64
import hmac
from contextlib import suppress

from aiohttp import web
from pydantic import BaseModel

from bots.http import guard
from bots.http.calls import Call
from bots.http.errors import Refused
from bots.http.routing import Routes
from core.adapter import Unreadable
from core.webhooks.events import events_in
from core.webhooks.receiving import Arrival, Fate

PATH = "/webhooks/"
routes = Routes("webhooks", "open")


class Taken(BaseModel):
    events: list[Fate]


@routes.on(f"POST {PATH}{{name}}", status=202)
async def receive(call: Call, name: str) -> Taken:
    request, webhook = call.request, call.settings.webhooks.get(name)
    body = await request.read()
    # One answer for both, so that it does not show which names exist.
    if not (webhook and _is_genuine(request, body, webhook.secret.get_secret_value())):
        raise Refused(401, "This needs a webhook's name, and its secret as a bearer token, a password or a signature.")
    if webhook.platform not in call.setup.access().allowed:
        raise Refused(503, f"This webhook posts on {webhook.platform.title()}, which is off.")
    try:
        events = await asyncio.to_thread(events_in, body, request.headers, webhook.key)
    except Unreadable as error:
        raise Refused(400, str(error)) from None
    # GitHub signs the body, and not its own id for a delivery, so a replay could come under any id. Another sender's
    # body may well be the same on another day.
    signature = request.headers.get("X-Hub-Signature-256") if "X-GitHub-Event" in request.headers else None
    delivery = signature or request.headers.get("Idempotency-Key", "")
    fates = []
    for event in events:
        async with call.database.write() as work:
            fates.append(await Arrival(work, name, webhook, event, delivery).take())
        call.gateway.signals.delivery.ring()
    return Taken(events=fates)


def _is_genuine(request: web.Request, body: bytes, secret: str) -> bool:
    if signature := request.headers.get("X-Hub-Signature-256"):
        return guard.same(signature, f"sha256={hmac.digest(secret.encode(), body, 'sha256').hex()}")
    scheme, _, given = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() == "basic":
        with suppress(ValueError):
            return guard.same(base64.b64decode(given).decode().partition(":")[2], secret)
    return guard.same((guard.bearer(request) or "").strip(), secret)
