"""All MCP servers, as one set of tools. The SDK is loaded only once there is a server."""

import asyncio
import difflib
import time
from collections.abc import Mapping
from typing import TYPE_CHECKING

from core.mcp import names
from core.mcp.server import Server
from core.mcp.settings import ServerSettings
from core.tools.remote import Listing, RemoteTool
from core.tools.tool import Intent, ToolError, ToolResult, Workbench
from core.wording import one_line
from storage.records import Json

if TYPE_CHECKING:
    from mcp.types import Tool

    from core.mcp.connection import Connection

STARTING_SECONDS = 10.0
"""A listing waits for a server until this long after it was started, so one that hangs delays no later listing."""


class McpServers:
    def __init__(self) -> None:
        self._servers: dict[str, Server] = {}
        self._prefixes: dict[str, str] = {}
        self._leaving: list[Server] = []
        self._closed = False

    def configure(self, servers: Mapping[str, ServerSettings]) -> None:
        """Start, restart or stop the servers whose settings have changed. It waits for none of them."""
        wanted = {name: settings for name, settings in sorted(servers.items()) if settings.enabled and not self._closed}
        if wanted == {name: server.settings for name, server in self._servers.items()}:
            return
        kept = {name: server for name, server in self._servers.items() if wanted.get(name) == server.settings}
        self._leaving = [server for server in self._leaving if not server.task.done()]
        for name in self._servers.keys() - kept.keys():
            self._servers[name].retire()
            self._leaving.append(self._servers[name])
        self._servers = {
            name: kept.get(name) or Server(name, settings, self._servers.get(name)) for name, settings in wanted.items()
        }
        self._prefixes = names.prefixes(wanted)

    async def close(self) -> None:
        self._closed = True
        self.configure({})
        for server in self._leaving:
            server.close()
        if self._leaving:
            await asyncio.wait([server.task for server in self._leaving])

    @property
    def overview(self) -> Mapping[str, str]:
        return {name: server.settings.description for name, server in self._servers.items()}

    def owns(self, name: str) -> bool:
        return names.owner(name, self._prefixes) is not None

    async def listing(self) -> Listing:
        for server in list(self._servers.values()):
            await server.started(server.since + STARTING_SECONDS - time.monotonic())
        tools = [
            RemoteTool(name, server.name, tool.description or "", tool.input_schema)
            for server in self._servers.values()
            for name, own in names.tool_names(server.name, server.tools, self._prefixes).items()
            for tool in [server.tools[own]]
        ]
        return Listing(tools, [_absence(each) for each in self._servers.values() if each.problem or each.starting])

    async def intent(self, name: str, arguments: Json) -> Intent:
        server, connection, own = await self._found(name)
        is_safe = server.settings.is_safe([name, own], is_read_only=_is_read_only(connection.tools[own]))
        return Intent(name, arguments, is_safe, is_private=not server.settings.public)

    async def call(self, name: str, arguments: Json, bench: Workbench) -> ToolResult:
        # A second time only for a call that provably did not arrive, as after the server's restart.
        for _ in range(2):
            _, connection, own = await self._found(name)
            if result := await connection.call(own, name, arguments, bench):
                return result
        raise ToolError(f"{one_line(name)} was not called: its server keeps dropping the connection. Try again later.")

    async def _found(self, name: str) -> tuple[Server, "Connection", str]:
        """Also returns the server's own name for the tool."""
        while True:
            prefixes = self._prefixes
            if (owner := names.owner(name, prefixes)) is None:
                raise ToolError(f"There is no tool named {one_line(name)!r}.")
            server = self._servers[owner]
            connection = await server.connection()
            # Unless its settings have changed meanwhile.
            if self._servers.get(owner) is server:
                break
        if not connection:
            raise ToolError(f"{one_line(name)} was not called. {_absence(server)}")
        known = names.tool_names(owner, connection.tools, prefixes)
        if name not in known:
            nearest = "".join(f" Did you mean {each}?" for each in difflib.get_close_matches(name[:200], known, 1))
            raise ToolError(f"The MCP server {owner} has no tool named {one_line(name)!r}.{nearest}")
        return server, connection, known[name]


def _is_read_only(tool: "Tool") -> bool:
    """One that reads wherever it is pointed can carry data out."""
    hints = tool.annotations
    return bool(hints and hints.read_only_hint and not hints.open_world_hint)


def _absence(server: Server) -> str:
    if server.problem:
        return f"The MCP server {server.name} is unavailable: {server.problem.rstrip('.')}."
    return f"The MCP server {server.name} is still connecting. Try again in a moment."
