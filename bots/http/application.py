"""The route table, and what stands around every route: the guard, the headers and the shape of an error."""

from collections.abc import Awaitable, Callable, Iterable

from aiohttp import web
from aiohttp.typedefs import Handler

from bots import metrics
from bots.api.table import API
from bots.console.rendering import error_page
from bots.console.table import CONSOLE
from bots.http import guard, hooks, webhooks
from bots.http.calls import SERVICES, Call, Services
from bots.http.door import Door
from bots.http.errors import Refused, refusal_for
from bots.http.routing import MOST_JSON_BYTES, Route
from bots.http.sites import APART, Site
from bots.roles import Role
from core.adapter import WEBHOOKS

POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; frame-src 'self'; "
    "media-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
_HEADERS = {
    "Content-Security-Policy": POLICY,
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    **APART,
}
_ON_EVERY_ROLE = ("/health", "/metrics", WEBHOOKS, hooks.PATH)
_GUARDS = {"token": guard.by_token, "scraper": guard.as_scraper, "session": guard.by_session, "open": None}
_IS_OURS = web.RequestKey("is_ours", bool)
_HAS_BEGUN = web.RequestKey("has_begun", bool)


def every_route() -> Iterable[Route]:
    return [route for routes in (*API, *CONSOLE, webhooks.routes, hooks.routes, metrics.routes) for route in routes]


def application(services: Services) -> web.Application:
    door = Door(services.setup, services.gateway.visits)

    @web.middleware
    async def by_host(request: web.Request, handler: Handler) -> web.StreamResponse:
        site = Site.named(request.headers.get("Host", ""), services.setup.config.settings.sandbox_url)
        if site and services.roles & {Role.WEB, Role.WORKER}:
            return await door.handle(request, site)
        request[_IS_OURS] = True
        return await handler(request)

    app = web.Application(middlewares=[by_host, _errors], client_max_size=MOST_JSON_BYTES)
    app[SERVICES] = services
    app.on_response_prepare.append(_add_headers)
    app.add_routes(web.route(route.method, route.path, _guarded(route)) for route in every_route())
    return app


def _guarded(route: Route) -> Callable[[web.Request], Awaitable[web.StreamResponse]]:
    identify = _GUARDS[route.guard]

    async def handle(request: web.Request) -> web.StreamResponse:
        if Role.WEB not in request.app[SERVICES].roles and not route.path.startswith(_ON_EVERY_ROLE):
            raise Refused(404, "This replica does not have the role web. Send the request to one that does.")
        call = Call(request, await identify(request) if identify else guard.NOBODY)
        response = await route.answer(call)
        if route.method != "GET" and not route.path.startswith(_ON_EVERY_ROLE):
            call.gateway.signals.everyone()
        return response

    return handle


@web.middleware
async def _errors(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except ConnectionError:
        raise
    except Exception as error:  # noqa: BLE001
        refused = refusal_for(error, request)
    if request.get(_HAS_BEGUN):
        raise ConnectionResetError("The response had begun, so only its end can tell of the failure.")
    if "text/html" in request.headers.get("Accept", "") and not request.path.startswith("/api/"):
        return error_page(request, refused)
    return web.json_response(refused.error.model_dump(), status=refused.status, headers=refused.headers)


async def _add_headers(request: web.Request, response: web.StreamResponse) -> None:
    if request.get(_IS_OURS):
        request[_HAS_BEGUN] = True
        for name, value in _HEADERS.items():
            response.headers.setdefault(name, value)
