import asyncio
import sys
from pathlib import Path

import psutil
import pytest

from core.mcp import server, servers
from core.mcp.settings import ServerSettings
from core.tools.tool import ToolError
from tests.core.mcp.hosted import WIRES, Hosted
from tests.core.workbench import workbench


class Caller:
    """The servers, used as the dispatcher uses them."""

    def __init__(self, bench):
        self.bench, self.servers = bench, servers.McpServers()

    def configure(self, **entries):
        self.servers.configure({name: ServerSettings.model_validate(entry) for name, entry in entries.items()})

    async def names(self):
        return [tool.name for tool in (await self.servers.listing()).tools]

    async def problems(self):
        return "\n".join((await self.servers.listing()).problems)

    async def lists(self, name):
        async with asyncio.timeout(30):
            while name not in await self.names():  # noqa: ASYNC110
                await asyncio.sleep(0.02)

    async def call(self, name, **arguments):
        return (await self.servers.call(name, arguments, self.bench)).text

    async def failure(self, name, **arguments):
        with pytest.raises(ToolError) as error:
            await self.call(name, **arguments)
        return str(error.value)


class OldServer:
    def __init__(self, folder):
        self._ids = folder / "process-ids"
        self._ids.touch()

    def entry(self, *quirks, **more):
        program = str(Path(__file__).with_name("old_server.py"))
        return {"command": sys.executable, "args": ["-S", program, str(self._ids), *quirks], **more}

    @property
    def starts(self):
        """For each start: the server's process id, then those of the processes around it."""
        return [[int(word) for word in line.split()] for line in self._ids.read_text().splitlines()]

    def running(self, start):
        return [pid for pid in self.starts[start] if _alive(pid)]


def _alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.fixture(autouse=True)
def _patient_listing(monkeypatch):
    monkeypatch.setattr(servers, "STARTING_SECONDS", 60)
    monkeypatch.setattr(server, "RETRY_WAITS", (0.05, 0.2, 0.5))


@pytest.fixture
async def caller(tmp_path):
    caller = Caller(workbench(tmp_path))
    yield caller
    await caller.servers.close()


@pytest.fixture
def old(tmp_path):
    return OldServer(tmp_path)


@pytest.fixture(params=WIRES)
async def any_shop(request, caller):
    async with Hosted(request.param) as hosted:
        caller.configure(shop=hosted.entry)
        yield hosted


@pytest.fixture
async def shop(caller):
    async with Hosted() as hosted:
        caller.configure(shop=hosted.entry)
        yield hosted
