import pytest
from aiohttp import web

from core.messages import File
from tests.emulators.base import Server
from tests.emulators.slack import SlackEmulator


class Elsewhere(Server):
    """A server that is not Slack."""

    visits = 0

    def routes(self):
        return [web.route("*", "/{path:.*}", self.serve)]

    async def serve(self, request):
        self.visits += 1
        return web.Response(text="ok")


@pytest.fixture
async def elsewhere():
    async with Elsewhere() as server:
        yield server


@pytest.fixture
async def emulator():
    async with SlackEmulator() as emulator:
        yield emulator
        assert not emulator.violations


@pytest.fixture
def slack(emulator):
    return emulator


@pytest.fixture
def csv(tmp_path):
    (path := tmp_path / "blob").write_bytes(b"total\n12\n")
    return File("total.csv", path, path.stat().st_size)


@pytest.fixture
async def question(slack, adapter, inbox):
    """A mention at the top of a channel."""
    await slack.mention("add it up")
    return (await inbox.received(1))[0]
