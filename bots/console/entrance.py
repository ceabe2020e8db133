"""Signing in and out, and the files that every page needs."""

from pathlib import Path

from aiohttp import web

from bots.console.rendering import page
from bots.http import guard
from bots.http.calls import Call
from bots.http.errors import Refused
from bots.http.routing import Routes
from core.policy import signing_in
from core.wording import cleaned, one_line
from core.workstation.links import SIGN_IN

routes, open_routes = Routes("console", "session"), Routes("console", "open")

STATIC = {path.name: path for path in (Path(__file__).parent / "static").iterdir()}
USED = "This link has been used, has expired, or was not copied whole."


@open_routes.on("GET /static/{name}")
async def static(call: Call, name: str) -> web.StreamResponse:
    if name not in STATIC:
        raise web.HTTPNotFound
    return web.FileResponse(STATIC[name], headers={"Cache-Control": "no-cache"})


@open_routes.on(f"GET {SIGN_IN}{{secret}}")
async def offer(call: Call, secret: str) -> web.Response:
    """This uses nothing up, since a chat or a virus scanner may fetch the link first."""
    async with call.database.read() as work:
        if not (who := await signing_in.holder(work, call.setup, "link", secret)):
            raise Refused(401, USED)
    return page(call, "sign_in.html", who=who)


@open_routes.on(f"POST {SIGN_IN}{{secret}}")
async def sign_in(call: Call, secret: str) -> web.Response:
    request, seconds = call.request, round(call.settings.console_session_hours * 3600)
    if request.headers.get("Sec-Fetch-Site", "none") not in ("none", "same-origin"):
        raise Refused(403, "Another site sent this, so you were not signed in.")
    async with call.database.write() as work:
        who = await signing_in.holder(work, call.setup, "link", secret) and await work.sign_ins.use_up("link", secret)
        if not who:
            raise Refused(401, USED)
        browser = one_line(cleaned(request.headers.get("User-Agent", "")), 150)
        await work.audit.add(who.principal, "opened", "console", browser=browser or None)
        session = await work.sign_ins.add("session", who, seconds)
    response = web.Response(status=303, headers={"Location": "/"})
    name, is_secure = guard.cookie_name(request), guard.is_secure(request) or None
    response.set_cookie(name, session, max_age=seconds, httponly=True, samesite="Lax", secure=is_secure)
    return response


@routes.on("POST /sign-out")
async def sign_out(call: Call) -> None:
    async with call.database.write() as work:
        await work.sign_ins.use_up("session", guard.session_secret(call.request))
