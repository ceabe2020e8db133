import logging

import pytest

from bots.http import door
from tests.core.editor.studio import Studio
from tests.core.policy.words import unpaced
from tests.platforms import PLATFORMS, adapter_class
from tests.sandbox.backends import BACKENDS, backend_env


@pytest.fixture(autouse=True)
def _quick(monkeypatch):
    unpaced(monkeypatch)
    for platform in PLATFORMS:
        monkeypatch.setattr(adapter_class(platform), "rates", lambda *_: ())
    monkeypatch.setattr(door, "CHECK_SECONDS", 0.1)


@pytest.fixture(autouse=True)
def _no_faults(caplog):
    """aiohttp only logs what a handler raises, or leaves open."""
    yield
    faults = [each for each in caplog.get_records("call") if each.levelno >= logging.ERROR]
    assert not [(each.getMessage(), each.exc_info) for each in faults if each.name.startswith(("aiohttp", "asyncio"))]


@pytest.fixture
def studio(command, telegram, model, tmp_path, bubblewrap):
    """Stopped, with one platform, one database and one back end."""
    studio = Studio(command, telegram, model, tmp_path)
    studio.env |= bubblewrap
    return studio


@pytest.fixture(params=BACKENDS)
def any_studio(request, command, telegram, model, tmp_path):
    """On each back end."""
    studio = Studio(command, telegram, model, tmp_path)
    studio.env |= backend_env(request.param)
    return studio
