"""One connection to a server, from its handshake to its end. It is never opened again."""

import asyncio
import logging
import math
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from importlib.metadata import version

import anyio
import httpx2
import structlog
from mcp import Client, MCPError, types
from mcp.client._transport import TransportStreams
from mcp.client.oauth import OAuthError
from mcp.client.subscriptions import ListenNotSupportedError, SubscriptionLost
from mcp.shared.exceptions import ConnectionClosedError
from mcp.shared.message import SessionMessage
from pydantic import ValidationError

from core.mcp import faults, results, sandboxed, stdio, web
from core.mcp.redaction import Redaction
from core.mcp.settings import ServerSettings
from core.tools.tool import ToolError, ToolResult, Workbench
from core.wording import duration, one_line
from sandbox.workstation import Workstation
from storage.records import Json

log = structlog.get_logger()
# It logs a traceback for each stray line and dropped stream, with addresses that may hold keys. We log the causes.
logging.getLogger("mcp.client").setLevel(logging.CRITICAL)

MOST_TOOLS = 2000
MOST_LINKS = 10
LINKS_SECONDS = 20
CHECK_SECONDS = 300.0
"""An idle server is asked for its tools this often, which finds a silent change and a silent death."""
_MOST_PAGES = 200
_HARTLINE = types.Implementation(name="hartline", version=version("hartline"))
_UNKNOWN = "The outcome is unknown: it may or may not have taken effect. Check before you call it again."


