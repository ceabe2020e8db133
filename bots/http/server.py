"""Listening for HTTP."""

import os
from collections.abc import AsyncIterator, Set
from contextlib import asynccontextmanager

import structlog
from aiohttp import web

from bots.current import Setup, port_file
from bots.http.application import application
from bots.http.calls import Services
from bots.http.chats import Chats
from bots.http.guard import own_token
from bots.http.routing import MOST_ADDRESS_BYTES
from bots.roles import Role
from core.gateway.gateway import Gateway
from core.policy import secrets

log = structlog.get_logger()

SHUTDOWN_SECONDS = 0.5


@asynccontextmanager
async def listening(setup: Setup, gateway: Gateway, chats: Chats, roles: Set[Role]) -> AsyncIterator[None]:
    """The chats are served even if the port cannot be had."""
    settings, token = setup.config.settings, own_token(setup.config.home)
    secrets.hide([token])
    # No access log, since a link's address is a secret. Bodies pass through as they are.
    runner = web.AppRunner(
        application(services := Services(setup, gateway, chats, token, roles)),
        shutdown_timeout=SHUTDOWN_SECONDS,
        access_log=None,
        handler_cancellation=True,
        auto_decompress=False,
        # Well over our own limit, since aiohttp's refusal is not in our shape.
        max_line_size=16 * MOST_ADDRESS_BYTES,
    )
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, settings.host, settings.port).start()
        except (OSError, UnicodeError) as error:
            setup.http_fault = _fault(settings.host, settings.port, error)
            log.warning(f"{setup.http_fault} Until then, there is no API, no console and no link from `code`.")
        else:
            gateway.vitals.port = runner.addresses[0][1]
            log.info("Listening for HTTP", host=settings.host, port=gateway.vitals.port)
        # Links lead to a replica that has the console.
        if Role.WEB in roles:
            setup.http_port = gateway.vitals.port
            port_file(setup.config).write_text(str(setup.http_port or ""))
        yield
    finally:
        services.stopping.set()
        await runner.cleanup()


def _fault(host: str, port: int, error: OSError | UnicodeError) -> str:
    number = error.errno or 0 if isinstance(error, OSError) else 0
    cause = os.strerror(number).lower() if number > 0 else "no such address"
    return (
        f"Hartline cannot listen on port {port} of {host}: {cause}. "
        "Whoever runs it should set HARTLINE_PORT or HARTLINE_HOST, and restart it."
    )
