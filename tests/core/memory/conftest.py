import pytest

from core.memory import learning
from tests.bots.conftest import hartline  # noqa: F401
from tests.core.memory.mind import Mind
from tests.core.policy.conftest import _quick_polls, searches, site  # noqa: F401


@pytest.fixture(autouse=True)
def _quick_learning(monkeypatch):
    monkeypatch.setattr(learning, "POLL_SECONDS", 0.05)


@pytest.fixture
def mind(command, telegram, model, tmp_path):
    """Stopped, with one platform and one database."""
    return Mind(command, telegram, model, tmp_path)


@pytest.fixture
def any_mind(command, emulator, model, tmp_path):
    """On each platform."""
    return Mind(command, emulator, model, tmp_path)


@pytest.fixture
def stored_mind(command, telegram, model, tmp_path, database_url):
    """On each database."""
    return Mind(command, telegram, model, tmp_path, database_url)
