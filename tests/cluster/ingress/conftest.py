import pytest

from core.gateway import seat
from tests.cluster.ingress.fleet import Fleet
from tests.core.conftest import quick_progress  # noqa: F401
from tests.emulators.balancer import Balancer


@pytest.fixture(autouse=True)
def _quick_looks(monkeypatch):
    monkeypatch.setattr(seat, "LOOK_SECONDS", 0.1)
    monkeypatch.setattr(seat, "RENEW_SECONDS", 0.2)


@pytest.fixture
async def balancer():
    async with Balancer() as balancer:
        yield balancer


@pytest.fixture
async def one(emulator, model, tmp_path, balancer):
    """On SQLite. Nothing is started yet."""
    yield (fleet := Fleet(emulator, model, tmp_path, "", balancer))
    await fleet.stop_all()


@pytest.fixture
async def many(emulator, model, tmp_path, postgresql, balancer):
    yield (fleet := Fleet(emulator, model, tmp_path, postgresql, balancer))
    await fleet.stop_all()
