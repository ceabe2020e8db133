"""Carrying one tunnel, or one plain request and its response, between a sandbox and a server."""

import asyncio
import re
from collections.abc import Callable, Coroutine, Iterable, Sequence
from contextlib import suppress
from http import HTTPStatus

import h11

from sandbox.egress.dialing import Pipe

Headers = list[tuple[bytes, bytes]]

_CHUNK_BYTES = 64 << 10
_LINGER_SECONDS = 60
"""How long a tunnel may be silent once one side has finished."""
_HOP_BY_HOP = frozenset(
    [b"connection", b"keep-alive", b"proxy-authorization", b"proxy-connection", b"te", b"trailer", b"upgrade", b"host"]
)


class Peer:
    def __init__(self, role: type[h11.CLIENT] | type[h11.SERVER], pipe: Pipe) -> None:
        self.http = h11.Connection(role)
        self.reader, self.writer = pipe

    async def next(self) -> object:
        while (event := self.http.next_event()) is h11.NEED_DATA:
            self.http.receive_data(await self.reader.read(_CHUNK_BYTES))
        return event

    async def send(self, event: h11.Event) -> None:
        self.writer.write(self.http.send(event) or b"")
        await self.writer.drain()

    async def answer(self, status: int, text: str) -> None:
        """In our own words, unless an answer has begun."""
        body = f"{text}\n".encode()
        headers = [("Content-Type", "text/plain; charset=utf-8"), ("Content-Length", str(len(body)))]
        with suppress(OSError, h11.LocalProtocolError):
            phrase = HTTPStatus(status).phrase
            await self.send(
                h11.Response(status_code=status, reason=phrase, headers=[*headers, ("Connection", "close")])
            )
            await self.send(h11.Data(body))


class Mask:
    """Stars out secrets in a stream, leaving its length as it was."""

    def __init__(self, secrets: Sequence[str] = ()) -> None:
        self._secrets = sorted((each.encode() for each in secrets), key=len, reverse=True)
        self._held = b""

    def whole(self, data: bytes) -> bytes:
        if not self._secrets:
            return data
        return re.sub(b"|".join(map(re.escape, self._secrets)), lambda found: b"*" * len(found[0]), data)

    def piece(self, data: bytes) -> bytes:
        """An end that could be the start of a secret waits for what follows."""
        data = self.whole(self._held + data)
        starts = (size for each in self._secrets for size in range(1, len(each)) if data.endswith(each[:size]))
        cut = len(data) - max(starts, default=0)
        self._held = data[cut:]
        return data[:cut]

    def rest(self) -> bytes:
        return self._held


def passed_on(headers: Iterable[tuple[bytes, bytes]], but: Iterable[bytes] = ()) -> Headers:
    dropped = _HOP_BY_HOP.union(but)
    return [(name, value) for name, value in headers if name.lower() not in dropped]


async def tunnel(client: Peer, server: Pipe) -> None:
    async def copy(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        while data := await reader.read(_CHUNK_BYTES):
            if silence.when():
                silence.reschedule(loop.time() + _LINGER_SECONDS)
            writer.write(data)
            await writer.drain()
        silence.reschedule(loop.time() + _LINGER_SECONDS)
        if writer.can_write_eof():
            writer.write_eof()

    loop = asyncio.get_running_loop()
    await client.send(h11.Response(status_code=200, reason="OK", headers=[]))
    server[1].write(client.http.trailing_data[0])
    async with asyncio.timeout(None) as silence:
        await _side_by_side(asyncio.FIRST_EXCEPTION, copy(client.reader, server[1]), copy(server[0], client.writer))


async def exchange(
    client: Peer, server: Peer, request: h11.Request, mask: Mask, amend: Callable[[Headers], Headers] = list
) -> None:
    """`amend` is given the headers of the response."""

    async def upload() -> None:
        # A server may answer and hang up without reading it all.
        with suppress(OSError):
            await server.send(request)
            while isinstance(event := await client.next(), h11.Data):
                await server.send(h11.Data(event.data))
            await server.send(h11.EndOfMessage())
        while await client.reader.read(_CHUNK_BYTES):
            pass

    async def download() -> None:
        while isinstance(head := await server.next(), h11.InformationalResponse):
            if head.status_code == HTTPStatus.CONTINUE:
                await client.send(h11.InformationalResponse(status_code=100, headers=[]))
        if not isinstance(head, h11.Response):
            raise ConnectionResetError("it hung up without an answer")
        headers = [(mask.whole(name), mask.whole(value)) for name, value in amend(passed_on(head.headers.raw_items()))]
        headers.append((b"Connection", b"close"))
        await client.send(h11.Response(status_code=head.status_code, reason=mask.whole(head.reason), headers=headers))
        while isinstance(event := await server.next(), h11.Data):
            await client.send(h11.Data(mask.piece(bytes(event.data))))
        if rest := mask.rest():
            await client.send(h11.Data(rest))
        await client.send(h11.EndOfMessage())

    await _side_by_side(asyncio.FIRST_COMPLETED, upload(), download())


async def _side_by_side(until: str, *jobs: Coroutine[None, None, None]) -> None:
    tasks = [asyncio.create_task(job) for job in jobs]
    try:
        await asyncio.wait(tasks, return_when=until)
    finally:
        for task in tasks:
            task.cancel()
        outcomes = await asyncio.gather(*tasks, return_exceptions=True)
    for outcome in outcomes:
        if isinstance(outcome, Exception):
            raise outcome
