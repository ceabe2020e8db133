import pytest

from storage.database import open_database
from tests.core.knowledge.search.bank import Bank
from tests.emulators.embeddings import EmbeddingServer


@pytest.fixture
async def server():
    async with EmbeddingServer({"automobile": "car", "physician": "doctor"}) as server:
        yield server


@pytest.fixture
async def bank(database_url, tmp_path, server):
    async with open_database(database_url, tmp_path) as database:
        yield Bank(database, tmp_path, server.settings)
