import pytest

from tests.core.ingress.replicas import Replicas
from tests.databases import empty_database
from tests.emulators.balancer import Balancer


@pytest.fixture
async def balancer():
    async with Balancer() as balancer:
        yield balancer


@pytest.fixture
async def one(emulator, model, tmp_path, balancer):
    """On SQLite. Nothing is started yet."""
    replicas = Replicas(emulator, model, tmp_path, "", balancer)
    yield replicas
    await replicas.stop_all()


@pytest.fixture
async def many(emulator, model, tmp_path, balancer):
    """On PostgreSQL. Nothing is started yet."""
    async with empty_database("postgresql", migrated=True) as url:
        replicas = Replicas(emulator, model, tmp_path, url, balancer)
        yield replicas
        await replicas.stop_all()
