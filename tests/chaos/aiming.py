"""Signalling a server at the instant that it passes a boundary."""

import asyncio
import json
from contextlib import suppress
from contextvars import ContextVar

import psutil
from aiohttp import web

WRITES = (
    "insert inbox",
    "insert runs",
    "insert transcript",
    "insert calls",
    "insert outbox",
    "update outbox",
    "update approvals",
    "insert firings",
    "insert notes",
)
"""A commit is named by a write in it."""
COMMITS = tuple(f"{moment} {write}" for write in WRITES for moment in ("before", "after"))
CALLS = (
    *(f"{moment} {call}" for call in ("post", "upload", "edit", "tool", "model") for moment in ("before", "after")),
    "during model",
    "during download",
    "after stream",
)
ACKNOWLEDGEMENTS = ("before slack acknowledgement", "after slack acknowledgement", "after telegram acknowledgement")
ARRIVALS = ("before insert arrivals", "after insert arrivals")
"""With webhooks, these stand on either side of what is acknowledged."""

CALLER = ContextVar("caller")
"""The port from which the request that is being served came."""


@web.middleware
async def note_the_caller(request, handler):
    if request.transport:
        CALLER.set(request.transport.get_extra_info("peername")[1])
    return await handler(request)


class Sights:
    """One aim at a time. The emulators tell it of calls, and inside/sitecustomize.py watches the commits."""

    def __init__(self, deployment):
        self._deployment = deployment
        self._aim = self._hit = None

    async def strike(self, boundary, number, seconds):
        """The replica that got that signal there, or None if none came by in time."""
        orders, self._aim, self._hit = self._deployment.orders, (boundary, number), None
        (orders / "new").write_text(json.dumps(self._aim))
        (orders / "new").rename(orders / "aim")
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(seconds):
                    while not self._hit and (orders / "aim").exists():  # noqa: ASYNC110
                        await asyncio.sleep(0.05)
        finally:
            self._aim = None
            (orders / "aim").unlink(missing_ok=True)
        for path in orders.glob("hit-*"):
            path.unlink()
            self._hit = next(each for each in self._deployment.replicas if path.name == f"hit-{each.pid}")
        return self._hit

    def is_on(self, boundary):
        return bool(self._aim) and self._aim[0] == boundary

    def passing(self, boundary):
        """Whether the caller was struck."""
        if not self.is_on(boundary):
            return False
        for replica in self._deployment.replicas:
            with suppress(psutil.NoSuchProcess):
                if CALLER.get(None) in (
                    each.laddr.port for each in psutil.Process(replica.pid).net_connections("tcp4")
                ):
                    replica.signal(self._aim[1])
                    self._aim, self._hit = None, replica
                    return True
        return False
