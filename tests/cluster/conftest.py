import pytest

from tests.cluster.redis_server import RedisServer
from tests.core.bot import Bot
from tests.databases import empty_database


@pytest.fixture
async def postgresql():
    async with empty_database("postgresql", migrated=True) as url:
        yield url


@pytest.fixture
async def redis():
    async with RedisServer() as server:
        yield server


@pytest.fixture
def bot(telegram, model, tmp_path, postgresql):
    return Bot(telegram, model, tmp_path, postgresql)
