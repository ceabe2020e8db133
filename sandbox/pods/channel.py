"""An exec's WebSocket as a sandbox's connection. The first byte of each message says which stream it belongs to."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress

from aiohttp import ClientError, ClientWebSocketResponse, WSMsgType

from sandbox.backend import BACKLOG_BYTES

_STDIN, _STDOUT, _STDERR = b"\0", b"\1", b"\2"
_MESSAGE_BYTES = 1 << 20
_GOODBYE_SECONDS = 2


class Channel:
    def __init__(self, socket: ClientWebSocketResponse, remove: Callable[[], Awaitable[None]]) -> None:
        self._socket, self._remove = socket, remove
        self._unsent = bytearray()
        self._has_unsent = asyncio.Event()
        self._errors = b""
        self._writer = asyncio.create_task(self._write())

    def send(self, data: bytes) -> None:
        if len(self._unsent) <= BACKLOG_BYTES:
            self._unsent += data
            self._has_unsent.set()
        else:
            self._writer.cancel()

    async def receive(self) -> bytes:
        while (message := await self._socket.receive()).type is WSMsgType.BINARY:
            stream, data = message.data[:1], bytes(message.data[1:])
            if stream == _STDOUT and data:
                return data
            # The runtime's own last word is a status, which is worth having only if the exec could not start.
            if stream == _STDERR or b"OCI runtime" in data:
                self._errors = (self._errors + data)[:2000]
        return b""

    async def close(self) -> str:
        self._writer.cancel()
        await asyncio.wait([self._writer])
        await self._hang_up()
        await self._remove()
        return self._errors.decode(errors="replace").strip()

    async def _write(self) -> None:
        try:
            with suppress(ClientError, OSError):
                while await self._has_unsent.wait():
                    data = self._unsent[:_MESSAGE_BYTES]
                    del self._unsent[:_MESSAGE_BYTES]
                    if not self._unsent:
                        self._has_unsent.clear()
                    await self._socket.send_bytes(_STDIN + data)
        finally:
            await self._hang_up()

    async def _hang_up(self) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(_GOODBYE_SECONDS):
                await self._socket.close()
