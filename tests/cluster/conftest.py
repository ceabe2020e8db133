import pytest

from tests.cluster.redis_server import RedisServer
from tests.core.bot import Bot
from tests.databases import empty_database
from tests.platforms import new_emulator


@pytest.fixture
async def postgresql():
    async with empty_database("postgresql", migrated=True) as url:
        yield url


@pytest.fixture
async def redis():
    async with RedisServer() as server:
        yield server


@pytest.fixture
async def telegram():
    async with new_emulator("telegram") as emulator:
        yield emulator
        assert not emulator.violations


@pytest.fixture
def bot(telegram, model, tmp_path, postgresql):
    return Bot(telegram, model, tmp_path, postgresql)
