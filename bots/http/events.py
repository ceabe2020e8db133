"""Server-sent events."""

import time

from aiohttp import web
from pydantic_core import to_json

MEDIA_TYPE = "text/event-stream"
QUIET_SECONDS = 10.0
"""Proxies close a stream that says nothing."""


class Events(web.StreamResponse):
    """A handler that sends them is cancelled when its client goes."""

    _written_at = 0.0

    async def begin(self, request: web.Request) -> None:
        self.content_type = MEDIA_TYPE
        self.headers["X-Accel-Buffering"] = "no"
        await self.prepare(request)
        self._written_at = time.monotonic()

    async def send(self, event: str, data: object, event_id: str = "") -> None:
        identity = f"id: {event_id}\n" if event_id else ""
        await self._put(f"event: {event}\n{identity}data: ".encode() + to_json(data) + b"\n\n")

    async def ping_if_quiet(self) -> None:
        if time.monotonic() - self._written_at > QUIET_SECONDS:
            await self._put(b":\n\n")

    async def _put(self, content: bytes) -> None:
        self._written_at = time.monotonic()
        await self.write(content)
