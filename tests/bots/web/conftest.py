import pytest

from tests.bots.web.site import Site
from tests.platforms import new_emulator


@pytest.fixture
async def chat():
    async with new_emulator("slack") as emulator:
        yield emulator
        assert not emulator.violations


@pytest.fixture
def site(chat, model, tmp_path):
    """With Slack and SQLite."""
    return Site(chat, model, tmp_path)


@pytest.fixture
def any_site(chat, model, tmp_path, database_url):
    """With each database."""
    return Site(chat, model, tmp_path, database_url)
