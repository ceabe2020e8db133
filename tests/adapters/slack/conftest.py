import pytest

from core.messages import File
from tests.emulators.slack import SlackEmulator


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
