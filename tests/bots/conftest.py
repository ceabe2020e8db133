import socket
from contextlib import AsyncExitStack

import pytest

from tests.installed import Installation
from tests.platforms import PLATFORMS, new_emulator


@pytest.fixture
async def hartline(tmp_path, model, request):
    installation = Installation(tmp_path, model.env, warm=not request.node.get_closest_marker("cold"))
    yield installation
    await installation.close()


@pytest.fixture
def closed_port():
    """It stays ours, or another worker's emulator might answer there."""
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        yield unused.getsockname()[1]


@pytest.fixture
async def emulators():
    async with AsyncExitStack() as stack:
        emulators = {platform: await stack.enter_async_context(new_emulator(platform)) for platform in PLATFORMS}
        yield emulators
        assert not [violation for emulator in emulators.values() for violation in emulator.violations]
