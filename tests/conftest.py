import gc
import os

import pytest

from tests.databases import DATABASES, empty_database
from tests.emulators.model import ScriptedModel
from tests.platforms import PLATFORMS, new_emulator
from tests.sandbox.backends import backend_env

# The SDKs pick these up, and would then leave loopback.
for name in [name for name in os.environ if name.lower() in ("http_proxy", "https_proxy", "all_proxy")]:
    del os.environ[name]

gc.set_threshold(50_000)  # As the command does.


def pytest_collection_modifyitems(items):
    """Tests that start the command take longest, so no worker should be left with one at the end."""
    items.sort(key=lambda item: "hartline" not in item.fixturenames)


@pytest.fixture(params=PLATFORMS)
async def emulator(request):
    async with new_emulator(request.param) as emulator:
        yield emulator
        assert not emulator.violations


@pytest.fixture(params=DATABASES)
async def database_url(request):
    async with empty_database(request.param) as url:
        yield url


@pytest.fixture
async def model():
    async with ScriptedModel() as model:
        yield model
        assert not model.violations


@pytest.fixture
def bubblewrap():
    return backend_env("bubblewrap")
