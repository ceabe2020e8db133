"""Listening, and handing each request to whatever owns its host name."""

import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import structlog
from aiohttp import web

from bots.current import Setup, port_file
from bots.http.door import Door
from bots.http.pages import page
from bots.http.sites import Site
from core.workstation.visiting import Visits

log = structlog.get_logger()

SHUTDOWN_SECONDS = 0.5


@asynccontextmanager
async def listening(setup: Setup, visits: Visits) -> AsyncIterator[None]:
    """The chats are served even if the port cannot be had."""
    door, settings = Door(setup, visits), setup.config.settings

    async def handle(request: web.BaseRequest) -> web.StreamResponse:
        if site := Site.named(request.headers.get("Host", ""), setup.config.settings.sandbox_url):
            return await door.handle(request, site)
        return page(404, "There is nothing at this address.")

    # No access log, since a link's address is a secret. Bodies pass through as they are.
    server = web.Server(handle, access_log=None, handler_cancellation=True, auto_decompress=False)
    runner = web.ServerRunner(server, shutdown_timeout=SHUTDOWN_SECONDS)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, settings.host, settings.port).start()
        except (OSError, UnicodeError) as error:
            setup.http_fault = _fault(settings.host, settings.port, error)
            log.warning(f"{setup.http_fault} Until then, the `code` command gives no links.")
        else:
            setup.http_port = runner.addresses[0][1]
            log.info("Listening for HTTP", host=settings.host, port=setup.http_port)
        port_file(setup.config).write_text(str(setup.http_port or ""))
        yield
    finally:
        await runner.cleanup()


def _fault(host: str, port: int, error: OSError | UnicodeError) -> str:
    number = error.errno or 0 if isinstance(error, OSError) else 0
    cause = os.strerror(number).lower() if number > 0 else "no such address"
    return (
        f"Hartline cannot listen on port {port} of {host}: {cause}. "
        "Whoever runs it should set HARTLINE_PORT or HARTLINE_HOST, and restart it."
    )
