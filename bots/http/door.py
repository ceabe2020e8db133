"""The way into a sandbox's host: a link becomes a cookie, and the cookie is checked for as long as it is used."""

import asyncio
import socket
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

import structlog
from aiohttp import web

from bots.current import Setup
from bots.http.forwarding import Forwarding
from bots.http.pages import page
from bots.http.sites import PASSED_ON, Site, would_see_links
from core.wording import one_line
from core.workstation.links import EDITOR, OURS, Pass
from core.workstation.visiting import ERASED, Visits
from sandbox.parts import editor, missing
from sandbox.pool import SandboxError, Sandboxes
from storage.placements import Holder
from storage.records import StorageUnavailable

log = structlog.get_logger()

CHECK_SECONDS = 2.0
DIAL_SECONDS = 5.0
STARTING_SECONDS = 60
MOST_REQUESTS = 256
"""To one thread at once, WebSockets included. Each takes three of our descriptors."""
NO_DATABASE = "Hartline cannot reach its database, so it cannot check your access. Try again shortly."


class Door:
    def __init__(self, setup: Setup, visits: Visits) -> None:
        self._setup = setup
        self._visits = visits
        self._open: Counter[str] = Counter()

    async def handle(self, request: web.BaseRequest, site: Site) -> web.StreamResponse:
        try:
            if request.path.startswith(OURS):
                return await self._enter(request, site)
            if not site.is_own(request):
                return page(403, "Another page sent you here, so nothing was opened.", leads_in=True)
            if not (given := await self._visits.find(site.passes_in(request), "cookie", site.label)):
                return page(401, f"This needs a link of your own. {_how(site)}")
            if reason := await self._visits.objection_to(given):
                return _refusal(site, reason)
        except StorageUnavailable:
            return page(503, NO_DATABASE)
        if would_see_links(request):
            return page(403, "A service worker cannot have the whole of this host. Serve it from a folder.")
        if self._open[given.thread_id] >= MOST_REQUESTS:
            return page(503, f"This thread has {MOST_REQUESTS} requests open already. Close some of its pages.")
        self._open[given.thread_id] += 1
        try:
            return await self._attend(Forwarding(request, site), given)
        finally:
            self._open -= Counter([given.thread_id])

    async def _enter(self, request: web.BaseRequest, site: Site) -> web.Response:
        """A link is not used up and starts nothing, since a chat or a virus scanner may fetch it first."""
        link = await self._visits.find([request.path.removeprefix(OURS)], "link", site.label)
        if not link or request.method not in ("GET", "HEAD"):
            return page(403, f"This link is not valid, or was not copied whole. {_how(site)}")
        # A redirect would still count as the chat's request. One that our page makes is this host's own.
        is_direct = site.is_own(request)
        response = page(303 if is_direct else 200, "Opening…", leads_in=True)
        response.headers.update({"Location": "/"} if is_direct else {"Refresh": "0; url=/"})
        if reason := await self._visits.objection_to(link):
            held = await self._visits.find(site.passes_in(request), "cookie", site.label)
            if held and not await self._visits.objection_to(held):
                return response
            await self._visits.note_refusal(link, reason)
            return _refusal(site, reason)
        if request.method == "GET":
            browser = request.headers.get("User-Agent", "").encode(errors="replace").decode()
            cookie, seconds = await self._visits.admit(link, one_line(browser, 150))
            is_secure = site.scheme == "https" or None
            response.set_cookie(site.cookie, cookie, max_age=seconds, httponly=True, samesite="Lax", secure=is_secure)
        return response

    async def _attend(self, forwarding: Forwarding, given: Pass) -> web.StreamResponse:
        carrying, watching = (
            asyncio.create_task(self._carry(forwarding, given)),
            asyncio.create_task(self._watch(given)),
        )
        try:
            await asyncio.wait([carrying, watching], return_when=asyncio.FIRST_COMPLETED)
        finally:
            carrying.cancel()
            watching.cancel()
            await asyncio.wait([carrying, watching])
        if not carrying.cancelled():
            return carrying.result()
        if not (reason := watching.result()):
            return forwarding.cut(page(503, NO_DATABASE))
        if reason == ERASED and (sandboxes := self._setup.sandboxes):
            sandboxes.discard(given.thread_id)
        with suppress(StorageUnavailable):
            await self._visits.note_refusal(given, reason)
        return forwarding.cut(_refusal(forwarding.site, reason))

    async def _watch(self, given: Pass) -> str:
        """Returns why the pass no longer holds, or nothing if that cannot be told."""
        with suppress(StorageUnavailable):
            while True:
                await asyncio.sleep(CHECK_SECONDS)
                if reason := await self._visits.objection_to(given):
                    return reason
        return ""

    async def _carry(self, forwarding: Forwarding, given: Pass) -> web.StreamResponse:
        try:
            if PASSED_ON not in forwarding.request.headers and (holder := await self._elsewhere(given)):
                return await _pass_on(forwarding, holder)
            async with self._connected(forwarding.site, given) as connection:
                return await forwarding.over(connection)
        except ConnectionRefusedError:
            advice = "Start the server, or ask the agent to, and reload this page."
            return page(502, f"Nothing listens on port {given.port} in this thread's sandbox. {advice}")
        except SandboxError as error:
            return page(503, str(error))
        except StorageUnavailable:
            return page(503, NO_DATABASE)

    async def _elsewhere(self, given: Pass) -> Holder | None:
        """The other replica that has the thread's sandbox."""
        if self._setup.sandboxes and given.thread_id in self._setup.sandboxes.threads():
            return None
        async with self._visits.database.read() as work:
            return await work.placements.holder(given.thread_id)

    @asynccontextmanager
    async def _connected(self, site: Site, given: Pass) -> AsyncIterator[socket.socket]:
        """The sandbox is in use for the block."""
        sandboxes, grant = await self._sandboxes(), None
        is_live = sandboxes.live(given.thread_id) is not None
        if given.port != EDITOR:
            if not is_live:
                raise ConnectionRefusedError
        elif not editor.is_in(self._setup.config.cache / "parts"):
            raise SandboxError(missing("editor"))
        # A grant holds for every process, so a guest's run must not get that of a member who is looking on.
        elif not (is_live and await self._visits.is_at_work(given)):
            grant = self._visits.grant(given)
        async with sandboxes.held(given.thread_id, grant) as session:
            ports = site.origin.replace("//code-", "//{{port}}-", 1)
            connecting = editor.connect(session, ports) if given.port == EDITOR else session.connect(given.port)
            with await connecting as connection:
                yield connection

    async def _sandboxes(self) -> Sandboxes:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._setup.has_sandboxes.wait(), STARTING_SECONDS)
        if not self._setup.sandboxes:
            raise SandboxError("Hartline is still starting. Try again shortly.")
        return self._setup.sandboxes


async def _pass_on(forwarding: Forwarding, holder: Holder) -> web.StreamResponse:
    try:
        connection = await asyncio.to_thread(socket.create_connection, (holder.host, holder.port or 0), DIAL_SECONDS)
    except OSError as error:
        log.warning("Another replica cannot be reached. Check its HARTLINE_ADDRESS", host=holder.host, cause=str(error))
        return page(503, "The replica that has this thread's sandbox cannot be reached. Try again shortly.")
    with connection:
        connection.setblocking(False)
        return await forwarding.over(connection, to_replica=True)


def _refusal(site: Site, reason: str) -> web.Response:
    return page(403, f"This link does not work, because {reason}. {_how(site)}")


def _how(site: Site) -> str:
    return f"To get a new one, write “{f'!code {site.port}'.strip()}” to the bot in the thread."
