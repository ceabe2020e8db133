"""A server built on the SDK, on a loopback port of this process."""

import asyncio
import base64
import socket
from contextlib import nullcontext

import uvicorn
from mcp import types
from mcp.server.mcpserver import Context, MCPServer
from starlette.datastructures import Headers
from starlette.responses import JSONResponse

WIRES = ["http", "http with sessions", "sse"]
PNG = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="
)


def image(data=PNG):
    return {"type": "image", "mimeType": "image/png", "data": base64.b64encode(data).decode()}


def file(uri, data, media_type=None):
    resource = {"uri": uri, "mimeType": media_type, "blob": base64.b64encode(data).decode()}
    return {"type": "resource", "resource": resource}


def text(words):
    return {"type": "text", "text": words}


class _Paged(MCPServer):
    async def _handle_list_tools(self, ctx, params):
        tools, start = await self.list_tools(), int((params and params.cursor) or 0)
        return types.ListToolsResult(
            tools=tools[start : start + 3], next_cursor=str(start + 3) if tools[start + 3 :] else None
        )


class _Uvicorn(uvicorn.Server):
    capture_signals = staticmethod(nullcontext)


class Hosted:
    def __init__(self, wire="http"):
        self.wire, self.port = wire, 0
        self.result = {"content": []}
        """What `prepared` returns."""
        self.gate = asyncio.Event()
        self.waiting, self.cancelled, self.echoed, self.headers = [], [], [], []
        self.refuse = lambda headers: None
        """Gives the HTTP status for a request that is not to be let through."""
        self.mcp = None

    @property
    def entry(self):
        return {"url": f"http://127.0.0.1:{self.port}/{'sse' if self.wire == 'sse' else 'mcp'}"}

    def _build(self):
        mcp = _Paged("hosted", log_level=None)

        @mcp.tool()
        async def echo(text: str) -> str:
            """Say it back."""
            self.echoed.append(text)
            return text

        @mcp.tool()
        async def wait(label: str) -> str:
            self.waiting.append(label)
            try:
                await self.gate.wait()
            except asyncio.CancelledError:
                self.cancelled.append(label)
                raise
            return label

        @mcp.tool()
        async def prepared() -> types.CallToolResult:
            """Draw the sales chart."""
            return types.CallToolResult.model_validate(self.result)

        @mcp.tool()
        async def grow(ctx: Context) -> str:
            mcp.add_tool(lambda: "new", name="grown")
            await (ctx.session.send_tool_list_changed() if "sessions" in self.wire else ctx.notify_tools_changed())
            return "grew"

        @mcp.resource("shop://stock.csv", mime_type="text/csv")
        def stock() -> str:
            return "nails,12"

        return mcp

    async def _front(self, scope, receive, send):
        if scope["type"] == "http":
            self.headers.append(headers := Headers(scope=scope))
            status = self.refuse(headers)
            if self.wire == "http with sessions" and headers.get("mcp-method") == "server/discover":
                status = status or 400
            if status:
                return await JSONResponse({}, status)(scope, receive, send)
        return await self._app(scope, receive, send)

    async def __aenter__(self):
        self.mcp = self._build()
        self._app = self.mcp.sse_app() if self.wire == "sse" else self.mcp.streamable_http_app()
        listener = socket.create_server(("127.0.0.1", self.port))
        self.port = listener.getsockname()[1]
        config = uvicorn.Config(self._front, interface="asgi3", log_config=None, log_level="critical", ws="none")
        self._server = _Uvicorn(config)
        self._task = asyncio.create_task(self._server.serve([listener]))
        while not (self._server.started or self._task.done()):  # noqa: ASYNC110
            await asyncio.sleep(0.01)
        return self

    async def __aexit__(self, *exc):
        """End as a killed process does, with no goodbye."""
        for listener in self._server.servers:
            listener.close()
        for connection in list(self._server.server_state.connections):
            connection.transport.abort()
        for task in self._server.server_state.tasks:
            task.cancel()
        self._server.should_exit = True
        await self._task

    async def restart(self):
        await self.__aexit__()
        await self.__aenter__()
