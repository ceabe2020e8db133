"""Carrying one request or WebSocket to a server in a sandbox. Nothing is held whole but one WebSocket message."""

import asyncio
import socket
from contextlib import suppress
from dataclasses import dataclass

import aiohttp
from aiohttp import WSCloseCode, WSMsgType, web
from aiohttp.client_proto import ResponseHandler
from aiohttp.http_exceptions import HttpProcessingError
from multidict import CIMultiDict
from yarl import URL

from bots.http.pages import page
from bots.http.sites import PASSED_ON, Site, between_replicas, outward

MESSAGE_BYTES = 16 << 20
HEARTBEAT_SECONDS = 30
"""A browser that has vanished must not keep a sandbox in use."""
_UNASKED = ("Accept", "Accept-Encoding", "Content-Type", "User-Agent")
_BROKEN = (aiohttp.ClientError, HttpProcessingError, OSError, ValueError)

_Socket = web.WebSocketResponse | aiohttp.ClientWebSocketResponse


class _Connector(aiohttp.BaseConnector):
    """It has one connection, so nothing that the sandbox answers can make us dial another."""

    def __init__(self, connection: socket.socket) -> None:
        super().__init__(force_close=True)
        self._unused = [connection]

    async def _create_connection(self, *_: object, **__: object) -> ResponseHandler:
        if not self._unused:
            raise aiohttp.ServerDisconnectedError
        # The transport closes its socket later than the caller does, so it gets one of its own.
        return (await self._loop.create_connection(self._factory, sock=self._unused.pop().dup()))[1]


@dataclass
class Forwarding:
    request: web.BaseRequest
    site: Site
    _to_replica: bool = False
    _begun: web.StreamResponse | None = None

    async def over(self, connection: socket.socket, *, to_replica: bool = False) -> web.StreamResponse:
        self._to_replica = to_replica
        client = aiohttp.ClientSession(
            connector=_Connector(connection),
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(),
            skip_auto_headers=_UNASKED,
            auto_decompress=False,
        )
        asked = self.request.rel_url
        url = URL.build(
            scheme="http", host="sandbox", path=asked.raw_path, query_string=asked.raw_query_string, encoded=True
        )
        is_websocket = self.request.headers.get("Upgrade", "").lower() == "websocket"
        try:
            async with client:
                return await (self._websocket if is_websocket else self._plain)(client, url)
        except _BROKEN:
            return self.cut(page(502, "The server in the sandbox did not give a proper answer."))

    def cut(self, instead: web.Response) -> web.StreamResponse:
        """An answer that has begun is broken off, so that half of it is not taken for the whole."""
        if self._begun is None:
            return instead
        if transport := self.request.transport:
            transport.abort()
        return self._begun

    def _inward(self) -> CIMultiDict[str]:
        if not self._to_replica:
            return self.site.inward(self.request)
        return CIMultiDict([*between_replicas(self.request.headers).items(), (PASSED_ON, "1")])

    async def _plain(self, client: aiohttp.ClientSession, url: URL) -> web.StreamResponse:
        request = self.request
        headers, body = self._inward(), request.content if request.body_exists else None
        async with client.request(request.method, url, headers=headers, data=body, allow_redirects=False) as answer:
            if answer.status < 200:
                raise ValueError("an upgrade that was not asked for")
            headers = (between_replicas if self._to_replica else outward)(answer.headers)
            self._begun = response = web.StreamResponse(status=answer.status, headers=headers)
            await response.prepare(request)
            async for data in answer.content.iter_any():
                await response.write(data)
        await response.write_eof()
        return response

    async def _websocket(self, client: aiohttp.ClientSession, url: URL) -> web.StreamResponse:
        if not web.WebSocketResponse().can_prepare(self.request):
            return page(400, "This is not a proper request for a WebSocket.")
        offered = self.request.headers.get("Sec-WebSocket-Protocol", "").replace(",", " ").split()
        headers = self._inward()
        inner = await client.ws_connect(url, headers=headers, protocols=offered, max_msg_size=MESSAGE_BYTES)
        self._begun = outer = web.WebSocketResponse(
            protocols=[inner.protocol] if inner.protocol else (),
            heartbeat=HEARTBEAT_SECONDS,
            max_msg_size=MESSAGE_BYTES,
            compress=False,
        )
        try:
            await outer.prepare(self.request)
            async with asyncio.TaskGroup() as group:
                group.create_task(_relay(outer, inner))
                group.create_task(_relay(inner, outer))
        finally:
            # The connection goes first, or the sandbox could hold us here by never agreeing to close.
            await client.close()
            await inner.close()
        return outer


async def _relay(source: _Socket, sink: _Socket) -> None:
    code: int = WSCloseCode.GOING_AWAY
    reason = ""
    with suppress(*_BROKEN):
        while (message := await source.receive()).type in (WSMsgType.TEXT, WSMsgType.BINARY):
            await (sink.send_str if message.type is WSMsgType.TEXT else sink.send_bytes)(message.data)
        if message.type is WSMsgType.CLOSE:
            code, reason = message.data or WSCloseCode.OK, message.extra or ""
    await sink.close(code=code, message=reason.encode())
