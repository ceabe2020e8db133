"""The API's routes for MCP servers: the whole of `mcpServers` as DeerFlow has it, and one server with its state."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field

from bots.api import mcp_entries
from bots.api.changing import Name, Whole, record, rewrite
from bots.api.mcp_entries import Entry, EntryChange
from bots.api.shapes import Given, Page
from bots.extensions import SERVERS
from bots.http.calls import Call
from bots.http.errors import Refused
from bots.http.routing import Routes
from bots.rewriting import Draft
from core.mcp.servers import is_safe
from core.policy.secrets import scrubbed
from core.wording import cleaned, one_line

routes = Routes("mcp")

ServerName = Annotated[str, Field(pattern=r"^[^\x00-\x1f\x7f]*[^\x00-\x20\x7f.][^\x00-\x1f\x7f]*$", max_length=100)]


class McpConfig(BaseModel):
    mcp_servers: dict[str, Entry]


class McpConfigChange(Given):
    mcp_servers: dict[ServerName, EntryChange] = Field(max_length=200, description="One that is left out is removed.")


class NewServer(EntryChange):
    name: ServerName


class ServerSwitch(Given):
    enabled: bool


class McpTool(BaseModel):
    name: str = Field(description="As the model calls it.")
    description: str
    is_safe: bool = Field(description="It needs no approval, unless a rule says so.")


class McpServer(BaseModel):
    name: str
    settings: Entry
    state: Literal["disabled", "connecting", "connected", "unavailable", "per_thread"] = Field(
        description="`per_thread` is one that each thread starts in its own sandbox."
    )
    problem: str | None = Field(description="Why it is unavailable.")
    tools: list[McpTool] = Field(description="Known while it is connected.")


@routes.on("GET /api/mcp/config")
@routes.on("GET /api/mcp")
async def get_mcp_config(call: Call) -> McpConfig:
    """Get the settings of every MCP server, with *** for each secret."""
    return McpConfig(mcp_servers=mcp_entries.shown(call.setup.as_written.sources))


@routes.on("PUT /api/mcp/config")
@routes.on("PUT /api/mcp")
async def put_mcp_config(call: Call, body: McpConfigChange) -> McpConfig:
    """Replace the settings of every MCP server. *** keeps a secret."""
    done: dict[str, Literal["added", "changed", "removed"]] = {}

    def replace(draft: Draft) -> None:
        for name in [name for name in mcp_entries.shown(draft.sources) if name not in body.mcp_servers]:
            del draft.extension(SERVERS)[name]
            done[name] = "removed"
        for name, given in body.mcp_servers.items():
            is_new = name not in draft.extension(SERVERS)
            if mcp_entries.put(draft, name, given):
                done[name] = "added" if is_new else "changed"

    await call.setup.rewrite(replace)
    for name, action in done.items():
        await record(call, action, f"MCP server {name}")
    return await get_mcp_config(call)


@routes.on("GET /api/mcp/servers")
async def list_mcp_servers(call: Call, query: Whole) -> Page[McpServer]:
    """List the MCP servers, each with its state and tools."""
    entries = list((await get_mcp_config(call)).mcp_servers.items())[query.offset :][: query.asked]
    return Page[McpServer].of([_server(call, name, entry) for name, entry in entries], query)


@routes.on("GET /api/mcp/servers/{name:[^/]+}")
async def get_mcp_server(call: Call, name: Name) -> McpServer:
    """Get an MCP server, with its state and tools."""
    if entry := (await get_mcp_config(call)).mcp_servers.get(name):
        return _server(call, name, entry)
    raise _unknown(name)


@routes.on("POST /api/mcp/servers", status=201)
async def add_mcp_server(call: Call, body: NewServer) -> McpServer:
    """Add an MCP server."""

    def add(draft: Draft) -> None:
        if body.name in draft.extension(SERVERS):
            raise Refused(409, f"There is an MCP server named {body.name} already.")
        mcp_entries.put(draft, body.name, body)

    await rewrite(call, add, "added", f"MCP server {body.name}")
    return await get_mcp_server(call, body.name)


@routes.on("PUT /api/mcp/servers/{name:[^/]+}")
async def put_mcp_server(call: Call, name: Name, body: EntryChange) -> McpServer:
    """Replace the settings of an MCP server. *** keeps a secret."""

    def edit(draft: Draft) -> None:
        mcp_entries.put(draft, _known(draft, name), body)

    await rewrite(call, edit, "changed", f"MCP server {name}")
    return await get_mcp_server(call, name)


@routes.on("PATCH /api/mcp/servers/{name:[^/]+}")
async def switch_mcp_server(call: Call, name: Name, body: ServerSwitch) -> McpServer:
    """Enable or disable an MCP server."""

    def switch(draft: Draft) -> None:
        mcp_entries.switch(draft.extension(SERVERS, _known(draft, name)), enabled=body.enabled)

    await rewrite(call, switch, "changed", f"MCP server {name}", enabled=body.enabled)
    return await get_mcp_server(call, name)


@routes.on("DELETE /api/mcp/servers/{name:[^/]+}")
async def remove_mcp_server(call: Call, name: Name) -> None:
    """Remove an MCP server."""

    def remove(draft: Draft) -> None:
        del draft.extension(SERVERS)[_known(draft, name)]

    await rewrite(call, remove, "removed", f"MCP server {name}")


def _known(draft: Draft, name: str) -> str:
    if name not in draft.extension(SERVERS):
        raise _unknown(name)
    return name


def _unknown(name: str) -> Refused:
    return Refused(404, f"There is no MCP server named “{one_line(name, 80)}”.")


def _server(call: Call, name: str, entry: Entry) -> McpServer:
    found = McpServer(name=name, settings=entry, state="connecting", problem=None, tools=[])
    extensions = call.setup.as_written.extensions
    if not entry.enabled:
        found.state = "disabled"
    elif name in extensions.lacking:
        found.state, found.problem = "unavailable", extensions.lacking[name]
    elif name in extensions.servers and extensions.servers[name].sandbox:
        found.state = "per_thread"
    elif running := call.setup.servers and call.setup.servers.shared(name):
        server, names = running
        found.state = "unavailable" if server.problem else "connecting" if server.starting else "connected"
        found.problem = cleaned(scrubbed(server.problem)) or None
        found.tools = [
            McpTool(
                name=ours, description=cleaned(scrubbed(tool.description or "")), is_safe=is_safe(server, ours, tool)
            )
            for ours, own in names.items()
            for tool in [server.tools[own]]
        ]
    return found