class Connection:
    def __init__(
        self, server: str, settings: ServerSettings, on_change: Callable[[], None], sandbox: Workstation | None
    ) -> None:
        self._sandbox = sandbox
        self.tools: dict[str, types.Tool] = {}
        self.problem = ""
        """Why it takes no more calls, as a clause that is fit for the model."""
        self._server, self._settings, self._on_change = server, settings, on_change
        self._redaction = Redaction(settings)
        self._errors = stdio.ErrorOutput(server, self._redaction)
        self._client: Client | None = None
        self._calls: set[asyncio.Task[types.CallToolResult]] = set()
        self._stale = asyncio.Event()
        self._suspect = False
        """A call has timed out, and the server has not been heard from since."""
        self._ending: asyncio.Future[str] = asyncio.get_running_loop().create_future()
        self._scope = anyio.CancelScope(deadline=anyio.current_time() + settings.session_init_timeout)

    @property
    def usable(self) -> bool:
        return self._client is not None and not self.problem

    async def run(self) -> None:
        """Returns when nothing is left of the connection. End it with `retire` or `close`, and never by cancelling."""
        web.receipt.set(receipt := web.Receipt())
        try:
            with self._scope:
                await self._negotiate()
            problem = self.problem or f"it did not answer within {duration(self._settings.session_init_timeout)}"
        except Exception as error:  # noqa: BLE001 (the task's boundary: whatever a server does costs only its tools)
            problem = receipt.refusal or faults.described(error)
        problem = one_line(self._redaction.everything(problem), 300)
        if words := self._errors.last_words:
            problem += f". The last that it wrote: {words}"
        self._ending.set_result(problem)
        self.retire(problem)

    def retire(self, problem: str) -> None:
        """Take no more calls, and close when those in flight have ended."""
        self.problem = self.problem or problem
        if not self._calls:
            self._scope.cancel()
        self._on_change()

    def close(self) -> None:
        self.retire("Hartline is stopping")
        self._scope.cancel()

    async def call(self, tool: str, name: str, arguments: Json, bench: Workbench) -> ToolResult | None:
        """None means that the connection was gone and the server certainly did not take the call."""
        receipt, seconds = web.Receipt(), self._settings.tool_call_timeout
        # A task of its own, since telling a stuck server of a cancellation can take seconds.
        call = asyncio.create_task(self._request(tool, arguments, receipt))
        self._calls.add(call)
        call.add_done_callback(self._finished)
        try:
            done, _ = await asyncio.wait([call], timeout=seconds)
        finally:
            call.cancel()
        if not done:
            self._suspect = True
            self._stale.set()
            raise ToolError(f"{name} gave no answer within {duration(seconds)}, and was cancelled. {_UNKNOWN}")
        try:
            result = call.result()
        except Exception as error:  # noqa: BLE001 (the task's boundary)
            if self._scope.cancel_called:
                await asyncio.wait([self._ending], timeout=1)  # The cause is known once the connection has unwound.
            if explanation := self._explain(name, error, receipt):
                raise ToolError(self._redaction.credentials(explanation)) from None
            return None
        return await results.present(result, name, bench, self._redaction)

    async def _negotiate(self) -> None:
        # Older programs crash or hang when asked which versions they speak, so they are greeted the old way first.
        if self._settings.transport != "http":
            try:
                return await self._serve("legacy")
            except Exception as error:
                refusal = faults.first(error)
                if self._client or not isinstance(refusal, MCPError) or faults.is_closed(refusal):
                    raise
        return await self._serve("auto")

    async def _serve(self, mode: str) -> None:
        client = Client(
            self._streams(),
            mode=mode,
            client_info=_HARTLINE,
            message_handler=self._notified,
            cache=None,
            # A call that has taken effect must not look failed because its result strays from a schema.
            validate_tool_results=False,
        )
        async with client, anyio.create_task_group() as tasks:
            await self._list(client)
            self._scope.deadline = math.inf
            self._client = client
            self._on_change()
            tasks.start_soon(self._subscribe, client)
            await self._keep_fresh(client)

    @asynccontextmanager
    async def _streams(self) -> AsyncIterator[TransportStreams]:
        """The transport's streams, watched, because the SDK does not say when an idle connection ends."""
        if self._sandbox:
            transport = sandboxed.started(self._settings, self._errors, self._sandbox)
        elif self._settings.transport == "stdio":
            transport = stdio.started(self._settings, self._errors)
        else:
            transport = web.reached(self._settings, self._broke)
        forward, incoming = anyio.create_memory_object_stream[SessionMessage | Exception]()

        async def relay() -> None:
            with forward, suppress(anyio.BrokenResourceError, anyio.ClosedResourceError):
                async for message in source:
                    await forward.send(message)
                if self._client:
                    self._broke()

        with forward, incoming:
            async with transport as (source, outgoing), anyio.create_task_group() as tasks:
                tasks.start_soon(relay)
                yield incoming, outgoing
                tasks.cancel_scope.cancel()

    def _broke(self) -> None:
        self.retire(web.receipt.get().refusal or "the connection ended")
        self._scope.cancel()

    async def _notified(self, message: object) -> None:
        if isinstance(message, types.ToolListChangedNotification):
            self._stale.set()
        elif isinstance(message, ValidationError):
            log.debug("An MCP server sent something that is no MCP message", server=self._server)

    async def _subscribe(self, client: Client) -> None:
        """From the protocol of 2026-07-28 on, a server tells of changes only to those who ask."""
        offer = client.server_capabilities.tools
        with suppress(ListenNotSupportedError):
            pause = 1.0
            while offer and offer.list_changed:
                with suppress(MCPError, SubscriptionLost):
                    async with client.listen(tools_list_changed=True) as changes:
                        self._stale.set()  # For what changed while nobody listened.
                        async for _ in changes:
                            self._stale.set()
                self._stale.set()
                await asyncio.sleep(pause)
                pause = min(pause * 2, CHECK_SECONDS)

    async def _keep_fresh(self, client: Client) -> None:
        while True:
            with anyio.move_on_after(CHECK_SECONDS):
                await self._stale.wait()
            self._stale.clear()
            try:
                with anyio.fail_after(min(self._settings.tool_call_timeout, self._settings.session_init_timeout)):
                    await self._list(client)
                self._suspect = False
            except Exception as error:  # noqa: BLE001 (calls in flight may still finish)
                # A server that does one thing at a time is not dead while it works on a call.
                if self._suspect or not (self._calls and isinstance(error, TimeoutError)):
                    self.retire(one_line(self._redaction.everything(faults.described(error)), 300))
            await asyncio.sleep(0.1)  # Some servers announce a change whenever they are asked.

    async def _list(self, client: Client) -> None:
        tools: dict[str, types.Tool] = {}
        cursor = None
        for _ in range(_MOST_PAGES if client.server_capabilities.tools else 0):
            page = await client.list_tools(cursor=cursor)
            tools |= {tool.name: tool for tool in page.tools if not _needs_tasks(tool)}
            if not (cursor := page.next_cursor) or len(tools) > MOST_TOOLS:
                break
        if cursor or len(tools) > MOST_TOOLS:
            raise ValueError(f"its list of tools is longer than {MOST_TOOLS:,} tools or {_MOST_PAGES} pages")
        for tool in tools.values():
            tool.description = self._redaction.credentials(tool.description or tool.title or "")
        self.tools = tools

    async def _request(self, tool: str, arguments: Json, receipt: web.Receipt) -> types.CallToolResult:
        assert self._client
        web.receipt.set(receipt)
        began = anyio.current_time()
        result = await self._client.call_tool(tool, arguments)
        if self._client.server_capabilities.resources:
            spare = self._settings.tool_call_timeout - (anyio.current_time() - began)
            with anyio.move_on_after(min(LINKS_SECONDS, spare / 2)):
                await _follow_links(self._client, result)
        return result

    def _finished(self, call: asyncio.Task[types.CallToolResult]) -> None:
        self._calls.discard(call)
        if not call.cancelled():
            call.exception()  # Its caller may have gone.
        if self.problem:
            self.retire(self.problem)
        elif self._settings.transport != "http" and not self._calls:
            self._stale.set()  # Greeted the old way, a new server does not announce what a call has changed.

    def _explain(self, name: str, error: Exception, receipt: web.Receipt) -> str | None:
        unreachable = isinstance(error.__cause__, httpx2.ConnectError | httpx2.ConnectTimeout)
        if not receipt.accepted and (receipt.forgotten or unreachable):
            self.retire("it has forgotten the session" if receipt.forgotten else "it cannot be reached")
            return None
        if not receipt.accepted and isinstance(error, OAuthError):
            return f"{name} was not called: {self._redaction.everything(faults.described(error))}"
        if not receipt.accepted and 400 <= receipt.status < 500:
            return f"{name} was refused: {receipt.refusal}: {one_line(str(error), 1000)}"
        if isinstance(error, MCPError) and not faults.is_closed(error) and not receipt.refusal:
            if error.code != types.PARSE_ERROR:
                return f"{name} failed: {error.message}"
            return f"{name} gave an answer that cannot be read. {_UNKNOWN}"
        self._stale.set()
        cause = one_line(self._redaction.everything(receipt.refusal or faults.described(error)), 300)
        if isinstance(error, ConnectionClosedError) and self._ending.done():
            cause = self._ending.result()
        log.warning("A call to an MCP server broke off", server=self._server, tool=name, reason=cause)
        return f"{name} gave no result: {cause.rstrip('.')}. {_UNKNOWN}"


async def _follow_links(client: Client, result: types.CallToolResult) -> None:
    """Put what a link names in its place, since the model has no other way to ask this server for it."""
    links = [
        (place, block)
        for place, block in enumerate(result.content)
        if isinstance(block, types.ResourceLink)
        and not block.uri.startswith(("http:", "https:"))
        and (block.size or 0) <= results.RESULT_BYTES
    ]
    room = results.RESULT_BYTES - results.weight(result.content)
    for place, link in links[:MOST_LINKS]:
        with suppress(MCPError, ValidationError):
            contents = (await client.read_resource(link.uri)).contents
            found = [types.EmbeddedResource(resource=content) for content in contents]
            if len(found) == 1 and (room := room - results.weight(found)) >= 0:
                result.content[place] = found[0]


def _needs_tasks(tool: types.Tool) -> bool:
    return tool.execution is not None and tool.execution.task_support == "required"
