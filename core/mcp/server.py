"""One configured server: keeping it connected, for as long as its settings stand."""

import asyncio
import importlib
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from contextvars import Context
from typing import TYPE_CHECKING

import structlog

from core.mcp.settings import ServerSettings
from sandbox.workstation import Workstation

if TYPE_CHECKING:
    from mcp.types import Tool

    from core.mcp.connection import Connection

log = structlog.get_logger()

RETRY_WAITS = (0.5, 1.0, 2.0, 5.0, 15.0, 30.0, 60.0)
STEADY_SECONDS = 30
"""A connection that ends sooner counts as a failure, so that a server which keeps crashing backs off too."""
HANDOVER_SECONDS = 3


class Server:
    def __init__(
        self, name: str, settings: ServerSettings, predecessor: "Server | None", sandbox: Workstation | None = None
    ) -> None:
        """In a `sandbox` it is connected once, since connecting again unasked would start that again."""
        self.name, self.settings, self._sandbox = name, settings, sandbox
        self.since = time.monotonic()
        self.problem = ""
        """Why the last attempt to connect failed. Empty before the first has ended, and after one that worked."""
        self._good: Connection | None = None
        """The last connection that worked. Its tools stay listed until an attempt to replace it fails."""
        self._open: dict[asyncio.Task[None], Connection] = {}
        self._failures = 0
        self._retired = False
        self._wanted = False
        self._changed = asyncio.Event()
        # It outlives the run that may have started it, whose id must not stay on its lines in the log.
        self.task: asyncio.Task[None] = asyncio.create_task(
            self._run(predecessor.task if predecessor else None), context=Context()
        )

    @property
    def starting(self) -> bool:
        return not (self._good or self.problem or self._retired)

    @property
    def is_spent(self) -> bool:
        return self._retired or bool(self._sandbox and not self.starting and not self._usable())

    @property
    def tools(self) -> Mapping[str, "Tool"]:
        return self._good.tools if self._good else {}

    async def started(self, seconds: float) -> None:
        await self._until(lambda: not self.starting, seconds)

    async def connection(self) -> "Connection | None":
        """The connection, after one attempt to make it if there is none."""
        failures = self._failures
        if not self._usable():
            self._wanted = True
            self._notify()
            await self._until(
                lambda: bool(self._usable()) or self._failures > failures or self._retired,
                self.settings.tool_call_timeout,
            )
        return self._usable()

    def retire(self) -> None:
        """Calls in flight may finish. `task` ends after them."""
        self._retired = True
        for connection in self._open.values():
            connection.retire("its settings have changed")
        self._notify()

    def close(self) -> None:
        self.retire()
        for connection in self._open.values():
            connection.close()

    def _usable(self) -> "Connection | None":
        return self._good if self._good and self._good.usable else None

    async def _run(self, predecessor: asyncio.Task[None] | None) -> None:
        if predecessor:
            # It may hold a port or a lock that its successor needs.
            await asyncio.wait([predecessor], timeout=HANDOVER_SECONDS)
        setbacks = 0
        while not self._retired:
            try:
                if await self._connect_once() > STEADY_SECONDS:
                    setbacks = 0
            except Exception:
                log.exception("Connecting to an MCP server failed", server=self.name)
                self._failed("Hartline failed to connect to it, and its log has the cause")
            if self._sandbox:
                self._retired = True
                self._notify()
            await self._until(lambda: self._wanted or self._retired, RETRY_WAITS[min(setbacks, len(RETRY_WAITS) - 1)])
            setbacks += 1
        if self._open:
            await asyncio.wait(self._open)

    async def _connect_once(self) -> float:
        """Returns how long the connection worked."""
        # The SDK takes over a second to import.
        await asyncio.to_thread(importlib.import_module, "core.mcp.connection")
        from core.mcp.connection import Connection

        if self._retired:
            return 0
        connection = Connection(self.name, self.settings, self._notify, self._sandbox)
        task = asyncio.create_task(connection.run())
        self._open[task] = connection
        task.add_done_callback(self._open.pop)
        await self._until(lambda: connection.usable or bool(connection.problem))
        if connection.problem:
            if connection.problem != self.problem and not self._retired:
                log.warning("An MCP server is unavailable", server=self.name, reason=connection.problem)
            self._failed(connection.problem)
            return 0
        began = time.monotonic()
        self._good, self.problem, self._wanted = connection, "", False
        log.info("An MCP server is ready", server=self.name, tools=len(connection.tools))
        self._notify()
        await self._until(lambda: bool(connection.problem))
        if not (self._retired or self._sandbox):
            log.warning("Reconnecting to an MCP server", server=self.name, reason=connection.problem)
        return time.monotonic() - began

    def _failed(self, problem: str) -> None:
        self._good, self.problem, self._wanted = None, problem, False
        self._failures += 1
        self._notify()

    def _notify(self) -> None:
        self._changed.set()
        self._changed = asyncio.Event()

    async def _until(self, condition: Callable[[], bool], seconds: float | None = None) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while not condition():
                    await self._changed.wait()
