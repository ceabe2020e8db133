"""All MCP servers, as one set of tools. The SDK is loaded only once there is a server."""

import asyncio
import difflib
import time
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING

from core.mcp import names
from core.mcp.server import Server
from core.mcp.settings import ServerSettings
from core.tools.remote import Listing, RemoteTool
from core.tools.tool import Intent, ToolError, ToolResult, Workbench
from core.wording import one_line
from sandbox.results import SandboxError
from sandbox.workstation import Workstation
from storage.records import Json

if TYPE_CHECKING:
    from mcp.types import Tool

    from core.mcp.connection import Connection

STARTING_SECONDS = 10.0
"""A listing waits for a server until this long after it was started, so one that hangs delays no later listing."""


class McpServers:
    def __init__(self) -> None:
        self._wanted: dict[str, ServerSettings] = {}
        self._servers: dict[str, Server] = {}
        """Those that all threads share."""
        self._in_sandboxes: dict[tuple[str, str], Server] = {}
        """By thread and name."""
        self._prefixes: dict[str, str] = {}
        self._leaving: list[Server] = []
        self._closed = False

    def configure(self, servers: Mapping[str, ServerSettings]) -> None:
        """Start, restart or stop the servers whose settings have changed. It waits for none of them."""
        wanted = {name: settings for name, settings in sorted(servers.items()) if settings.enabled and not self._closed}
        if wanted == self._wanted:
            return
        self._wanted = wanted
        kept = {name: server for name, server in self._servers.items() if wanted.get(name) == server.settings}
        self._leaving = [server for server in self._leaving if not server.task.done()]
        for server in (*self._servers.values(), *self._in_sandboxes.values()):
            if wanted.get(server.name) != server.settings:
                server.retire()
                self._leaving.append(server)
        self._servers = {
            name: kept.get(name) or Server(name, settings, self._servers.get(name))
            for name, settings in wanted.items()
            if not settings.sandbox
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
        return {name: settings.description for name, settings in self._wanted.items()}

    def shared(self, name: str) -> tuple[Server, dict[str, str]] | None:
        """The running server, and its own name for each tool by ours."""
        server = self._servers.get(name)
        return (server, names.tool_names(name, server.tools, self._prefixes)) if server else None

    def owns(self, name: str) -> bool:
        return names.owner(name, self._prefixes) is not None

    async def listing(self, sandbox: Workstation | None = None) -> Listing:
        servers, problems = dict[str, Server](), []
        for name in list(self._wanted):
            try:
                async with self._server(name, sandbox) as server:
                    servers[name] = server
            except ToolError as error:
                problems.append(str(error))
        for server in servers.values():
            await server.started(server.since + STARTING_SECONDS - time.monotonic())
        # The settings may have changed meanwhile.
        current = [self._servers.get(name, server) for name, server in servers.items() if name in self._wanted]
        tools = [
            RemoteTool(name, server.name, tool.description or "", tool.input_schema)
            for server in current
            for name, own in names.tool_names(server.name, server.tools, self._prefixes).items()
            for tool in [server.tools[own]]
        ]
        return Listing(tools, [*problems, *(_absence(each) for each in current if each.problem or each.starting)])

    async def intent(self, name: str, arguments: Json, sandbox: Workstation | None = None) -> Intent:
        async with self._found(name, sandbox) as (server, connection, own):
            safe = is_safe(server, name, connection.tools[own])
        return Intent(name, arguments, safe, is_private=not (server.settings.public or server.settings.sandbox))

    async def call(self, name: str, arguments: Json, bench: Workbench) -> ToolResult:
        # A second time only for a call that provably did not arrive, as after the server's restart.
        for _ in range(2):
            async with self._found(name, bench.sandbox) as (_, connection, own):
                if result := await connection.call(own, name, arguments, bench):
                    return result
        raise ToolError(f"{one_line(name)} was not called: its server keeps dropping the connection. Try again later.")

    @asynccontextmanager
    async def _found(self, name: str, sandbox: Workstation | None) -> AsyncIterator[tuple[Server, "Connection", str]]:
        """Also gives the server's own name for the tool."""
        while True:
            if (owner := names.owner(name, prefixes := self._prefixes)) is None:
                raise ToolError(f"There is no tool named {one_line(name)!r}.")
            async with self._server(owner, sandbox) as server:
                connection = await server.connection()
                # Its settings may have changed meanwhile.
                if (self._wanted.get(owner), self._servers.get(owner, server)) != (server.settings, server):
                    continue
                if not connection:
                    raise ToolError(f"{one_line(name)} was not called. {_absence(server)}")
                known = names.tool_names(owner, connection.tools, prefixes)
                if name not in known:
                    near = "".join(f" Did you mean {each}?" for each in difflib.get_close_matches(name[:200], known, 1))
                    raise ToolError(f"The MCP server {owner} has no tool named {one_line(name)!r}.{near}")
                yield server, connection, known[name]
                return

    @asynccontextmanager
    async def _server(self, name: str, sandbox: Workstation | None) -> AsyncIterator[Server]:
        """One that runs in the sandbox is started if need be, and its sandbox is in use for the block."""
        if name in self._servers:
            yield self._servers[name]
            return
        if not (sandbox and sandbox.sandboxes.backend and (settings := self._wanted.get(name))):
            raise ToolError(f"The MCP server {name} is unavailable: it needs a sandbox, and there is none.")
        try:
            async with sandbox.held():
                self._in_sandboxes = {key: each for key, each in self._in_sandboxes.items() if not each.task.done()}
                if not (server := self._in_sandboxes.get(key := (sandbox.thread_id, name))) or server.is_spent:
                    self._leaving = [each for each in (*self._leaving, server) if each and not each.task.done()]
                    server = self._in_sandboxes[key] = Server(name, settings, None, sandbox)
                yield server
        except SandboxError as error:
            raise ToolError(f"The MCP server {name} is unavailable. {error}") from None


def is_safe(server: Server, name: str, tool: "Tool") -> bool:
    """One that reads wherever it is pointed can carry data out, so it does not count as read-only."""
    hints = tool.annotations
    is_read_only = bool(hints and hints.read_only_hint and not hints.open_world_hint)
    return server.settings.is_safe([name, tool.name], is_read_only=is_read_only)


def _absence(server: Server) -> str:
    if server.problem:
        return f"The MCP server {server.name} is unavailable: {server.problem.rstrip('.')}."
    return f"The MCP server {server.name} is still connecting. Try again in a moment."
