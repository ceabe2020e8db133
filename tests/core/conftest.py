from dataclasses import replace

import pytest

from core.agent import retrying
from core.gateway import previews
from tests.core.bot import Bot
from tests.platforms import PLATFORMS, adapter_class


@pytest.fixture(autouse=True)
def _short_waits(monkeypatch):
    monkeypatch.setattr(retrying, "WAITS", (0,) * len(retrying.WAITS))


@pytest.fixture
def quick_progress(monkeypatch):
    """Cards and previews come after a moment, not after seconds."""
    monkeypatch.setattr(previews, "EVERY_SECONDS", 0.05)
    for adapter in map(adapter_class, PLATFORMS):
        monkeypatch.setattr(adapter, "limits", replace(adapter.limits, progress_after=0.2, progress_every=0.2))


@pytest.fixture
def stopped_bot(telegram, model, tmp_path, database_url):
    """On each database, with one platform."""
    return Bot(telegram, model, tmp_path, database_url)


@pytest.fixture
def one_bot(telegram, model, tmp_path):
    """Stopped, with one platform and one database."""
    return Bot(telegram, model, tmp_path)


@pytest.fixture
async def bot(stopped_bot):
    async with stopped_bot.serving():
        yield stopped_bot


@pytest.fixture
async def any_bot(emulator, model, tmp_path):
    """On each platform, with one database."""
    async with Bot(emulator, model, tmp_path).serving() as bot:
        yield bot
