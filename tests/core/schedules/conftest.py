import pytest

from core.schedules import closing, declared, firing
from tests.core.schedules.office import open_office
from tests.core.schedules.team import Team


@pytest.fixture(autouse=True)
def _quick_polls(monkeypatch):
    for module in (closing, declared, firing):
        monkeypatch.setattr(module, "POLL_SECONDS", 0.1)


@pytest.fixture
async def office(tmp_path, database_url):
    async with open_office(tmp_path, database_url) as office:
        yield office


@pytest.fixture
async def team(telegram, model, tmp_path):
    """With one platform and one database."""
    async with Team(telegram, model, tmp_path).serving() as team:
        yield team


@pytest.fixture
async def any_team(emulator, model, tmp_path):
    """On each platform."""
    async with Team(emulator, model, tmp_path).serving() as team:
        yield team


@pytest.fixture
def stopped_team(telegram, model, tmp_path, database_url):
    """On each database."""
    return Team(telegram, model, tmp_path, database_url)
