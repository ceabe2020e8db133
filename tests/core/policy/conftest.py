import pytest

from core.mcp import servers
from core.policy import warden
from core.schedules import closing, firing
from tests.core.mcp.hosted import Hosted
from tests.core.policy.company import Company
from tests.core.web.conftest import searches, site  # noqa: F401


@pytest.fixture(autouse=True)
def _quick_polls(monkeypatch):
    for module in (closing, firing, warden):
        monkeypatch.setattr(module, "POLL_SECONDS", 0.2)
    monkeypatch.setattr(servers, "STARTING_SECONDS", 60)


@pytest.fixture
def company(command, telegram, model, tmp_path):
    """Stopped, with one platform and one database."""
    return Company(command, telegram, model, tmp_path)


@pytest.fixture
def any_company(command, emulator, model, tmp_path):
    """On each platform."""
    return Company(command, emulator, model, tmp_path)


@pytest.fixture
def stored_company(command, telegram, model, tmp_path, database_url):
    """On each database."""
    return Company(command, telegram, model, tmp_path, database_url)


@pytest.fixture
async def shop():
    """An MCP server whose `echo` says nothing of itself, and so needs approval. `echoed` has each call of it."""
    async with Hosted() as hosted:
        yield hosted
