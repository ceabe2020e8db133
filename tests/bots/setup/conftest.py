import asyncio
import os
from unittest.mock import patch

import pytest

from adapters.telegram import guide as telegram_guide
from tests.emulators.model import call, echo


@pytest.fixture
def model(model):
    """It makes the trial's tool call, and echoes anything else."""

    def script(request):
        if request.tools != ["report_number"]:
            return echo(request)
        return call("report_number", number=int(request.texts[-1].rstrip(".").split()[-1]))

    model.script = script
    return model


@pytest.fixture
def home(tmp_path):
    (home := tmp_path / "data").mkdir(mode=0o700)
    return home


@pytest.fixture
def unasked(command, home):
    async def run(*flags, **env):
        return await asyncio.to_thread(command, "setup", "--yes", *flags, HARTLINE_HOME=str(home), **env)

    return run


@pytest.fixture(autouse=True)
def _own_environment():
    """Loading the settings puts what .env holds into the environment."""
    with patch.dict(os.environ):
        yield


@pytest.fixture(autouse=True)
def _short_watch(monkeypatch):
    monkeypatch.setattr(telegram_guide, "WATCH_SECONDS", 1)
